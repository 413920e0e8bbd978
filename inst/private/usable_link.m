## SPDX-License-Identifier: Apache-2.0

## The link to a running core, with its files open.  A function may start a new
## core, but an object needs the very core that made it.  IS_SAME says that the
## link and its files are those of the last call.

function [link, is_same] = usable_link (link, name, handle)

  ## A forked child must leave its parent's link alone.
  if (isempty (link) || link.owner != getpid ())
    reason = "its core has ended or belongs to another process";
  else
    reason = transport (link).why_gone (link);
  endif
  if (! isempty (reason))
    __pytf__ ("stop", "command", true);
    if (ischar (handle))
      link = new_link (name);
    elseif (handle)
      error ("pytf:failedPrecondition", ...
             "%s: the object is gone, as %s; make or load it again", name, reason);
    else
      error ("pytf:failedPrecondition", "%s: the object has been released", name);
    endif
  endif

  ## After "fclose all", a file id may have passed to one of the user's files.
  was_open = (strcmp (fopen (link.out), link.out_name)
              && strcmp (fopen (link.in), link.in_name));
  if (! was_open)
    link = transport (link).reopen (link);
  endif
  is_same = was_open && isempty (reason);

endfunction
