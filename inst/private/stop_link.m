## SPDX-License-Identifier: Apache-2.0

## Close a link, end its core if this Octave started it, and leave no file.

function stop_link (link)

  if (isempty (link) || link.owner != getpid ())
    return;
  endif
  for fid = fopen ("all").'
    if (any (strcmp (fopen (fid), {link.in_name, link.out_name})))
      fclose (fid);
    endif
  endfor
  if (link.child)
    operating_system ().end_core (link.child, link.pid);
    confirm_recursive_rmdir (false, "local");
    [~] = rmdir (link.ram, "s");
    [~] = rmdir (link.disk, "s");
  endif

endfunction
