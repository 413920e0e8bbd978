## SPDX-License-Identifier: Apache-2.0

classdef TF_Object < handle
  ## -*- texinfo -*-
  ## @deftp {Class} TF_Object
  ## What pytf's classes share: each object is a handle on one in the core.
  ##
  ## @code{Pointer} is an opaque non-zero @code{uint64}, and 0 once the object
  ## has been released.  @code{delete (@var{obj})} releases it at once;
  ## otherwise that happens when its last variable is cleared.
  ##
  ## Its methods are:
  ##
  ## @multitable @columnfractions 0.14 0.83
  ## @item delete @tab Release the object.
  ## @item disp @tab Print a summary.
  ## @end multitable
  ##
  ## @example
  ## graph = TF_Graph ();
  ## delete (graph);
  ## graph.Pointer
  ##   @result{} ans = 0
  ## @end example
  ## @end deftp

  properties (SetAccess = private)
    Pointer = uint64 (0);
  endproperties

  methods

    function this = TF_Object (name, args)
      if (! (numel (args) == 1 && isfield (args{1}, "pytf_handle__")))
        args = {__pytf__(name, "function", args)};
      endif
      this.Pointer = args{1}.pytf_handle__;
    endfunction

    function delete (this)
      ## -*- texinfo -*-
      ## @deftypefn {} {} delete (@var{obj})
      ## Release the object.  Doing so twice is harmless.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## delete (graph);
      ## disp (graph)
      ##   @print{} TF_Graph (released)
      ## @end example
      ## @end deftypefn
      if (numel (this) != 1)
        arrayfun (@(k) delete (this(k)), 1:numel (this));
        return;
      endif
      handle = this.Pointer;
      if (handle)
        this.Pointer = uint64 (0);
        [message, identifier] = lasterr ();
        try
          __pytf__ ("release", "command", handle);
        catch
          ## The package has been unloaded, and its core with it.
          lasterr (message, identifier);
        end_try_catch
      endif
    endfunction

    function disp (this)
      ## -*- texinfo -*-
      ## @deftypefn {} {} disp (@var{obj})
      ## Print a summary of the object.
      ##
      ## @example
      ## disp (TF_Graph ())
      ##   @print{} TF_Graph with 0 operations
      ## @end example
      ## @end deftypefn
      if (numel (this) != 1)
        printf ("  %s array of %s\n", sprintf ("%dx", size (this))(1:end-1), ...
                class (this));
        return;
      endif
      [message, identifier] = lasterr ();
      try
        summary = __pytf__ ([class(this), ".disp"], this.Pointer, {});
      catch
        summary = [class(this), " (released)"];
        lasterr (message, identifier);
      end_try_catch
      printf ("  %s\n", strrep (summary, "\n", "\n  "));
    endfunction

  endmethods

endclassdef
