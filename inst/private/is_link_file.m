## SPDX-License-Identifier: Apache-2.0

## After "fclose all", a file id may have passed to one of the user's files.

function answer = is_link_file (fid, name)
  answer = strcmp (fopen (fid), name);
endfunction
