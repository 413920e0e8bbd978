## SPDX-License-Identifier: Apache-2.0

## The link if it can still be used, else [].  A call on an object needs the
## very core that made it.

function link = checked_link (link, name, handle)

  if (! isempty (link) && link.owner != getpid ())
    ## This is a forked child, and the link is its parent's.
    link = [];
  elseif (! isempty (link)
          && ! (core_is_running (link) && isfolder (link.disk)))
    stop_link (link);
    link = [];
  endif
  if (isempty (link) && handle == 0)
    error ("pytf:failedPrecondition", "%s: the object has been released", name);
  elseif (isempty (link) && handle != 1)
    error ("pytf:failedPrecondition", ["%s: the object is gone, as its ", ...
           "core has ended or belongs to another process; make or load it ", ...
           "again"], name);
  endif

endfunction
