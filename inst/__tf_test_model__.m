## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {@var{dirname} =} __tf_test_model__ ()
## The name that the @code{tensorflow} package has for @code{pytf.sample_model}.
##
## @example
## TFModel (__tf_test_model__ ()).predict ([1 2 3])
##   @result{} ans = 3 7 13
## @end example
## @end deftypefn

function dirname = __tf_test_model__ ()
  dirname = pytf.sample_model ();
endfunction
