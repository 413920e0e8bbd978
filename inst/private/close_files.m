## SPDX-License-Identifier: Apache-2.0

## Close a link's files.  After "fclose all", their ids may be the user's.

function close_files (link)

  for fid = fopen ("all").'
    if (any (strcmp (fopen (fid), {link.in_name, link.out_name})))
      fclose (fid);
    endif
  endfor

endfunction
