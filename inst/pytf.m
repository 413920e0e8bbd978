## SPDX-License-Identifier: Apache-2.0

classdef pytf
  ## -*- texinfo -*-
  ## @deftypefn {} {} pytf
  ## Run TensorFlow models.  Start with @code{help TFModel}.
  ##
  ## The functions are:
  ##
  ## @multitable @columnfractions 0.29 0.68
  ## @item pytf.sample_model @tab The folder of a tiny model to try things on.
  ## @item pytf.example @tab tf.Example inputs from a struct of columns.
  ## @item pytf.share @tab Offer a model to other processes.
  ## @item pytf.attach @tab Use a model that another process offers.
  ## @item pytf.unshare @tab Stop offering it.
  ## @item pytf.setup @tab Install TensorFlow in a private environment.
  ## @item pytf.doctor @tab Check the installation.
  ## @item pytf.reset @tab End the core and free its memory.
  ## @end multitable
  ##
  ## @example
  ## TFModel (pytf.sample_model ()).predict ([1 2 3])
  ##   @result{} ans = 3 7 13
  ## @end example
  ## @end deftypefn

  methods (Static)

    function examples = example (varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{examples} =} pytf.example (@var{columns})
      ## One serialized tf.Example for each row of a struct of columns, as a
      ## cellstr.
      ##
      ## Floats become float features, integer classes and logicals int64, and
      ## strings bytes.  A column is a vector; a matrix with a row for each
      ## example; a cell of rows of any lengths, where an empty row leaves the
      ## feature out; or a scalar, which every example gets.
      ##
      ## @example
      ## columns.age = int64 ([31 52]);
      ## columns.city = @{"Oslo", "Lima"@};
      ## size (pytf.example (columns))
      ##   @result{} ans = 1 2
      ## @end example
      ## @end deftypefn
      examples = __pytf__ ("pytf.example", "function", varargin);
    endfunction

    function setup (python = "")
      ## -*- texinfo -*-
      ## @deftypefn  {} {} pytf.setup ()
      ## @deftypefnx {} {} pytf.setup (@var{python})
      ## Make a private Python environment with TensorFlow and the optional
      ## parts, and use it from now on.  It takes about 3 GB in your data
      ## folder, and needs no compiler.
      ##
      ## Any Python 3 must be installed, or else uv.  If that Python is not
      ## one of 3.11 to 3.14, another is found or downloaded.  To choose it
      ## yourself, give its path as @var{python}.  Running @code{pytf.setup}
      ## again repairs the environment.
      ##
      ## @example
      ## if (! isempty (pytf.doctor ().Problems))
      ##   pytf.setup ();
      ## endif
      ## @end example
      ## @end deftypefn

      place = locate_core ();
      if (! (ischar (python) && rows (python) <= 1))
        error ("pytf:invalidArgument", "pytf.setup: PYTHON must be a path");
      elseif (isempty (place.source))
        error ("pytf:failedPrecondition", ["pytf.setup: this package belongs ", ...
               "to '%s'; install what is missing there, with pip"], place.python);
      endif

      make_environment (place, tilde_expand (python));
      place = locate_core ();
      printf ("Ready.  pytf uses %s, because %s.\n", place.python, place.reason);
    endfunction

    function varargout = doctor ()
      ## -*- texinfo -*-
      ## @deftypefn  {} {} pytf.doctor ()
      ## @deftypefnx {} {@var{report} =} pytf.doctor ()
      ## Check the installation, and print the result or return it as a struct.
      ## It runs a model, converts a Keras file, derives a gradient and tries
      ## each extra, which takes some seconds.
      ##
      ## The fields are Python, Reason (why that Python), PythonVersion,
      ## Version, Tensorflow, Extras, Devices, Pid (the core's process), Log,
      ## Cache and Octave; and Problems and Hints, each of which comes with its
      ## fix.  If the core cannot start, only Python, Reason, Pid, Problems and
      ## Octave are there.
      ##
      ## @example
      ## isempty (pytf.doctor ().Problems)
      ##   @result{} ans = 1
      ## @end example
      ## @end deftypefn

      try
        answer = __pytf__ ("pytf.doctor", "function", {});
        [report, text] = answer{:};
      catch problem
        place = locate_core ();
        report = struct ("Python", place.python, "Reason", place.reason, ...
                         "Pid", [], "Problems", {{problem.message}});
        text = ["Problem: ", problem.message];
      end_try_catch
      report.Octave = OCTAVE_VERSION ();

      if (nargout)
        varargout = {report};
      else
        printf ("Octave         %s\n%s\n", report.Octave, text);
      endif
    endfunction

    function reset ()
      ## -*- texinfo -*-
      ## @deftypefn {} {} pytf.reset ()
      ## End the core and free all its memory.  Every object is gone, and the
      ## next load starts a new core.  In an Octave that Python hosts, only
      ## Octave's hold on the objects ends.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## pytf.reset ();
      ## disp (model)
      ##   @print{} TFModel (released)
      ## @end example
      ## @end deftypefn

      if (__pytf__ ("is hosted", "command", []))
        __pytf__ ("pytf.reset", "function", {});
      else
        __pytf__ ("stop", "command", false);
      endif
    endfunction

    function address = share (varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{address} =} pytf.share (@var{obj})
      ## Offer a session or model to this user's other processes, which reach it
      ## with @code{pytf.attach}.  It stays loaded and on offer until
      ## @code{pytf.unshare}, or until Octave exits.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## address = pytf.share (model);
      ## ischar (address)
      ##   @result{} ans = 1
      ## pytf.unshare (address);
      ## @end example
      ## @end deftypefn
      address = __pytf__ ("pytf.share", "function", varargin);
    endfunction

    function obj = attach (varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{obj} =} pytf.attach (@var{address})
      ## The session or model that @code{pytf.share} offers at @var{address},
      ## with the same methods and live state.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## address = pytf.share (model);
      ## pytf.attach (address).predict ([1 2 3])
      ##   @result{} ans = 3 7 13
      ## pytf.unshare (address);
      ## @end example
      ## @end deftypefn
      obj = __pytf__ ("pytf.attach", "function", varargin);
    endfunction

    function unshare (varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {} pytf.unshare (@var{address})
      ## Stop sharing.  Each client's next call is an error.
      ##
      ## @example
      ## model = TFModel (pytf.sample_model ());
      ## address = pytf.share (model);
      ## client = pytf.attach (address);
      ## pytf.unshare (address);
      ## disp (client)
      ##   @print{} Attached object (released)
      ## @end example
      ## @end deftypefn
      __pytf__ ("pytf.unshare", "function", varargin);
    endfunction

    function dirname = sample_model (varargin)
      ## -*- texinfo -*-
      ## @deftypefn {} {@var{dirname} =} pytf.sample_model ()
      ## The folder of a tiny SavedModel, for examples and tests.
      ##
      ## It computes @code{y = x .* [2 3 4] + [1 1 1]} for single-precision rows
      ## @var{x}, and holds the two vectors in the variables @code{scale} and
      ## @code{offset}.
      ##
      ## @example
      ## TFModel (pytf.sample_model ()).predict ([1 2 3])
      ##   @result{} ans = 3 7 13
      ## @end example
      ## @end deftypefn
      dirname = __pytf__ ("pytf.sample_model", "function", varargin);
    endfunction

  endmethods

  ## This is a class of static methods, not a package folder, because Octave 7
  ## warns that +pytf/reset.m shadows a built-in function.  That version also
  ## gives the first method the class's help, so the first is the one whose help
  ## it cannot show anyway.

endclassdef
