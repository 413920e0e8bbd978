## SPDX-License-Identifier: Apache-2.0

classdef TF_Graph < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn {} {@var{graph} =} TF_Graph ()
  ## A graph of operations, empty at first.  It can grow while sessions run it.
  ## @code{delete (@var{graph})} releases it.
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.25 0.72
  ## @item fromGraphDef @tab Read a serialized graph (static).
  ## @item toGraphDef @tab Serialize the graph.
  ## @item operationNames @tab The name of every operation.
  ## @item operationTypes @tab The type of every operation.
  ## @item hasOperation @tab Whether an operation exists.
  ## @item numOutputs @tab The number of an operation's outputs.
  ## @item operation @tab Find an operation by name.
  ## @item op @tab Add an operation in one call.
  ## @item newOperation @tab Add an operation step by step.
  ## @item addGradients @tab Add the operations for a gradient.
  ## @item toFunction @tab Make a function of a part of the graph.
  ## @end multitable
  ##
  ## @example
  ## graph = TF_Graph ();
  ## total = graph.op ("AddV2", @{1, 2@});
  ## TF_Session (graph).run (@{@}, @{@}, total)
  ##   @result{} ans = 3
  ## @end example
  ## @end deftypefn

  methods

    function this = TF_Graph (varargin)
      this@TF_Object ("TF_Graph", varargin);
    endfunction

    function bytes = toGraphDef (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{bytes} =} toGraphDef (@var{graph})
      ## The graph as a serialized GraphDef.
      ##
      ## @example
      ## class (TF_Graph ().toGraphDef ())
      ##   @result{} ans = uint8
      ## @end example
      ## @end deftypefn
      bytes = __pytf__ ("TF_Graph.toGraphDef", this.Pointer, varargin);
    endfunction

    function names = operationNames (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{names} =} operationNames (@var{graph})
      ## The name of every operation, as a 1xN cellstr.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## graph.op ("Neg", @{2@}, "Name", "minus");
      ## strjoin (graph.operationNames ())
      ##   @result{} ans = minus/x minus
      ## @end example
      ## @end deftypefn
      names = __pytf__ ("TF_Graph.operationNames", this.Pointer, varargin);
    endfunction

    function types = operationTypes (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{types} =} operationTypes (@var{graph})
      ## The type of every operation, in the order of @code{operationNames}.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## graph.op ("Neg", @{2@}, "Name", "minus");
      ## strjoin (graph.operationTypes ())
      ##   @result{} ans = Const Neg
      ## @end example
      ## @end deftypefn
      types = __pytf__ ("TF_Graph.operationTypes", this.Pointer, varargin);
    endfunction

    function answer = hasOperation (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{answer} =} hasOperation (@var{graph}, @var{name})
      ## Whether an operation of this name exists.
      ##
      ## @example
      ## TF_Graph ().hasOperation ("x")
      ##   @result{} ans = 0
      ## @end example
      ## @end deftypefn
      answer = __pytf__ ("TF_Graph.hasOperation", this.Pointer, varargin);
    endfunction

    function count = numOutputs (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{count} =} numOutputs (@var{graph}, @var{name})
      ## The number of an operation's outputs.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## graph.numOutputs (graph.op ("TopKV2", @{[3 1], 1@}))
      ##   @result{} ans = 2
      ## @end example
      ## @end deftypefn
      count = __pytf__ ("TF_Graph.numOutputs", this.Pointer, varargin);
    endfunction

    function found = operation (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{found} =} operation (@var{graph}, @var{name})
      ## The @code{TF_Operation} of this name.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## graph.op ("Neg", @{2@}, "Name", "minus");
      ## graph.operation ("minus").Type
      ##   @result{} ans = Neg
      ## @end example
      ## @end deftypefn
      found = __pytf__ ("TF_Graph.operation", this.Pointer, varargin);
    endfunction

    function description = newOperation (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{description} =} newOperation (@var{graph}, @var{type}, @var{name})
      ## Start a @code{TF_OperationDescription}, for control over each step.
      ## @code{op} is shorter.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## graph.newOperation ("NoOp", "idle").finish ().Type
      ##   @result{} ans = NoOp
      ## @end example
      ## @end deftypefn
      description = __pytf__ ("TF_Graph.newOperation", this.Pointer, varargin);
    endfunction

    function added = op (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{added} =} op (@var{graph}, @var{type}, @var{inputs}, @var{attr}, @var{value}, @dots{})
      ## Add an operation of any registered type.  Type and length attributes
      ## are inferred.  The options @code{Name} and @code{Device} go among the
      ## attributes.
      ##
      ## @var{inputs} is a cell with one item for each of the op's inputs: an
      ## operation, a name such as "split:1", or an array, which becomes a
      ## constant of the type that the op needs; and a cell of those where the
      ## op takes a list.  A string is always a name, so give a string constant
      ## as a @code{TF_Tensor}.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "single", "shape", [-1 3]);
      ## disp (graph.op ("Sum", @{x, 1@}, "keep_dims", true, "Name", "total"))
      ##   @print{} TF_Operation 'total': Sum -> float32 [?,1]
      ## @end example
      ## @end deftypefn
      added = __pytf__ ("TF_Graph.op", this.Pointer, varargin);
    endfunction

    function names = addGradients (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{names} =} addGradients (@var{graph}, @var{ys}, @var{xs})
      ## Add operations for the gradient of the sum of @var{ys} with respect to
      ## each of @var{xs}.  Returns the gradient's name for a single x, and a
      ## cell of names for a cell.  A gradient can be differentiated again.
      ## Beyond the commonest ops, this takes some seconds.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
      ## slope = graph.addGradients (graph.op ("Square", @{x@}), x);
      ## TF_Session (graph).run (x, 3, slope)
      ##   @result{} ans = 6
      ## @end example
      ## @end deftypefn
      names = __pytf__ ("TF_Graph.addGradients", this.Pointer, varargin);
    endfunction

    function f = toFunction (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{f} =} toFunction (@var{graph}, @var{name}, @var{inputs}, @var{outputs})
      ## The part of the graph from @var{inputs} to @var{outputs}, as a
      ## @code{TF_Function} for any graph or op.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
      ## graph.toFunction ("negate", x, graph.op ("Neg", @{x@})).Name
      ##   @result{} ans = negate
      ## @end example
      ## @end deftypefn
      f = __pytf__ ("TF_Graph.toFunction", this.Pointer, varargin);
    endfunction

  endmethods

  methods (Static)

    function graph = fromGraphDef (varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{graph} =} TF_Graph.fromGraphDef (@var{bytes})
      ## The graph in a serialized GraphDef, given as uint8.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## graph.op ("Neg", @{2@}, "Name", "minus");
      ## TF_Graph.fromGraphDef (graph.toGraphDef ()).hasOperation ("minus")
      ##   @result{} ans = 1
      ## @end example
      ## @end deftypefn
      graph = __pytf__ ("TF_Graph.fromGraphDef", "function", varargin);
    endfunction

  endmethods

endclassdef

%!test
%! graph = TF_Graph ();
%! sess = TF_Session (graph);
%! total = graph.op ("AddV2", {single(1), 2});
%! delete (graph);
%! assert (graph.Pointer, uint64 (0));
%! assert (sess.run ({}, {}, total), single (3));
