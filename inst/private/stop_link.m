## SPDX-License-Identifier: Apache-2.0

## Close a link, end its core if this Octave started it, and leave no file.

function stop_link (link)

  if (isempty (link) || link.owner != getpid ())
    return;
  endif
  if (link.child)
    transport (link).end_core (link);
  endif
  close_files (link);
  if (link.child && isfield (link, "disk"))
    confirm_recursive_rmdir (false, "local");
    [~] = rmdir (link.ram, "s");
    [~] = rmdir (link.disk, "s");
  endif

endfunction
