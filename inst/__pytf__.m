## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {@var{value} =} __pytf__ (@var{name}, @var{handle}, @var{args})
## The one gateway from the shims to the core.  Internal to pytf.
##
## It calls @var{name} with the cell @var{args} on the object @var{handle}.  The
## handle 1 stands for a function or constructor, and 2 for a command to the
## gateway itself.  pytf/link/frames.py describes the frames.
## @end deftypefn

## Each function that a small call passes through costs 2% of that call, which
## is why its path is written out here, with its state in plain variables.

function value = __pytf__ (name, handle, args)

  persistent link = [];
  persistent owner = 0;  # the process that may use the link; 0 in mid-call
  persistent out = -1;
  persistent out_name = "";
  persistent serial = uint64 (0);

  pid = getpid ();
  if (handle < 3 || owner != pid || ! strcmp (fopen (out), out_name))
    if (handle == 2)
      [link, value] = link_command (link, name, args);
      owner *= ! isempty (link);
      return;
    endif
    mlock ();
    in_step = (owner == pid);
    owner = 0;
    link = checked_link (link, name, handle);
    if (isempty (link))
      link = new_link (name);
    endif
    [link, was_open] = opened_link (link);
    out = link.out;
    out_name = link.out_name;
    if (! (in_step && was_open))
      skip_to_sync (link, ++serial);
    endif
  endif

  serial += 1;
  owner = 0;
  unwind_protect
    if (all (cellfun ("isreal", args)) && sizeof (args) < 6000)
      body = save ("-binary", "-", "args");
      fputs (out, [typecast([serial, 1, handle, numel(body)], "char"), ...
                   name, "\0", pwd, "\0", body]);
    else
      args = plain_value (args, name, false, 0);
      send_call (link, name, serial, handle, args, false);
    endif

    ## These lines cost nothing: they run while the core works.
    in = link.in;
    classes = link.classes;
    if (! strcmp (fopen (in), link.in_name))
      error ("pytf:unavailable", ["%s: fclose closed the link's file; it ", ...
             "will be open again for the next call"], name);
    endif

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
