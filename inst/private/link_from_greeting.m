## SPDX-License-Identifier: Apache-2.0

## The link that a core's greeting describes.  STARTED is what the transport gave
## as it started that core, and is left out if the core is Octave's host.

function link = link_from_greeting (fields, started)

  if (nargin > 1)
    link = started;
  else
    link = struct ("child", 0, "owner", getpid (), "in", -1, "out", -1, ...
                   "in_name", "none", "out_name", "none", ...
                   "is_piped", numel (fields) > 5, "host", {fields(6:end)});
  endif
  for [value, name] = protocol ()
    link.(name) = value;
  endfor
  [version, pid, link.disk, link.ram, link.ending] = fields{1:5};
  link.pid = str2double (pid);
  link.shared_file = [link.ram, "/reply"];
  link.steps_a_second = max (arrayfun (@(~) loop_speed (), 1:3));
  link = transport (link).connect (link);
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
