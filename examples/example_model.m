## The path of NAME among what "make examples" trains.

function path = example_model (name)

  folder = getenv ("PYTF_EXAMPLES");
  if (isempty (folder))
    folder = fullfile (fileparts (mfilename ("fullpath")), "..", "build");
  endif
  path = fullfile (folder, name);

endfunction
