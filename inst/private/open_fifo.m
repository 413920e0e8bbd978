## SPDX-License-Identifier: Apache-2.0

function fid = open_fifo (name, mode)

  [fid, why] = fopen (name, mode, "native", "utf-8");
  if (fid < 0)
    error ("pytf:unavailable", "pytf: cannot open '%s': %s; run pytf.reset", ...
           name, why);
  endif
  close_on_exec = 1;
  fcntl (fid, F_SETFD, close_on_exec);

endfunction
