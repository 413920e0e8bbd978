## SPDX-License-Identifier: Apache-2.0

## All that the shims need from the operating system, as a struct of functions.
## pytf/base/system/channel.py is the other end of the link's files.

function os = operating_system ()

  if (ispc ())
    error ("pytf:unimplemented", ...
           "pytf: it does not run on native Windows; use it under WSL");
  endif
  os = struct ("run", @run_program, "python_in", @python_in, ...
               "start_core", @start_core, "is_running", @is_running, ...
               "end_core", @end_core, "with_file_names", @with_file_names, ...
               "open_requests", @open_requests, "open_replies", @open_replies);

endfunction

## Run the program in the cell WORDS.  Its output is printed, or returned second.
function [status, varargout] = run_program (words)
  quoted = sprintf ("'%s' ", strrep (words, "'", "'\\''"){:});
  [status, varargout{1:nargout-1}] = system ([quoted, "2>&1"]);
endfunction

function python = python_in (environment)
  python = fullfile (environment, "bin", "python");
endfunction

## Start the core with SETTINGS, each "NAME=value", in its environment.  All
## that it prints comes through FROM, which does not block.
function [from, child] = start_core (python, settings)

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
  words = [settings, {"sh", "-c", script, python, num2str(getpid ())}];
  [to, from, child] = popen2 ("env", words);
  fclose (to);

endfunction

## CHILD is the process that this Octave started, or 0 if PID is Octave's host.
function answer = is_running (child, pid)
  if (child)
    answer = (waitpid (child, WNOHANG) == 0);
  else
    answer = (kill (pid, 0) == 0);
  endif
endfunction

## End a core and its converters.  If it had died, CAUSE may say how.
function cause = end_core (child, pid)

  [~] = kill (-pid, SIG ().KILL);
  [found, status] = waitpid (child, WNOHANG);
  if (found == 0)
    kill (child, SIG ().KILL);
    [found, status] = waitpid (child);
  endif
  cause = "";
  if (found > 0 && WIFSIGNALED (status) && WTERMSIG (status) == SIG ().KILL)
    cause = " (it was killed, perhaps for lack of memory)";
  elseif (found > 0 && WIFSIGNALED (status))
    cause = sprintf (" (signal %d)", WTERMSIG (status));
  endif

endfunction

## The link with the names of its files, and the most that a frame may hold.
function link = with_file_names (link)
  link.out_name = [link.disk, "/requests"];
  link.in_name = [link.disk, "/replies"];
  link.shared_file = [link.ram, "/reply"];
  ## Past 40 KB a file is quicker.  Also, no frame may fill the FIFO, or a dead
  ## core would block its writer; macOS's hold 16 KB.
  link.most_inline = merge (ismac (), 12000, 40000);
endfunction

## Open for reading too, this FIFO raises no SIGPIPE if the core dies.
function fid = open_requests (link)
  fid = open_fifo (link.out_name, "r+");
endfunction

function fid = open_replies (link)
  ## With a writer of our own for a moment, the open cannot block.
  writer = open_fifo (link.in_name, "r+");
  fid = open_fifo (link.in_name, "r");
  fclose (writer);
endfunction

function fid = open_fifo (name, mode)
  [fid, why] = fopen (name, mode, "native", "utf-8");
  if (fid < 0)
    error ("pytf:unavailable", "pytf: cannot open '%s': %s; run pytf.reset", ...
           name, why);
  endif
  close_on_exec = 1;
  fcntl (fid, F_SETFD, close_on_exec);
endfunction
