## SPDX-License-Identifier: Apache-2.0

## Fill the environment that PLACE names, from the program PYTHON, or from any
## suitable Python if that is empty.

function make_environment (place, python)

  os = operating_system ();
  if (isempty (python))
    ## Any Python can run the script, which then looks for a suitable one.
    runner = {file_in_path(getenv ("PATH"), os.pythons)};
    if (isempty (runner{1}))
      runner = {file_in_path(getenv ("PATH"), os.uv), ...
                "run", "--no-project", "python"};
      if (isempty (runner{1}))
        error ("pytf:unavailable", ["pytf.setup: found neither Python nor ", ...
               "uv on the PATH; install any Python 3, and run this again"]);
      endif
    elseif (isempty (reason = python_mismatch (runner{1})))
      python = runner{1};
    else
      printf ("%s.  Looking for another.\n", reason);
    endif
  elseif (isempty (reason = python_mismatch (python)))
    runner = {python};
  else
    error ("pytf:failedPrecondition", ["pytf.setup: %s.  Leave PYTHON out, ", ...
           "and a suitable one will be found"], reason);
  endif

  printf ("Installing TensorFlow and the optional parts in %s\n", ...
          place.environment);
  printf ("This downloads about 0.8 GB, and takes about 3 GB of disk.\n");
  fflush (stdout);
  words = [runner, {"-I", fullfile(place.source, "pytf", "bootstrap.py"), ...
                    place.environment, ["--python=", python], "--reinstall", ...
                    "--extra=all", "--requirements", ...
                    fullfile(place.source, "pyproject.toml")}];
  started = floor (time ());
  transport ().run (words);
  ## The script's last step is to touch this file.
  marker = stat (fullfile (place.environment, "complete"));
  if (isempty (marker) || marker.mtime < started)
    error ("pytf:unavailable", ["pytf.setup: the environment could not be ", ...
           "made, for the reason above; to name a Python, run ", ...
           "pytf.setup (\"/path/to/python3\")"]);
  endif

endfunction
