## SPDX-License-Identifier: Apache-2.0

## The link to a running core, with its files open.  They can be opened again
## after "fclose all", so that costs the user no model.  A function may start a
## new core, but an object needs the very core that made it.

function [link, was_open] = usable_link (link, name, handle)

  os = operating_system ();
  ## A forked child must leave its parent's link alone.
  if (isempty (link) || link.owner != getpid ()
      || ! (os.is_running (link.child, link.pid) && isfolder (link.disk)))
    __pytf__ ("stop", "command", true);
    if (ischar (handle))
      link = new_link (name);
    elseif (handle)
      error ("pytf:failedPrecondition", ["%s: the object is gone, as its ", ...
             "core has ended or belongs to another process; make or load ", ...
             "it again"], name);
    else
      error ("pytf:failedPrecondition", "%s: the object has been released", name);
    endif
  endif

  ## After "fclose all", a file id may have passed to one of the user's files.
  was_open = true;
  if (! strcmp (fopen (link.out), link.out_name))
    link.out = os.open_requests (link);
    was_open = false;
  endif
  if (! strcmp (fopen (link.in), link.in_name))
    link.in = os.open_replies (link);
    was_open = false;
  endif

endfunction
