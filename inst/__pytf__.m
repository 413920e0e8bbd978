## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {[@dots{}] =} __pytf__ (@var{name}, @var{handle}, @var{args})
## The one gateway from the shims to the core.  Internal to pytf.
##
## It calls @var{name} with the cell @var{args} on the object @var{handle}.  In
## place of a handle, "function" marks a function or constructor, and "command"
## a command to the gateway itself.
## @end deftypefn

## Shortcut: a small call's whole path is written out here, with its state in
## plain variables, as Octave is slow to call a function or to read a field.

function [value, varargout] = __pytf__ (name, handle, args)

  ## OWNER is the process that may use the link, and 0 in mid-call.
  persistent link = [] owner = 0 serial = uint64 (0) in out out_name ending ...
             most_inline head_length heartbeat classes head releases;

  pid = getpid ();
  if (ischar (handle) || owner != pid || ! strcmp (fopen (out), out_name))
    if (strcmp (handle, "command"))
      ## Shortcut: the core answered a moment ago, so it is not looked for.  If
      ## it has died since, this few frames do not fill the pipe.
      if (owner == pid && strcmp (name, "release") && ++releases < 50
          && strcmp (fopen (out), out_name))
        fputs (out, typecast ([0, link.Request.RELEASE, args, 0], "char"));
        return;
      endif
      mlock ();
      [link, value] = link_command (link, name, args, serial);
      if (! any (strcmp (name, {"release", "calls made"})))
        owner = 0;  # The next call must check the link again.
      endif
      return;
    endif
    mlock ();
    was_in_step = (owner == pid);
    owner = 0;
    [link, is_same] = usable_link (link, name, handle);
    in = link.in;
    out = link.out;
    out_name = link.out_name;
    ending = link.ending;
    most_inline = link.most_inline;
    head_length = link.HEAD_LENGTH;
    heartbeat = link.Reply.HEARTBEAT;
    classes = link.MATRIX_CLASSES;
    head = zeros (head_length, 1);
    if (ischar (handle))
      handle = link.NO_OBJECT;
    endif
    if (! (was_in_step && is_same))
      skip_to_sync (link, ++serial);
    endif
  endif

  ## An object must not reach "save", which writes it as a struct in Octave 11.
  if (cellfun ("isreal", args))
    ## Shortcut: real arrays and strings need no search for objects.
  elseif (isscalar (args) && isstruct (args{1})
          && cellfun ("isreal", struct2cell (args{1})))
    ## Shortcut: nor does one struct of them.
  elseif (all (cellfun ("isclass", args, "cell"))
          && all (cellfun ("numel", args) == cellfun ("size", args, 2)
                  & cellfun ("size", args, 1) < 2)
          && all (cellfun ("isreal", [{}, args{:}])))
    ## Shortcut: nor do rows of them in cells, as "run" takes.
  else
    args = plain_value (args, name, false, 0);
  endif
  ## The user's own options, such as "-float-binary", would be added to ours.
  save_default_options ("-binary", "local");

  ## In this order, a Ctrl-C between the two cannot pass for being in step.
  owner = 0;
  serial += 1;
  frame = {name, handle, nargout, pwd, args, ending};
  ## This block has no "return" or "break".  If Ctrl-C comes just then, Octave
  ## carries it out later, in the next function that the user calls.
  unwind_protect
    ## Shortcut: a small call is sent as it is saved, and not through a file.
    if (sizeof (args) < most_inline
        && numel (saved = save ("-binary", "-", "frame")) < most_inline)
      fputs (out, saved);
    else
      send_call (link, frame, serial, false);
    endif
    releases = 0;

    if (! strcmp (fopen (in), link.in_name))
      error ("pytf:unavailable", "%s: fclose has closed the link's file", name);
    endif
    ## Shortcut: waking from a read takes longer than a small call does, so
    ## Octave stays awake for as long as the last one took.  The lines around
    ## this loop already take about 200 of its steps.
    if ((last_seconds = head(6)) < 300e-6)
      for step = 200:(last_seconds * link.steps_a_second)
      endfor
    endif

    do
      [head, count] = fread (in, head_length, "double");
      if (count != head_length || head(1) != serial)
        report_death (link, name, count == head_length);
      elseif ((kind = head(2)) < heartbeat)
        ## Shortcut: matrices that come in the reply's frame are read here.
        value = fread (in, head(3:4), classes{kind});
        owner = pid;
      elseif (kind == link.Reply.OUTPUTS)
        parts = fread (in, head(3:4), "double");
        value = fread (in, parts(2:3), classes{parts(1)});
        position = 0;
        for part = parts(:,2:nargout)
          varargout{++position} = fread (in, part(2:3), classes{part(1)});
        endfor
        owner = pid;
      elseif (kind == link.Reply.FIELDS)
        for part = fread (in, head(3:4), "double")
          key = fread (in, part(4:5), "*char");
          value.(key) = fread (in, part(2:3), classes{part(1)});
        endfor
        owner = pid;
      else
        [value, problem, frame] = read_other_frame (link, frame, serial, head);
        if (isempty (frame))
          owner = pid;
          if (! isempty (problem))
            error (problem);
          elseif (nargout > 1)
            varargout = value(2:end);
            value = value{1};
          endif
        endif
      endif
    until (owner)
  unwind_protect_cleanup
    if (! owner)
      send_command (link, "CANCEL", serial, 0);
    endif
  end_unwind_protect

endfunction
