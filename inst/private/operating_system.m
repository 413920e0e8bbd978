## SPDX-License-Identifier: Apache-2.0

## The names and places that differ between operating systems.

function os = operating_system ()

  if (ispc ())
    ## The launcher comes first, as "python" may only open Microsoft's store.
    os.pythons = {"py.exe", "python.exe"};
    os.uv = "uv.exe";
    os.python_in = @(folder) fullfile (folder, "Scripts", "python.exe");
    ## Octave's own choice is the folder that follows a user between machines.
    os.data_folder = getenv ("LOCALAPPDATA");
  else
    os.pythons = {"python3", "python"};
    os.uv = "uv";
    os.python_in = @(folder) fullfile (folder, "bin", "python");
    os.data_folder = user_data_dir ();
  endif

endfunction
