## SPDX-License-Identifier: Apache-2.0

## Start a core, and wait for its greeting.

function link = new_link (name)

  if (ispc ())
    error ("pytf:unimplemented", ...
           "%s: pytf does not run on native Windows; use it under WSL", name);
  endif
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
  ## Huge pages, and keeping freed buffers of up to 32 MB for the next call,
  ## spare the core most page faults.
  tunables = [{"glibc.malloc.hugetlb=1", ...
               "glibc.malloc.mmap_threshold=33554432", ...
               "glibc.malloc.trim_threshold=134217728"}, ...
              ostrsplit(getenv ("GLIBC_TUNABLES"), ":", true)];
  settings{end+1} = ["GLIBC_TUNABLES=", strjoin(tunables, ":")];
  ## The shell only joins stderr to the pipe; all text reaches it as arguments.
  script = ['[ -t 2 ] && export PYTF_WATCHED=1; exec 2>&1; ', ...
            'exec "$0" -P -m pytf.remote.octave.core_process "$1"'];
  [to, from, child] = popen2 ("env", [settings, {"sh", "-c", script, ...
                              place.python, num2str(getpid ())}]);
  fields = {};
  unwind_protect
    [fields, said] = greeting (from, child);
  unwind_protect_cleanup
    fclose (to);
    fclose (from);
    if (isempty (fields) && waitpid (child, WNOHANG) == 0)
      kill (child, SIG ().KILL);
      waitpid (child);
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
  stop_at_exit ();

endfunction

## The core prints nothing until it is up, so the pipe is polled: a blocking
## read would ignore Ctrl-C.
function [fields, said] = greeting (from, child)

  said = "";
  fields = {};
  started = tic ();
  do
    has_ended = (waitpid (child, WNOHANG) != 0);
    said = [said, char(fread (from, [1, 65536], "*uint8"))];
    fclear (from);
    parts = ostrsplit (said, "\0");
    if (numel (parts) >= 7 && strcmp (parts{end-5}, "pytf core"))
      fields = parts(end-4:end-1);
      return;
    endif
    pause (0.002);
  until (has_ended || toc (started) > 60 || numel (said) > 1e6)

endfunction
