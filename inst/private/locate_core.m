## SPDX-License-Identifier: Apache-2.0

## Choose the Python for the core.  The fields are "python"; "reason"; "source",
## the folder of a core that came with these shims, if any; and "environment",
## the folder that pytf.setup fills.

function place = locate_core ()

  here = package_folder ();
  sources = {fullfile(here, "core"), fileparts(here), ""};
  has_core = isfile (fullfile (sources(1:2), "pytf", "__init__.py"));
  place.source = sources{find ([has_core, true], 1)};
  os = operating_system ();
  place.environment = fullfile (os.data_folder, "pytf", "environment");

  tie = fullfile (here, "interpreter");
  in_checkout = os.python_in (fullfile (place.source, ".venv"));
  if (! isempty (getenv ("PYTF_PYTHON")))
    choice = {tilde_expand(getenv ("PYTF_PYTHON")), "PYTF_PYTHON names it"};
  elseif (isfile (tie))
    choice = {fileread(tie), "'pytf install-octave' was run with it"};
  elseif (! isempty (place.source) && isfile (in_checkout))
    choice = {in_checkout, "it is the checkout's environment"};
  elseif (isfile (fullfile (place.environment, "complete")))
    choice = {os.python_in(place.environment), "pytf.setup made it"};
  else
    choice = {os.pythons{1}, "no other is set up"};
  endif
  [place.python, place.reason] = choice{:};

endfunction
