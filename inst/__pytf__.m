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
  persistent link = [] owner = 0 serial = uint64 (0) in out out_name ...
             most_inline head_length heartbeat classes call head ...
             last_name last_handle last_outputs last_size last_folder;

  pid = getpid ();
  if (ischar (handle) || owner != pid || ! strcmp (fopen (out), out_name))
    mlock ();
    if (strcmp (handle, "command"))
      [link, value] = link_command (link, name, args, serial);
      if (! any (strcmp (name, {"release", "calls made"})))
        owner = 0;  # The next call must check the link again.
      endif
      return;
    endif
    was_in_step = (owner == pid);
    owner = 0;
    last_size = -1;
    [link, was_open] = usable_link (link, name, handle);
    in = link.in;
    out = link.out;
    out_name = link.out_name;
    most_inline = link.most_inline;
    head_length = link.HEAD_LENGTH;
    heartbeat = link.Reply.HEARTBEAT;
    classes = link.MATRIX_CLASSES;
    head = zeros (head_length, 1);
    if (ischar (handle))
      handle = link.NO_OBJECT;
    endif
    if (! (was_in_step && was_open))
      skip_to_sync (link, ++serial);
    endif
  endif

  ## An object must not reach "save", which writes it as a struct in Octave 11.
  if (cellfun ("isreal", args))
    ## Shortcut: real arrays and strings need no search for objects.
  elseif (all (cellfun ("isclass", args, "cell"))
          && all (cellfun ("numel", args) == cellfun ("size", args, 2))
          && all (cellfun ("isreal", [{}, args{:}])))
    ## Shortcut: nor do rows of them in cells, as "run" takes.
  else
    args = plain_value (args, name, false, 0);
  endif
  ## The user's own options, such as "-float-binary", would be added to ours.
  save_default_options ("-binary", "local");

  serial += 1;
  outputs = nargout;
  owner = 0;
  unwind_protect
    if (sizeof (args) < most_inline)
      body = save ("-binary", "-", "args");
    else
      body = "";
    endif
    if (numel (body) == last_size && handle == last_handle
        && outputs == last_outputs && strcmp (name, last_name)
        && strcmp (pwd, last_folder))
      ## Shortcut: a call like the last one is sent as its arguments alone.
      fputs (out, body);
    else
      call = struct ("name", name, "handle", handle, "outputs", outputs);
      last_size = send_call (link, call, serial, args, body, false);
      last_name = name;
      last_handle = handle;
      last_outputs = outputs;
      last_folder = pwd;
    endif

    if (! strcmp (fopen (in), link.in_name))
      error ("pytf:unavailable", ["%s: fclose closed the link's file; it ", ...
             "will be open again for the next call"], name);
    endif
    ## Shortcut: waking from a read takes longer than a small call does, so
    ## Octave stays awake for as long as the last one took.  The lines around
    ## this loop already take about 200 of its steps.
    if ((last_seconds = head(6)) < 100e-6)
      for step = 200:(last_seconds * link.steps_a_second)
      endfor
    endif

    [head, count] = fread (in, head_length, "double");
    if (count == head_length && head(1) == serial
        && (kind = head(2)) < heartbeat)
      value = fread (in, head(3:4), classes{kind});
      owner = pid;
      return;
    endif
    [value, problem] = read_reply (link, call, serial, args, head);
    owner = pid;
  unwind_protect_cleanup
    if (! owner)
      send_command (link, "CANCEL", serial, 0);
    endif
  end_unwind_protect

  if (! isempty (problem))
    error (problem);
  elseif (outputs > 1)
    varargout = value(2:end);
    value = value{1};
  endif

endfunction
