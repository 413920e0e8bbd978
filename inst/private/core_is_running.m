## SPDX-License-Identifier: Apache-2.0

function answer = core_is_running (link)

  if (link.child)
    answer = (waitpid (link.child, WNOHANG) == 0);
  else
    answer = (kill (link.pid, 0) == 0);
  endif

endfunction
