## SPDX-License-Identifier: Apache-2.0

classdef TF_SessionRunArgs < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn {} {@var{args} =} TF_SessionRunArgs ()
  ## Feeds, fetches, targets and options for @code{TF_Session.run}, and then its
  ## results.  The object can be run again.  Its properties are:
  ##
  ## @table @asis
  ## @item @code{RunOptions}
  ## The serialized RunOptions message.  It can also be set from a struct of its
  ## fields.
  ## @item @code{RequestMetadata}
  ## Whether a run fills @code{Metadata}.  It is traced in full unless
  ## @code{RunOptions} sets a level.
  ## @item @code{Metadata}
  ## The last run's serialized RunMetadata.
  ## @end table
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.25 0.72
  ## @item addFeed @tab Feed a value to an operation's output.
  ## @item requestFetch @tab Ask for an operation's output.
  ## @item addTarget @tab Run an operation for its effect.
  ## @item fetch @tab Take a result after the run.
  ## @item outputDataType @tab The type of a result.
  ## @item profile @tab The time that each operation took.
  ## @end multitable
  ##
  ## @example
  ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
  ## args = TF_SessionRunArgs ();
  ## args.addFeed ("serving_default_x", 0, [1 2 3]);
  ## token = args.requestFetch ("StatefulPartitionedCall", 0);
  ## sess.run (args);
  ## args.fetch (token)
  ##   @result{} ans = 3 7 13
  ## @end example
  ## @end deftypefn

  properties (Dependent, SetAccess = private)
    Metadata
  endproperties

  properties (Dependent)
    RunOptions
    RequestMetadata
  endproperties

  methods

    function this = TF_SessionRunArgs (varargin)
      this@TF_Object ("TF_SessionRunArgs", varargin);
    endfunction

    function addFeed (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} addFeed (@var{args}, @var{operation}, @var{index}, @var{value})
      ## Feed @var{value} to an operation's output.  Feeding it again replaces
      ## the value.
      ##
      ## @example
      ## args = TF_SessionRunArgs ();
      ## args.addFeed ("x", 0, [1 2]);
      ## disp (args)
      ##   @print{} TF_SessionRunArgs with 1 feed, 0 outputs, 0 targets
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_SessionRunArgs.addFeed", this.Pointer, varargin);
    endfunction

    function token = requestFetch (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{token} =} requestFetch (@var{args}, @var{operation}, @var{index})
      ## Ask for an operation's output.  Returns the token for @code{fetch}.
      ##
      ## @example
      ## args = TF_SessionRunArgs ();
      ## token = args.requestFetch ("y", 0);
      ## disp (args)
      ##   @print{} TF_SessionRunArgs with 0 feeds, 1 output, 0 targets
      ## @end example
      ## @end deftypefn
      token = __pytf__ ("TF_SessionRunArgs.requestFetch", ...
                        this.Pointer, varargin);
    endfunction

    function addTarget (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} addTarget (@var{args}, @var{operation})
      ## Run an operation for its effect.
      ##
      ## @example
      ## args = TF_SessionRunArgs ();
      ## args.addTarget ("train");
      ## disp (args)
      ##   @print{} TF_SessionRunArgs with 0 feeds, 0 outputs, 1 target
      ## @end example
      ## @end deftypefn
      __pytf__ ("TF_SessionRunArgs.addTarget", this.Pointer, varargin);
    endfunction

    function value = fetch (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{value} =} fetch (@var{args}, @var{token})
      ## @deftypefnx {} {@var{value} =} fetch (@var{args}, @var{token}, @var{type})
      ## Take a result, once for each run.  With @var{type}, it must be of that
      ## type.
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## args = TF_SessionRunArgs ();
      ## args.addFeed ("serving_default_x", 0, [1 2 3]);
      ## token = args.requestFetch ("StatefulPartitionedCall", 0);
      ## sess.run (args);
      ## args.fetch (token, "single")
      ##   @result{} ans = 3 7 13
      ## @end example
      ## @end deftypefn
      value = __pytf__ ("TF_SessionRunArgs.fetch", this.Pointer, varargin);
    endfunction

    function type = outputDataType (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{type} =} outputDataType (@var{args}, @var{token})
      ## The type of a token's result, or empty while there is none to fetch.
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## args = TF_SessionRunArgs ();
      ## args.addFeed ("serving_default_x", 0, [1 2 3]);
      ## token = args.requestFetch ("StatefulPartitionedCall", 0);
      ## sess.run (args);
      ## args.outputDataType (token)
      ##   @result{} ans = TF_FLOAT
      ## @end example
      ## @end deftypefn
      type = __pytf__ ("TF_SessionRunArgs.outputDataType", ...
                       this.Pointer, varargin);
    endfunction

    function text = profile (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{text} =} profile (@var{args})
      ## A table of the time that each operation took in the last run, slowest
      ## first.  It needs @code{RequestMetadata}.
      ##
      ## @example
      ## sess = TF_Session.fromSavedModel (pytf.sample_model ());
      ## args = TF_SessionRunArgs ();
      ## args.addFeed ("serving_default_x", 0, [1 2 3]);
      ## token = args.requestFetch ("StatefulPartitionedCall", 0);
      ## args.RequestMetadata = true;
      ## sess.run (args);
      ## strtok (args.profile (), "\n")
      ##   @result{} ans = Operation Type Runs Microseconds Share
      ## @end example
      ## @end deftypefn
      text = __pytf__ ("TF_SessionRunArgs.profile", this.Pointer, varargin);
    endfunction

    function value = get.Metadata (this)
      value = __pytf__ ("TF_SessionRunArgs.Metadata", this.Pointer, {});
    endfunction

    function value = get.RunOptions (this)
      value = __pytf__ ("TF_SessionRunArgs.RunOptions", this.Pointer, {});
    endfunction

    function value = get.RequestMetadata (this)
      value = __pytf__ ("TF_SessionRunArgs.RequestMetadata", this.Pointer, {});
    endfunction

    function set.RunOptions (this, value)
      __pytf__ ("TF_SessionRunArgs.RunOptions", this.Pointer, {value});
    endfunction

    function set.RequestMetadata (this, value)
      __pytf__ ("TF_SessionRunArgs.RequestMetadata", this.Pointer, {value});
    endfunction

  endmethods

endclassdef

%!error <no result yet>
%! args = TF_SessionRunArgs ();
%! args.fetch (args.requestFetch ("y", 0));
