## SPDX-License-Identifier: Apache-2.0

## The link that a core's greeting describes.  CHILD is the process that this
## Octave started, or 0 if the core is Octave's host.

function link = link_from_greeting (fields, child)

  [version, pid, disk, ram] = fields{:};
  link = struct ("owner", getpid (), "child", child, ...
                 "pid", str2double (pid), "disk", disk, "ram", ram, ...
                 "shared_file", [ram, "/reply"], ...
                 "out", -1, "out_name", [disk, "/requests"], ...
                 "in", -1, "in_name", [disk, "/replies"]);
  ## Past 40 KB a file is quicker.  Also, no frame may fill the FIFO, or a dead
  ## core would block its writer; macOS's hold 16 KB.
  link.most_inline = merge (ismac (), 12000, 40000);
  link.spools = {ram, disk};
  link.classes = {"double", "*single", "uint8=>logical", "*int8", "*int16", ...
                  "*int32", "*int64", "*uint8", "*uint16", "*uint32", ...
                  "*uint64"};
  if (! strcmp (version, shim_version ()))
    stop_link (link);
    error ("pytf:failedPrecondition", ["pytf: the Octave package is ", ...
           "version %s, but the Python core is version %s; run ", ...
           "'pytf install-octave' with that Python to make them match"], ...
           shim_version (), version);
  endif

endfunction

function version = shim_version ()

  file = fullfile (package_folder (), "packinfo", "DESCRIPTION");
  if (! isfile (file))
    file = fullfile (fileparts (package_folder ()), "DESCRIPTION");
  endif
  version = regexp (fileread (file), '^Version: (\S+)', "tokens", "once", ...
                    "lineanchors"){1};

endfunction
