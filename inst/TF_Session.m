## SPDX-License-Identifier: Apache-2.0

classdef TF_Session < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn  {} {@var{sess} =} TF_Session (@var{graph})
  ## @deftypefnx {} {@var{sess} =} TF_Session (@var{graph}, @var{name}, @var{value}, @dots{})
  ## A session on @var{graph}, which it keeps alive as its property
  ## @code{Graph}.  @code{delete (@var{sess})} releases it.  The options are:
  ##
  ## @table @asis
  ## @item @code{Threads}
  ## The most threads to compute with.
  ## @item @code{Config}
  ## TensorFlow's ConfigProto, serialized or as a struct, laid over the
  ## defaults: soft placement and GPU memory growth.
  ## @item @code{Target}
  ## The address of a TensorFlow server, "grpc://host:port", which must answer
  ## within 10 seconds.
  ## @end table
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.25 0.72
  ## @item fromSavedModel @tab Open a SavedModel (static).
  ## @item run @tab Feed values and fetch results.
  ## @item devices @tab List the devices.
  ## @item makeCallable @tab Prepare a run that will be repeated.
  ## @item variables @tab List the variables.
  ## @item getVariable @tab Read a variable.
  ## @item setVariable @tab Change a variable.
  ## @item save @tab Write a SavedModel.
  ## @end multitable
  ##
  ## On Octave 7, @code{help TF_Session.run} shows Octave's own function of that
  ## name.  The method is called as
  ##
  ## @display
  ## [@var{y1}, @dots{}] = run (@var{sess}, @var{inputs}, @var{values}, @var{outputs}, @var{name}, @var{value})
  ## run (@var{sess}, @var{args})
  ## @end display
  ##
  ## where @var{inputs} and @var{outputs} are names or operations, several in a
  ## cell, and @var{args} is a @code{TF_SessionRunArgs}.  The options are
  ## "Targets" (operations to run for their effect) and "Timeout" (in seconds).
  ##
  ## @example
  ## graph = TF_Graph ();
  ## sess = TF_Session (graph, "Threads", 1);
  ## sess.run (@{@}, @{@}, graph.op ("Sqrt", @{16@}))
  ##   @result{} ans = 4
  ## @end example
  ## @end deftypefn

  properties (Dependent, SetAccess = private)
    Graph
  endproperties

  methods

    function this = TF_Session (varargin)
      this@TF_Object ("TF_Session", varargin);
    endfunction

    function varargout = run (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{y} =} run (@var{sess}, @var{inputs}, @var{values}, @var{outputs})
      ## @deftypefnx {} {[@var{y1}, @var{y2}, @dots{}] =} run (@dots{})
      ## @deftypefnx {} {@var{y} =} run (@dots{}, @var{name}, @var{value})
      ## @deftypefnx {} {} run (@var{sess}, @var{args})
      ## Feed @var{values} to @var{inputs}, and return @var{outputs}: an array
      ## for one, else a cell.  A tensor is named "name", "name:index" or by its
      ## @code{TF_Operation}; several go in a cell, and @{@} is none.
      ## @var{args} is a @code{TF_SessionRunArgs}.  The options are:
      ##
      ## @table @asis
      ## @item @code{Targets}
      ## Operations to run for their effect.
      ## @item @code{Timeout}
      ## Seconds after which the run is an error, as soon as the ops that have
      ## started are done.
      ## @end table
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## sess.run ("serving_default_x", [1 2 3], "StatefulPartitionedCall")
      ##   @result{} ans = 3 7 13
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TF_Session.run", this.Pointer, ...
                                         varargin);
    endfunction

    function list = devices (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{list} =} devices (@var{sess})
      ## A struct array with the Name, Type, MemoryBytes and Incarnation of each
      ## device.
      ##
      ## @example
      ## sess = TF_Session (TF_Graph ());
      ## sess.devices ()(1).Type
      ##   @result{} ans = CPU
      ## @end example
      ## @end deftypefn
      list = __pytf__ ("TF_Session.devices", this.Pointer, varargin);
    endfunction

    function callable = makeCallable (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{callable} =} makeCallable (@var{sess}, @var{name}, @var{value}, @dots{})
      ## @deftypefnx {} {@var{callable} =} makeCallable (@var{sess}, @var{serialized}, @dots{})
      ## Check a run once, and return it as a @code{TF_Callable}.  The options
      ## are the fields of TensorFlow's CallableOptions, and add to that message
      ## in @var{serialized} form.
      ##
      ## @table @asis
      ## @item @code{Feed}, @code{Fetch}, @code{Target}
      ## Tensors and operations, as for @code{run}.
      ## @item @code{TensorConnection}
      ## An Nx2 cell of @{from, to@}.  For this callable alone, "to" has the
      ## value of "from".
      ## @item @code{FetchDevices}
      ## An Nx2 cell or a struct with a device for each tensor named, or one
      ## device for all.  Such a result stays on the device, as a
      ## @code{TF_Tensor}.
      ## @item @code{FeedDevices}
      ## Likewise.  A @code{TF_Tensor} left on that device is read in place; one
      ## left on another device is an error; any other value is first copied
      ## there.
      ## @item @code{FetchSkipSync}
      ## Allows results to be returned before their device has finished.  The C
      ## API always waits, so results are complete whichever value it has.
      ## @item @code{RunOptions}
      ## A RunOptions message, serialized or as a struct.  One that asks for a
      ## trace is an error, as a callable returns no metadata.
      ## @end table
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## f = sess.makeCallable ("Feed", "serving_default_x", ...
      ##                        "Fetch", "StatefulPartitionedCall");
      ## f.call ([1 2 3])
      ##   @result{} ans = 3 7 13
      ## @end example
      ## @end deftypefn
      callable = __pytf__ ("TF_Session.makeCallable", this.Pointer, varargin);
    endfunction

    function list = variables (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{list} =} variables (@var{sess})
      ## A struct array with the Name, DataType and Shape of each variable.
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## strjoin (@{sess.variables().Name@})
      ##   @result{} ans = offset scale
      ## @end example
      ## @end deftypefn
      list = __pytf__ ("TF_Session.variables", this.Pointer, varargin);
    endfunction

    function value = getVariable (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{value} =} getVariable (@var{sess}, @var{name})
      ## A variable's current value.
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## sess.getVariable ("scale")
      ##   @result{} ans = 2 3 4
      ## @end example
      ## @end deftypefn
      value = __pytf__ ("TF_Session.getVariable", this.Pointer, varargin);
    endfunction

    function setVariable (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} setVariable (@var{sess}, @var{name}, @var{value})
      ## Give a variable a new value, by the array rules.  The model's files are
      ## not changed.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## model.Session.setVariable ("offset", [0 0 0]);
      ## model.predict ([1 1 1])
      ##   @result{} ans = 2 3 4
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_Session.setVariable", this.Pointer, varargin);
    endfunction

    function save (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {} save (@var{sess}, @var{dirname}, @var{inputs}, @var{outputs})
      ## @deftypefnx {} {} save (@dots{}, "Overwrite", true)
      ## Write the part of the graph that @var{outputs} need as a SavedModel,
      ## with its variables.  @var{inputs} and @var{outputs} name tensors: one, a
      ## cell, or a struct by the keys that the model is to have.
      ## @code{Overwrite} is as for the @code{save} of @code{TFModel}.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
      ## folder = tempname ();
      ## TF_Session (graph).save (folder, x, graph.op ("Square", @{x@}));
      ## TFModel (folder).predict (3)
      ##   @result{} ans = 9
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_Session.save", this.Pointer, varargin);
    endfunction

    function value = get.Graph (this)
      value = __pytf__ ("TF_Session.Graph", this.Pointer, {});
    endfunction

  endmethods

  methods (Static)

    function sess = fromSavedModel (varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{sess} =} TF_Session.fromSavedModel (@var{dirname})
      ## @deftypefnx {} {@var{sess} =} TF_Session.fromSavedModel (@var{dirname}, @var{tags}, @dots{})
      ## A session on a SavedModel.  @var{tags} is a string or a cellstr, and
      ## defaults to "serve".  The options @code{Threads}, @code{Config} and
      ## @code{Target} are the constructor's.
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## sess.Graph.hasOperation ("serving_default_x")
      ##   @result{} ans = 1
      ## @end example
      ## @end deftypefn
      sess = __pytf__ ("TF_Session.fromSavedModel", "function", varargin);
    endfunction

  endmethods

endclassdef

%!demo
%! sess = TF_Session.fromSavedModel (pytf.sample_model ())
%! y = sess.run ("serving_default_x", [1 2 3], "StatefulPartitionedCall")

%!shared sess, x, y
%! sess = TF_Session.fromSavedModel (pytf.sample_model ());
%! x = "serving_default_x";
%! y = "StatefulPartitionedCall";
%!assert (sess.run (x, single ([1 2 3]), y), single ([3 7 13]))
%!assert (sess.run ([x ":0"], single ([1 2 3]), [y ":0"]), single ([3 7 13]))
%!assert (size (sess.run (x, single ([1 2 3]), {y, y})), [1 2])
%!error <no operation 'z'> sess.run (x, [1 2 3], "z")
