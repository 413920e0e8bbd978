## SPDX-License-Identifier: Apache-2.0

## The link that a core's greeting describes.  CHILD is the process that this
## Octave started, or 0 if the core is Octave's host.

function link = link_from_greeting (fields, child)

  link = protocol ();
  [version, pid, link.disk, link.ram, link.ending] = fields{:};
  link.pid = str2double (pid);
  link.child = child;
  link.owner = getpid ();
  link.in = link.out = -1;
  link.steps_a_second = max (arrayfun (@(~) loop_speed (), 1:3));
  link = operating_system ().with_file_names (link);
  if (! strcmp (version, shim_version ()))
    stop_link (link);
    error ("pytf:failedPrecondition", ["pytf: the Octave package is ", ...
           "version %s, but the Python core is version %s; run ", ...
           "'pytf install-octave' with that Python to make them match"], ...
           shim_version (), version);
  endif
  ## Each registration would run, so an earlier one is taken back.
  atexit ("__pytf_stop__", false);
  atexit ("__pytf_stop__");

endfunction

function steps_a_second = loop_speed ()
  started = tic ();
  for step = 1:5000
  endfor
  steps_a_second = step / toc (started);
endfunction

function version = shim_version ()

  file = fullfile (package_folder (), "packinfo", "DESCRIPTION");
  if (! isfile (file))
    file = fullfile (fileparts (package_folder ()), "DESCRIPTION");
  endif
  version = regexp (fileread (file), '^Version: (\S+)', "tokens", "once", ...
                    "lineanchors"){1};

endfunction
