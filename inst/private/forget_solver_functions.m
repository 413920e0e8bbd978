## SPDX-License-Identifier: Apache-2.0

## These solvers keep their last function until the interpreter has gone, and
## Octave then crashes if that function holds an object.  Each is given another.

function forget_solver_functions ()

  calls = {"lsode (@(x, t) 0, 0, 0)", "quad (@(x) 0, 0, 0)", ...
           "dassl (@(x, dx, t) dx, 0, 0, 0)", ...
           "daspk (@(x, dx, t) dx, 0, 0, 0)", ...
           "dasrt (@(x, dx, t) dx, 0, 0, 0)"};
  [message, identifier] = lasterr ();
  for call = calls
    ## Even a call that fails on the user's options has replaced the function.
    evalc (call{1}, "");
  endfor
  lasterr (message, identifier);

endfunction
