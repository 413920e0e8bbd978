## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {@var{value} =} __pytf__ (@var{name}, @var{handle}, @var{args})
## The one gateway from the shims to the core.  Internal to pytf.
##
## It calls @var{name} with the cell @var{args} on the object @var{handle}.  The
## handle 1 stands for a function or constructor, and 2 for a command to the
## gateway itself.  pytf/remote/octave/protocol.py describes the frames.
## @end deftypefn

## Each function that a small call passes through costs 2% of that call, which
## is why its path is written out here, with its state in plain variables.

function value = __pytf__ (name, handle, args)

  ## OWNER is the process that may use the link, and 0 in mid-call.  A call like
  ## the last one is sent as its arguments alone.
  persistent link = [] owner = 0 out = -1 out_name = "" serial = uint64 (0) ...
             last_name = "" last_handle = 0 last_size = -1 most_inline = 0 ...
             last_folder = "";

  pid = getpid ();
  if (handle < 3 || owner != pid || ! strcmp (fopen (out), out_name))
    mlock ();
    if (handle == 2)
      [link, value] = link_command (link, name, args, serial);
      owner *= any (strcmp (name, {"release", "calls made"}));
      return;
    endif
    in_step = (owner == pid);
    owner = 0;
    last_size = -1;
    link = checked_link (link, name, handle);
    if (isempty (link))
      link = new_link (name);
    endif
    [link, was_open] = opened_link (link);
    out = link.out;
    out_name = link.out_name;
    most_inline = link.most_inline;
    if (! (in_step && was_open))
      skip_to_sync (link, ++serial);
    endif
  endif

  ## An object must not reach "save", which writes it as a struct in Octave 11.
  if (cellfun ("isreal", args))
    ## Real arrays and strings can be saved as they are.
  elseif (all (cellfun ("isclass", args, "cell"))
          && all (cellfun ("numel", args) == cellfun ("size", args, 2))
          && all (cellfun ("isreal", [{}, args{:}])))
    ## So can rows of them, as in "run".  The walk below would add a third.
  else
    args = plain_value (args, name, false, 0);
  endif
  ## The user's own options, such as "-float-binary", would be added to ours.
  save_default_options ("-binary", "local");

  serial += 1;
  owner = 0;
  unwind_protect
    if (sizeof (args) < most_inline)
      body = save ("-binary", "-", "args");
    else
      body = "";
    endif
    if (numel (body) == last_size && handle == last_handle
        && strcmp (name, last_name) && strcmp (pwd, last_folder))
      fputs (out, body);
    else
      last_size = send_call (link, name, serial, handle, args, body);
      last_handle = handle;
      last_name = name;
      last_folder = pwd;
    endif

    ## These lines cost nothing: they run while the core works.
    in = link.in;
    classes = link.classes;
    if (! strcmp (fopen (in), link.in_name))
      error ("pytf:unavailable", ["%s: fclose closed the link's file; it ", ...
             "will be open again for the next call"], name);
    endif
    ## A moment more, after which a small reply needs no sleep and wake-up.
    for k = 1:200
    endfor

    [head, count] = fread (in, 10, "double");
    if (count == 10 && head(1) == serial && (kind = head(2)) < 12)
      value = fread (in, head(3:4), classes{kind});
      owner = pid;
      return;
    endif
    [value, problem] = read_reply (link, name, serial, handle, args, head);
    owner = pid;
  unwind_protect_cleanup
    if (! owner)
      send_command (link, "cancel", serial);
    endif
  end_unwind_protect

  if (! isempty (problem))
    error (problem);
  endif

endfunction
