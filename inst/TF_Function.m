## SPDX-License-Identifier: Apache-2.0

classdef TF_Function < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn {} {@var{f} =} toFunction (@var{graph}, @var{name}, @var{inputs}, @var{outputs})
  ## A function made by @code{TF_Graph.toFunction}.  Give it, or its property
  ## @code{Name}, as a function attribute.
  ##
  ## @example
  ## graph = TF_Graph ();
  ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
  ## square = graph.toFunction ("square", x, graph.op ("Square", @{x@}));
  ## TF_Op ("PartitionedCall", "f", square, "Tout", @{"double"@}).call (@{3@})
  ##   @result{} ans = 9
  ## @end example
  ## @end deftypefn

  properties (Dependent, SetAccess = private)
    Name
  endproperties

  methods

    function this = TF_Function (varargin)
      this@TF_Object ("TF_Function", varargin);
    endfunction

    function value = get.Name (this)
      value = __pytf__ ("TF_Function.Name", this.Pointer, {});
    endfunction

  endmethods

endclassdef

%!error <must be an input>
%! graph = TF_Graph ();
%! x = graph.op ("Placeholder", {}, "dtype", "double");
%! graph.toFunction ("f", {}, graph.op ("Neg", {x}));
