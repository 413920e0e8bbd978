## SPDX-License-Identifier: Apache-2.0

## The transport on Unix: two FIFOs.  transport.m describes the functions.

function way = fifo_transport ()
  way = struct ("run", @run_program, "start", @start, "listen", @listen, ...
                "connect", @connect, "why_gone", @why_gone, ...
                "reopen", @reopen, "send_unopened", @send_unopened, ...
                "end_core", @end_core);
endfunction

function varargout = run_program (words)
  quoted = sprintf ("'%s' ", strrep (words, "'", "'\\''"){:});
  [~, varargout{1:nargout}] = system ([quoted, "2>&1"]);
endfunction

function link = start (python, settings)

  ## The shell only joins stderr to the pipe; all text reaches it as arguments.
  script = ['[ -t 2 ] && export PYTF_WATCHED=1; exec 2>&1; ', ...
            'exec "$0" -P -m pytf.remote.octave.core_process "$1"'];
  ## Huge pages, and keeping freed buffers of up to 32 MB for the next call,
  ## spare the core most page faults.
  tunables = [{"glibc.malloc.hugetlb=1", ...
               "glibc.malloc.mmap_threshold=33554432", ...
               "glibc.malloc.trim_threshold=134217728"}, ...
              ostrsplit(getenv ("GLIBC_TUNABLES"), ":", true)];
  settings{end+1} = ["GLIBC_TUNABLES=", strjoin(tunables, ":")];
  words = [settings, {"sh", "-c", script, python, num2str(getpid ())}];
  [to, from, child] = popen2 ("env", words);
  fclose (to);
  link = struct ("is_piped", false, "child", child, "pid", child, "out", -1, ...
                 "in", from, "in_name", fopen (from), "out_name", "none");

endfunction

## The pipe is polled, as a blocking read would ignore Ctrl-C.
function [text, has_ended] = listen (link)
  pause (0.002);
  has_ended = ! isempty (why_gone (link));
  text = char (fread (link.in, [1, 65536], "*uint8"));
  fclear (link.in);
endfunction

function link = connect (link)

  if (link.child)
    fclose (link.in);
  endif
  link.in = link.out = -1;
  link.out_name = [link.disk, "/requests"];
  link.in_name = [link.disk, "/replies"];
  ## Past 40 KB a file is quicker.  Also, no frame may fill the FIFO, or a dead
  ## core would block its writer; macOS's hold 8 KB.
  link.most_inline = merge (ismac (), 6000, 40000);

endfunction

function reason = why_gone (link)

  if (link.child)
    is_running = (waitpid (link.child, WNOHANG) == 0);
  else
    is_running = (kill (link.pid, 0) == 0);
  endif
  has_files = ! isfield (link, "disk") || isfolder (link.disk);
  reason = merge (is_running && has_files, "", "its core has ended");

endfunction

function link = reopen (link)

  ## Open for reading too, this FIFO raises no SIGPIPE if the core dies.
  if (! strcmp (fopen (link.out), link.out_name))
    link.out = open_fifo (link.out_name, "r+");
  endif
  if (! strcmp (fopen (link.in), link.in_name))
    ## With a writer of our own for a moment, the open cannot block.
    writer = open_fifo (link.in_name, "r+");
    link.in = open_fifo (link.in_name, "r");
    fclose (writer);
  endif

endfunction

function send_unopened (link, frame)
  out = open_fifo (link.out_name, "r+");
  fputs (out, frame);
  fclose (out);
endfunction

function cause = end_core (link)

  [~] = kill (-link.pid, SIG ().KILL);
  [found, status] = waitpid (link.child, WNOHANG);
  if (found == 0)
    kill (link.child, SIG ().KILL);
    [found, status] = waitpid (link.child);
  endif
  cause = "";
  if (found > 0 && WIFSIGNALED (status) && WTERMSIG (status) == SIG ().KILL)
    cause = " (it was killed, perhaps for lack of memory)";
  elseif (found > 0 && WIFSIGNALED (status))
    cause = sprintf (" (signal %d)", WTERMSIG (status));
  endif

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
