## SPDX-License-Identifier: Apache-2.0

## Start a core, and wait for its greeting.

function link = new_link (name)

  way = transport ();
  place = locate_core ();
  settings = {["PYTF_CHOSEN_AS=", place.reason]};
  if (! isempty (place.source))
    search_path = {place.source, getenv("PYTHONPATH")};
    search_path(cellfun ("isempty", search_path)) = [];
    settings{end+1} = ["PYTHONPATH=", strjoin(search_path, pathsep ())];
  endif
  if (isguirunning ())
    settings{end+1} = "PYTF_WATCHED=1";
  endif
  link = way.start (place.python, settings);
  link.owner = getpid ();
  fields = {};
  unwind_protect
    [fields, said] = greeting (way, link);
  unwind_protect_cleanup
    if (isempty (fields))
      stop_link (link);
    endif
  end_unwind_protect

  if (isempty (fields))
    cause = python_mismatch (place.python);
    if (isempty (cause))
      cause = [{"it did not answer"}, ostrsplit(said, "\r\n", true)]{end};
    endif
    error ("pytf:unavailable", ["%s: cannot start pytf's core with '%s' ", ...
           "(chosen because %s): %s\nRun pytf.setup (), or set ", ...
           "PYTF_PYTHON to a Python in which octave-pytf is installed."], ...
           name, place.python, place.reason, cause);
  endif
  link = link_from_greeting (fields, link);

endfunction

function [fields, said] = greeting (way, link)

  said = "";
  fields = {};
  started = tic ();
  do
    [text, has_ended] = way.listen (link);
    said = [said, text];
    parts = ostrsplit (said, "\0");
    if (numel (parts) >= 8 && strcmp (parts{end-6}, "pytf core"))
      fields = parts(end-5:end-1);
      return;
    endif
  until (has_ended || toc (started) > 60 || numel (said) > 1e6)

endfunction
