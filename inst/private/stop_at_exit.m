## SPDX-License-Identifier: Apache-2.0

function stop_at_exit ()
  ## Each registration would run, so an earlier one is taken back.
  atexit ("__pytf_stop__", false);
  atexit ("__pytf_stop__");
endfunction
