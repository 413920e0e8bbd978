## SPDX-License-Identifier: Apache-2.0

classdef TF_Tensor < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn  {} {@var{tensor} =} TF_Tensor (@var{data})
  ## @deftypefnx {} {@var{tensor} =} TF_Tensor (@var{data}, @var{name}, @var{value}, @dots{})
  ## A copy of @var{data} that stays in the core.  It can be fed wherever an
  ## array can.  The option @code{DataType} casts the data, and @code{Shape}
  ## states its true shape, which Octave cannot store.  The property
  ## @code{Device} says where the value is.  @code{delete (@var{tensor})}
  ## releases it.
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.21 0.76
  ## @item value @tab The value, as an array.
  ## @item shape @tab The size of that array.
  ## @item dims @tab The true shape.
  ## @item numElements @tab The number of elements.
  ## @item dataType @tab The element type.
  ## @end multitable
  ##
  ## @example
  ## disp (TF_Tensor ([1 2 3], "DataType", "single", "Shape", [1 3 1]))
  ##   @print{} TF_Tensor float32 [1,3,1]
  ## @end example
  ## @end deftypefn

  properties (Dependent, SetAccess = private)
    Device
  endproperties

  methods

    function this = TF_Tensor (varargin)
      this@TF_Object ("TF_Tensor", varargin);
    endfunction

    function data = value (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{data} =} value (@var{tensor})
      ## The value, as an array.
      ##
      ## @example
      ## TF_Tensor (int8 ([1 2])).value ()
      ##   @result{} ans = 1 2
      ## @end example
      ## @end deftypefn
      data = __pytf__ ("TF_Tensor.value", this.Pointer, varargin);
    endfunction

    function sizes = shape (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{sizes} =} shape (@var{tensor})
      ## The size of the Octave array.
      ##
      ## @example
      ## TF_Tensor ([1 2 3]).shape ()
      ##   @result{} ans = 1 3
      ## @end example
      ## @end deftypefn
      sizes = __pytf__ ("TF_Tensor.shape", this.Pointer, varargin);
    endfunction

    function sizes = dims (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{sizes} =} dims (@var{tensor})
      ## The true shape, which is empty for a scalar.
      ##
      ## @example
      ## TF_Tensor ([1 2 3]).dims ()
      ##   @result{} ans = 3
      ## @end example
      ## @end deftypefn
      sizes = __pytf__ ("TF_Tensor.dims", this.Pointer, varargin);
    endfunction

    function count = numElements (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{count} =} numElements (@var{tensor})
      ## The number of elements.
      ##
      ## @example
      ## TF_Tensor (zeros (2, 3)).numElements ()
      ##   @result{} ans = 6
      ## @end example
      ## @end deftypefn
      count = __pytf__ ("TF_Tensor.numElements", this.Pointer, varargin);
    endfunction

    function type = dataType (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{type} =} dataType (@var{tensor})
      ## The element type, under its name in TensorFlow's C API.
      ##
      ## @example
      ## TF_Tensor (single (1)).dataType ()
      ##   @result{} ans = TF_FLOAT
      ## @end example
      ## @end deftypefn
      type = __pytf__ ("TF_Tensor.dataType", this.Pointer, varargin);
    endfunction

    function value = get.Device (this)
      value = __pytf__ ("TF_Tensor.Device", this.Pointer, {});
    endfunction

  endmethods

endclassdef

%!test
%! data = reshape (int16 (1:24), 2, 3, 4);
%! assert (TF_Tensor (data).value (), data);
%!error <not in the range> TF_Tensor (300, "DataType", "uint8")
