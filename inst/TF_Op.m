## SPDX-License-Identifier: Apache-2.0

classdef TF_Op < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn {} {@var{op} =} TF_Op (@var{type}, @var{attr}, @var{value}, @dots{})
  ## An op of any registered type, with its attributes, to call on arrays again
  ## and again.  Type and length attributes are inferred at each call.  The
  ## option @code{Device} goes among the attributes.
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.11 0.86
  ## @item call @tab Run the op.
  ## @item help @tab Describe its inputs, outputs and attributes.
  ## @end multitable
  ##
  ## @example
  ## TF_Op ("MatMul", "transpose_a", true).call ([1; 2], [3; 4])
  ##   @result{} ans = 11
  ## @end example
  ## @end deftypefn

  methods

    function this = TF_Op (varargin)
      this@TF_Object ("TF_Op", varargin);
    endfunction

    function varargout = call (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{y} =} call (@var{op}, @var{x1}, @dots{})
      ## @deftypefnx {} {[@var{y1}, @var{y2}, @dots{}] =} call (@dots{})
      ## Run the op.  Give a cell where it takes a list.  Returns an array for
      ## one result, else a cell.  If any input is a @code{TF_Tensor}, the
      ## results are too, and stay in TensorFlow; so does any resource or
      ## variant.
      ##
      ## @example
      ## TF_Op ("ConcatV2").call (@{[1 2], [3 4]@}, 0)
      ##   @result{} ans = 1 2 3 4
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TF_Op.call", this.Pointer, varargin);
    endfunction

    function text = help (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{text} =} help (@var{op})
      ## The op's inputs, outputs and attributes, from its definition.
      ##
      ## @example
      ## strtok (TF_Op ("LogicalNot").help (), "\n")
      ##   @result{} ans = y = LogicalNot (x)
      ## @end example
      ## @end deftypefn
      text = __pytf__ ("TF_Op.help", this.Pointer, varargin);
    endfunction

  endmethods

endclassdef

%!test
%! [values, indices] = TF_Op ("TopKV2").call ([5 9 7], 2);
%! assert (values, [9 7]);
%! assert (indices, int32 ([1 2]));
