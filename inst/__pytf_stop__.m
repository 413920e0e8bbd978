## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {} __pytf_stop__ ()
## End the link, at exit or when the package is unloaded.  Internal to pytf.
## @end deftypefn

function __pytf_stop__ ()
  if (__pytf__ ("calls made", "command", []))
    forget_solver_functions ();
  endif
  __pytf__ ("stop", "command", false);
  atexit ("__pytf_stop__", false);
endfunction
