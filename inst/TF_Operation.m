## SPDX-License-Identifier: Apache-2.0

classdef TF_Operation < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn {} {@var{operation} =} operation (@var{graph}, @var{name})
  ## An operation in a graph, from @code{TF_Graph.operation} or
  ## @code{TF_Graph.op}.  It is accepted wherever a name is, where it stands for
  ## its first output.  It keeps its graph alive.
  ##
  ## The properties are @code{Name}, @code{Type} and @code{Device};
  ## @code{Inputs} and @code{Outputs}, struct arrays of Name, Type and Shape;
  ## @code{ControlInputs}; and @code{Attributes}, a struct.  In a shape, -1 is a
  ## free dimension, and "unknown" is any rank.
  ##
  ## Its method is:
  ##
  ## @multitable @columnfractions 0.15 0.82
  ## @item getAttr @tab Read one attribute.
  ## @end multitable
  ##
  ## @example
  ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
  ## sess.Graph.operation ("serving_default_x").Outputs.Shape
  ##   @result{} ans = -1 3
  ## @end example
  ## @end deftypefn

  properties (Dependent, SetAccess = private)
    Name
    Type
    Device
    Inputs
    Outputs
    ControlInputs
    Attributes
  endproperties

  methods

    function this = TF_Operation (varargin)
      this@TF_Object ("TF_Operation", varargin);
    endfunction

    function value = getAttr (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{value} =} getAttr (@var{operation}, @var{name})
      ## One attribute's value, in a form that
      ## @code{TF_OperationDescription.setAttr} takes.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
      ## x.getAttr ("dtype")
      ##   @result{} ans = TF_DOUBLE
      ## @end example
      ## @end deftypefn
      value = __pytf__ ("TF_Operation.getAttr", this.Pointer, varargin);
    endfunction

    function value = get.Name (this)
      value = __pytf__ ("TF_Operation.Name", this.Pointer, {});
    endfunction

    function value = get.Type (this)
      value = __pytf__ ("TF_Operation.Type", this.Pointer, {});
    endfunction

    function value = get.Device (this)
      value = __pytf__ ("TF_Operation.Device", this.Pointer, {});
    endfunction

    function value = get.Inputs (this)
      value = __pytf__ ("TF_Operation.Inputs", this.Pointer, {});
    endfunction

    function value = get.Outputs (this)
      value = __pytf__ ("TF_Operation.Outputs", this.Pointer, {});
    endfunction

    function value = get.ControlInputs (this)
      value = __pytf__ ("TF_Operation.ControlInputs", this.Pointer, {});
    endfunction

    function value = get.Attributes (this)
      value = __pytf__ ("TF_Operation.Attributes", this.Pointer, {});
    endfunction

  endmethods

endclassdef

%!assert (TF_Graph ().op ("Neg", {2}, "Name", "minus").Inputs.Name, "minus/x:0")
