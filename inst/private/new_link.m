## SPDX-License-Identifier: Apache-2.0

## Start a core, and wait for its greeting.

function link = new_link (name)

  os = operating_system ();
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
  [from, child] = os.start_core (place.python, settings);
  fields = {};
  unwind_protect
    [fields, said] = greeting (os, from, child);
  unwind_protect_cleanup
    fclose (from);
    if (isempty (fields))
      os.end_core (child, child);
    endif
  end_unwind_protect

  if (isempty (fields))
    cause = python_mismatch (place.python);
    if (isempty (cause))
      cause = [{"it did not answer"}, ostrsplit(said, "\n", true)]{end};
    endif
    error ("pytf:unavailable", ["%s: cannot start pytf's core with '%s' ", ...
           "(chosen because %s): %s\nRun pytf.setup (), or set ", ...
           "PYTF_PYTHON to a Python in which octave-pytf is installed."], ...
           name, place.python, place.reason, cause);
  endif
  link = link_from_greeting (fields, child);

endfunction

## The core prints nothing until it is up, so the pipe is polled: a blocking
## read would ignore Ctrl-C.
function [fields, said] = greeting (os, from, child)

  said = "";
  fields = {};
  started = tic ();
  do
    has_ended = ! os.is_running (child);
    said = [said, char(fread (from, [1, 65536], "*uint8"))];
    fclear (from);
    parts = ostrsplit (said, "\0");
    if (numel (parts) >= 8 && strcmp (parts{end-6}, "pytf core"))
      fields = parts(end-5:end-1);
      return;
    endif
    pause (0.002);
  until (has_ended || toc (started) > 60 || numel (said) > 1e6)

endfunction
