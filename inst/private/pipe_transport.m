## SPDX-License-Identifier: Apache-2.0

## The transport for Windows, where Octave has popen2 and ordinary files, but no
## FIFO, fcntl or kill.  transport.m describes the functions.

function way = pipe_transport ()
  way = struct ("run", @run_program, "start", @start, "listen", @listen, ...
                "connect", @connect, "why_gone", @why_gone, ...
                "reopen", @reopen, "send_unopened", @(varargin) [], ...
                "end_core", @end_core);
endfunction

## Returns -1 twice if there is no such program.
function [to, from] = piped (program, words)

  ## Windows's popen2 puts each word in quotes, and escapes nothing.
  if (ispc ())
    words = regexprep (words, {'(\\*)"', '(\\+)$'}, {'$1$1\\"', '$1$1'});
  endif
  if (isempty (fileparts (program)))
    program = char (file_in_path (getenv ("PATH"), {program, [program, ".exe"]}));
  endif
  to = from = -1;
  if (isfile (program))
    ## The pipes are named after this, which then none of the user's can be.
    [folder, name, suffix] = fileparts (make_absolute_filename (program));
    with_blocking_reads = true;
    [to, from] = popen2 ([folder, "/./././", name, suffix], words, ...
                         with_blocking_reads);
  endif

endfunction

function said = run_program (words)

  [to, from] = piped (words{1}, words(2:end));
  printed = "";
  if (from >= 0)
    unwind_protect
      while (! isempty (text = char (fread (from, 1, "*uint8"))))
        if (nargout)
          printed(end+1) = text;
        else
          fputs (stdout, text);
        endif
      endwhile
    unwind_protect_cleanup
      fclose (to);
      fclose (from);
    end_unwind_protect
  endif
  if (nargout)
    said = printed;
  endif

endfunction

## Run a module of the core, with SETTINGS in its environment.
function link = with_python (link, python, module, given, settings)

  script = ["import os, runpy, sys; os.dup2(1, 2); ", ...
            "name = sys.argv.pop(1); ", ...
            "s = dict(a.split('=', 1) for a in sys.argv[3:]); ", ...
            "os.environ.update(s); ", ...
            "paths = s.get('PYTHONPATH', '').split(os.pathsep); ", ...
            "sys.path[:0] = filter(None, paths); ", ...
            "runpy.run_module(name, run_name='__main__')"];
  words = [{"-P", "-c", script, module}, given, settings];
  [link.out, link.in] = piped (python, words);
  link.out_name = link.in_name = "none";
  if (link.in >= 0)
    link.out_name = fopen (link.out);
    link.in_name = fopen (link.in);
  endif

endfunction

function link = start (python, settings)

  given = {num2str(getpid ()), fileparts(tempname ())};
  link = with_python (struct ("is_piped", true, "child", true), python, ...
                      "pytf.remote.octave.core_process", given, ...
                      [settings, {"PYTF_TRANSPORT=pipes"}]);

endfunction

## One byte at a time, as a read of more would wait for them all.
function [text, has_ended] = listen (link)

  if (link.in < 0)
    [text, has_ended] = deal ("the program was not found", true);
    return;
  endif
  text = "";
  do
    byte = char (fread (link.in, 1, "*uint8"));
    text = [text, byte];
    has_ended = isempty (byte);
  until (has_ended || ! byte)

endfunction

function link = connect (link)
  link.most_inline = 40000;
endfunction

function answer = is_open (link)
  answer = (strcmp (fopen (link.out), link.out_name)
            && strcmp (fopen (link.in), link.in_name));
endfunction

function reason = why_gone (link)

  reason = "";
  if (link.child && ! is_open (link))
    reason = "fclose has closed the pipes to its core, which then ended";
  elseif (! isfile ([link.disk, "/running"]))
    reason = "its core has ended";
  endif

endfunction

## Only a host outlives its pipes.  A short-lived child gives it new ones.
function link = reopen (link)

  if (! is_open (link))
    close_files (link);
    [python, source, address] = link.host{:};
    link = with_python (link, python, "pytf.remote.octave.hand_over", ...
                        {address, num2str(link.pid)}, {["PYTHONPATH=", source]});
  endif

endfunction

function cause = end_core (link)

  cause = "";
  if (isfield (link, "disk"))
    [~] = unlink ([link.disk, "/running"]);
  endif
  if (strcmp (fopen (link.out), link.out_name))
    fclose (link.out);
  endif
  ## Its output ends when it does.
  if (isfield (link, "disk") && strcmp (fopen (link.in), link.in_name))
    fread (link.in, Inf, "*uint8");
  endif

endfunction
