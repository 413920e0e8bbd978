## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {@var{dirname} =} __tf_test_model__ ()
## The folder of a tiny SavedModel, for examples and tests.
##
## It computes @code{y = x .* [2 3 4] + [1 1 1]} for single-precision rows
## @var{x}, and holds the two vectors in the variables @code{scale} and
## @code{offset}.
##
## @example
## TFModel (__tf_test_model__ ()).predict ([1 2 3])
##   @result{} ans = 3 7 13
## @end example
## @end deftypefn

function dirname = __tf_test_model__ ()
  dirname = __pytf__ ("pytf.sample_model", "function", {});
endfunction
