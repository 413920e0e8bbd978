## SPDX-License-Identifier: Apache-2.0

classdef TFModel < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn  {} {@var{model} =} TFModel (@var{path})
  ## @deftypefnx {} {@var{model} =} TFModel (@var{path}, @var{name}, @var{value}, @dots{})
  ## The model at @var{path}: a SavedModel, a Keras file, a frozen graph, a
  ## checkpoint or a .tflite file; or a folder or archive that holds one.  The
  ## options are:
  ##
  ## @table @asis
  ## @item @code{Tags}, @code{Signature}
  ## Which part of a SavedModel to use.  The defaults are "serve", and
  ## "serving_default" or else the only signature.
  ## @item @code{InputNames}, @code{OutputNames}
  ## Keys or graph names to use in place of the signature's, in your own order.
  ## @item @code{CustomObjects}
  ## A Python file or module that defines the layers and functions that a Keras
  ## file lacks.  A function with a Lambda layer's name replaces its code.
  ## @item @code{WeightsFile}
  ## The weights for an architecture in JSON, or for a checkpoint's graph.
  ## @item @code{Trusted}
  ## Allow a Keras file to do more than compute, as a Lambda layer can.
  ## @item @code{Precision}
  ## "double" computes in double precision, which finite differences need.
  ## @item @code{Engine}
  ## "tensorflow", "frozen", "xla", "onnx" or "litert".  @code{optimize} finds
  ## the fastest.
  ## @item @code{MaxBatchSize}, @code{BatchTimeout}
  ## Merge the concurrent calls of attached clients into batches of up to that
  ## many rows, waiting at most that many seconds for more.  A model that mixes
  ## the rows of a batch is refused.
  ## @item @code{Threads}, @code{Config}, @code{Target}
  ## As for @code{TF_Session}.
  ## @end table
  ##
  ## The properties @code{Inputs} and @code{Outputs} are struct arrays of Key,
  ## Tensor, Type and Shape, in the order that @code{predict} uses.
  ## @code{InputNames} and @code{OutputNames} are their graph names.
  ## @code{Signatures} lists all the signatures.  @code{Directory}, @code{Tags},
  ## @code{Session} and @code{Engine} say what is in use.  @code{delete
  ## (@var{model})} releases the model.
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.21 0.76
  ## @item predict @tab Run the model.
  ## @item optimize @tab Find the fastest engine for sample inputs.
  ## @item resetState @tab Give a stateful model its first state again.
  ## @item gradient @tab The gradient of the summed output.
  ## @item jacobian @tab Each sample's first derivatives.
  ## @item hessian @tab Each sample's second derivatives.
  ## @item fit @tab Train the live weights on your own data.
  ## @item layers @tab The names of the inner layers.
  ## @item activations @tab The values of inner layers.
  ## @item save @tab Write a SavedModel or a Keras file.
  ## @end multitable
  ##
  ## On Octave 7, @code{help TFModel.gradient} shows Octave's own function of that
  ## name.  The method is called as
  ##
  ## @display
  ## [@var{g}, @var{y}] = gradient (@var{model}, @var{x1}, @dots{}, @var{name}, @var{value})
  ## @end display
  ##
  ## where @var{g} has the input's shape.  The options are "Input" and "Output"
  ## (keys or layers), "Weights" (for the sum), "Format" and "BatchSize".
  ##
  ## @example
  ## model = TFModel (pytf.sample_model ());
  ## model.predict ([1 2 3])
  ##   @result{} ans = 3 7 13
  ## @end example
  ## @end deftypefn

  properties (Dependent, SetAccess = private)
    Directory
    Tags
    Session
    Signatures
    Inputs
    Outputs
    InputNames
    OutputNames
    Engine
  endproperties

  methods

    function this = TFModel (varargin)
      this@TF_Object ("TFModel", varargin);
    endfunction

    function varargout = predict (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{y} =} predict (@var{model}, @var{x1}, @dots{})
      ## @deftypefnx {} {[@var{y1}, @var{y2}, @dots{}] =} predict (@dots{})
      ## @deftypefnx {} {@var{s} =} predict (@var{model}, @var{s})
      ## @deftypefnx {} {@var{y} =} predict (@dots{}, @var{name}, @var{value})
      ## Run the model.  Inputs by position give an array, or a cell if there
      ## are several outputs.  A struct of inputs by key gives a struct by key.
      ## One sample may come without its batch axis.  The options are:
      ##
      ## @table @asis
      ## @item @code{Format}
      ## Labels for an input's axes, such as "SSCB" or "TC"; a cell of them for
      ## several inputs.
      ## @item @code{BatchSize}
      ## Run that many rows at a time.  A model that has state, or mixes the
      ## rows of a batch, is refused.
      ## @item @code{Cluster}
      ## The address of a Dask scheduler, whose workers share those chunks.
      ## @item @code{Training}
      ## Turn a Keras file's dropout and noise on.  Weights, statistics and
      ## state do not change.
      ## @end table
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## model.predict (struct ("x", [1; 2; 3]), "Format", "CB").y
      ##   @result{} ans = 3 7 13
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TFModel.predict", this.Pointer, ...
                                         varargin);
    endfunction

    function report = optimize (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{report} =} optimize (@var{model}, @var{x1}, @dots{})
      ## Try each installed engine on these sample inputs, and keep the fastest
      ## that agrees with TensorFlow.  The conversions and the choice are
      ## cached.  The option @code{Format} is as for @code{predict}.
      ##
      ## Results must agree to 1e-3 of each value plus 1e-5 of the largest, at
      ## several batch sizes.  An input that the engine cannot take goes to
      ## TensorFlow, and so does everything after the weights change, until
      ## @code{optimize} is called again.
      ##
      ## @code{Precision} "int8" gives up some accuracy for speed.  It needs a
      ## sample of at least 8 typical rows, and the report gives the error on
      ## those of them that it did not calibrate on.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## report = model.optimize ([1 2 3]);
      ## model.predict ([1 2 3])
      ##   @result{} ans = 3 7 13
      ## @end example
      ## @end deftypefn
      report = __pytf__ ("TFModel.optimize", this.Pointer, varargin);
    endfunction

    function resetState (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} resetState (@var{model})
      ## Give a stateful model the state that it was loaded with.  Its weights
      ## stay as they are.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## model.resetState ();
      ## @end example
      ## @end deftypefn
      __pytf__ ("TFModel.resetState", this.Pointer, varargin);
    endfunction

    function varargout = gradient (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {[@var{g}, @var{y}] =} gradient (@var{model}, @var{x1}, @dots{})
      ## @deftypefnx {} {[@var{g}, @var{y}] =} gradient (@dots{}, @var{name}, @var{value})
      ## The gradient @var{g} of the summed output @var{y} with respect to the
      ## input, shaped like that input.  The options are:
      ##
      ## @table @asis
      ## @item @code{Input}, @code{Output}
      ## Keys, needed if there are several, or the names of layers.  The input
      ## may also be a variable, and a cell of them gives a cell of gradients.
      ## @item @code{Weights}
      ## An array shaped like the output that weighs the sum, which gives a
      ## vector-Jacobian product.
      ## @item @code{Format}, @code{BatchSize}
      ## As for @code{predict}.
      ## @end table
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## g = model.gradient ([1 2 3])
      ##   @result{} g = 2 3 4
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TFModel.gradient", this.Pointer, ...
                                         varargin);
    endfunction

    function varargout = jacobian (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {[@var{J}, @var{y}] =} jacobian (@var{model}, @var{x1}, @dots{})
      ## Each sample's Jacobian, shaped batch x output dimensions x input
      ## dimensions, and the output.  It is an error if the model mixes the
      ## samples of a batch.  The options are @code{Input}, @code{Output},
      ## @code{Format} and @code{BatchSize}, as for @code{gradient}.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## J = squeeze (model.jacobian ([1 2 3]));
      ## J(2,:)
      ##   @result{} ans = 0 3 0
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TFModel.jacobian", this.Pointer, ...
                                         varargin);
    endfunction

    function varargout = hessian (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {[@var{H}, @var{y}] =} hessian (@var{model}, @var{x1}, @dots{})
      ## Each sample's second derivatives, shaped batch x output dimensions x
      ## input dimensions x input dimensions, and the output.  The options are
      ## @code{Input}, @code{Output}, @code{Format} and @code{BatchSize}, as for
      ## @code{gradient}.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## size (model.hessian ([1 2 3]))
      ##   @result{} ans = 1 3 3 3
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TFModel.hessian", this.Pointer, ...
                                         varargin);
    endfunction

    function history = fit (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{history} =} fit (@var{model}, @var{x}, @var{y})
      ## @deftypefnx {} {@var{history} =} fit (@dots{}, @var{name}, @var{value})
      ## Train the live weights on the inputs @var{x} and the targets @var{y}.
      ## The fields Loss and ValidationLoss of @var{history} have a value for
      ## each epoch.
      ##
      ## A Keras file trains as in Keras.  A SavedModel trains its inference
      ## graph: without dropout or regularizers, and with fixed batch statistics.
      ## Several inputs or targets go by position, in a cell, or in a struct by
      ## key.  The options are:
      ##
      ## @table @asis
      ## @item @code{Loss}
      ## "mse" (the default), "mae", "huber", "binary_crossentropy",
      ## "categorical_crossentropy" or "sparse_categorical_crossentropy", whose
      ## labels count from 0; or one for each target.
      ## @item @code{Optimizer}, @code{LearningRate}
      ## "adam" (the default) or "sgd", at Keras's rate of 0.001 or 0.01.
      ## @item @code{Layers}
      ## Those to train.  The default is all that the model marks trainable.
      ## @item @code{Validation}
      ## A cell of inputs and targets, or the share of the last rows to hold out.
      ## @item @code{Patience}
      ## Stop after that many epochs with no new best, and restore the best
      ## weights.
      ## @item @code{Epochs}, @code{BatchSize}, @code{Shuffle}, @code{SampleWeights}
      ## As in Keras.  The defaults are 1, 32, true, and equal weights.
      ## @item @code{Seed}
      ## The same seed gives the same result.
      ## @item @code{Format}
      ## As for @code{predict}.  A cell may go on with labels for the targets.
      ## @end table
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## history = model.fit ([1 2 3], [0 0 0], "Epochs", 50, "LearningRate", 0.1);
      ## history.Loss(end) < history.Loss(1) / 100
      ##   @result{} ans = 1
      ## @end example
      ## @end deftypefn
      history = __pytf__ ("TFModel.fit", this.Pointer, varargin);
    endfunction

    function names = layers (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{names} =} layers (@var{model})
      ## The names of the inner layers that @code{activations} can read, from
      ## first to last.  Except in a Keras file, a layer that does nothing at
      ## inference may have left no trace.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## strjoin (model.layers ())
      ##   @result{} ans = scaled shifted
      ## @end example
      ## @end deftypefn
      names = __pytf__ ("TFModel.layers", this.Pointer, varargin);
    endfunction

    function varargout = activations (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{a} =} activations (@var{model}, @var{x1}, @dots{}, @var{names})
      ## The values of inner layers: an array for one name, or a cell for
      ## several.  An op within a layer is named as in "dense/BiasAdd", and the
      ## second call of a layer as in "dense#2".  The options @code{Format} and
      ## @code{BatchSize} are as for @code{predict}.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## model.activations ([1 2 3], "scaled")
      ##   @result{} ans = 2 6 12
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TFModel.activations", this.Pointer, ...
                                         varargin);
    endfunction

    function save (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {} save (@var{model}, @var{dirname})
      ## @deftypefnx {} {} save (@var{model}, @var{dirname}, "Overwrite", true)
      ## Write a SavedModel with the current weights and the assets.  The folder
      ## appears whole or not at all.  With @code{Overwrite}, it replaces the
      ## files of another SavedModel, and no others.  A name that ends in ".keras"
      ## gives a Keras file, for a model that came from Keras.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## folder = tempname ();
      ## model.save (folder);
      ## TFModel (folder).predict ([1 2 3])
      ##   @result{} ans = 3 7 13
      ## @end example
      ## @end deftypefn
      __pytf__ ("TFModel.save", this.Pointer, varargin);
    endfunction

    function value = get.Directory (this)
      value = __pytf__ ("TFModel.Directory", this.Pointer, {});
    endfunction

    function value = get.Tags (this)
      value = __pytf__ ("TFModel.Tags", this.Pointer, {});
    endfunction

    function value = get.Session (this)
      value = __pytf__ ("TFModel.Session", this.Pointer, {});
    endfunction

    function value = get.Signatures (this)
      value = __pytf__ ("TFModel.Signatures", this.Pointer, {});
    endfunction

    function value = get.Inputs (this)
      value = __pytf__ ("TFModel.Inputs", this.Pointer, {});
    endfunction

    function value = get.Outputs (this)
      value = __pytf__ ("TFModel.Outputs", this.Pointer, {});
    endfunction

    function value = get.InputNames (this)
      value = __pytf__ ("TFModel.InputNames", this.Pointer, {});
    endfunction

    function value = get.OutputNames (this)
      value = __pytf__ ("TFModel.OutputNames", this.Pointer, {});
    endfunction

    function value = get.Engine (this)
      value = __pytf__ ("TFModel.Engine", this.Pointer, {});
    endfunction

  endmethods

endclassdef

%!demo
%! model = TFModel (pytf.sample_model ())
%! y = model.predict ([1 2 3; 4 5 6])

%!test
%! model = TFModel (pytf.sample_model ());
%! assert (model.predict ([1 2 3]), single ([3 7 13]));
%! assert (model.InputNames, {"serving_default_x"});
%! assert (model.OutputNames, {"StatefulPartitionedCall:0"});
%!error <takes shape> TFModel (pytf.sample_model ()).predict ([1; 2; 3])
%!error id=pytf:notFound TFModel (tempname ())
