## SPDX-License-Identifier: Apache-2.0

classdef TF_OperationDescription < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn {} {@var{description} =} newOperation (@var{graph}, @var{type}, @var{name})
  ## An operation being described.  The graph is not touched until
  ## @code{finish}, so a description can be dropped at any point.
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.38 0.59
  ## @item setDevice @tab Ask for a device.
  ## @item addInput @tab Add the next input.
  ## @item addInputList @tab Add an input that is a list.
  ## @item addControlInput @tab Make another operation run first.
  ## @item setAttr @tab Set an attribute.
  ## @item setAttrTensorShapeProto @tab Set a shape attribute from bytes.
  ## @item setAttrValueProto @tab Set any attribute from bytes.
  ## @item finish @tab Add the operation to the graph.
  ## @end multitable
  ##
  ## @example
  ## description = TF_Graph ().newOperation ("Placeholder", "x");
  ## description.setAttr ("dtype", "single");
  ## description.finish ().Name
  ##   @result{} ans = x
  ## @end example
  ## @end deftypefn

  methods

    function this = TF_OperationDescription (varargin)
      this@TF_Object ("TF_OperationDescription", varargin);
    endfunction

    function setDevice (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} setDevice (@var{description}, @var{device})
      ## Ask for a device.  An empty name leaves the choice to TensorFlow.
      ##
      ## @example
      ## description = TF_Graph ().newOperation ("NoOp", "idle");
      ## description.setDevice ("/device:CPU:0");
      ## description.finish ().Device
      ##   @result{} ans = /device:CPU:0
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_OperationDescription.setDevice", this.Pointer, varargin);
    endfunction

    function addInput (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {} addInput (@var{description}, @var{operation})
      ## @deftypefnx {} {} addInput (@var{description}, @var{operation}, @var{index})
      ## Add the next input: an operation or its name, and which of its outputs
      ## (default 0).
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
      ## description = graph.newOperation ("Neg", "minus");
      ## description.addInput (x, 0);
      ## description.finish ().Inputs.Name
      ##   @result{} ans = Placeholder:0
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_OperationDescription.addInput", this.Pointer, varargin);
    endfunction

    function addInputList (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} addInputList (@var{description}, @var{operations})
      ## Add the next input from a cell, where the op takes a list of tensors.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
      ## description = graph.newOperation ("Pack", "pair");
      ## description.addInputList (@{x, x@});
      ## description.finish ().getAttr ("N")
      ##   @result{} ans = 2
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_OperationDescription.addInputList", this.Pointer, varargin);
    endfunction

    function addControlInput (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} addControlInput (@var{description}, @var{operation})
      ## Make another operation run before this one.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## description = graph.newOperation ("NoOp", "second");
      ## description.addControlInput (graph.op ("NoOp", @{@}, "Name", "first"));
      ## description.finish ().ControlInputs@{1@}
      ##   @result{} ans = first
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_OperationDescription.addControlInput", ...
                this.Pointer, varargin);
    endfunction

    function setAttr (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} setAttr (@var{description}, @var{name}, @var{value})
      ## Set an attribute.  The op's definition says what kind of value it
      ## takes.
      ##
      ## A type is a name such as "float32", "single" or "TF_FLOAT".  A shape is
      ## a row with -1 or NaN for a free dimension, [] for a scalar, or
      ## "unknown" for any rank.  A function is a @code{TF_Function} or its
      ## name.  A list is a cell, or a vector of numbers.
      ##
      ## @example
      ## description = TF_Graph ().newOperation ("Placeholder", "x");
      ## description.setAttr ("dtype", "single");
      ## description.setAttr ("shape", [-1 3]);
      ## description.finish ().Outputs.Shape
      ##   @result{} ans = -1 3
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_OperationDescription.setAttr", this.Pointer, varargin);
    endfunction

    function setAttrTensorShapeProto (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} setAttrTensorShapeProto (@var{description}, @var{name}, @var{bytes})
      ## Set a shape attribute from a serialized TensorShapeProto, or from a
      ## cell of them.
      ##
      ## @example
      ## description = TF_Graph ().newOperation ("Placeholder", "x");
      ## description.setAttr ("dtype", "bool");
      ## description.setAttrTensorShapeProto ("shape", uint8 ([18 2 8 5]));
      ## description.finish ().Outputs.Shape
      ##   @result{} ans = 5
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_OperationDescription.setAttrTensorShapeProto", ...
                this.Pointer, varargin);
    endfunction

    function setAttrValueProto (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} setAttrValueProto (@var{description}, @var{name}, @var{bytes})
      ## Set any attribute, TensorFlow's private "_name" ones too, from a
      ## serialized AttrValue.
      ##
      ## @example
      ## description = TF_Graph ().newOperation ("Placeholder", "x");
      ## description.setAttrValueProto ("dtype", uint8 ([48 3]));
      ## description.finish ().getAttr ("dtype")
      ##   @result{} ans = TF_INT32
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_OperationDescription.setAttrValueProto", ...
                this.Pointer, varargin);
    endfunction

    function operation = finish (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{operation} =} finish (@var{description})
      ## Add the operation to the graph.  If that fails, the graph is unchanged.
      ##
      ## @example
      ## description = TF_Graph ().newOperation ("NoOp", "idle");
      ## description.finish ().Name
      ##   @result{} ans = idle
      ## @end example
      ## @end deftypefn
      operation = __pytf__ ("TF_OperationDescription.finish", ...
                            this.Pointer, varargin);
    endfunction

  endmethods

endclassdef

%!error <already finished>
%! description = TF_Graph ().newOperation ("NoOp", "idle");
%! description.finish ();
%! description.finish ();
