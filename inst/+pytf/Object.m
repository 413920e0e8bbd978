## SPDX-License-Identifier: Apache-2.0

classdef Object < handle
  ## -*- texinfo -*-
  ## @deftp {Class} pytf.Object
  ## What pytf's classes share: each object is a handle on one in the core.
  ##
  ## @code{Pointer} is an opaque non-zero @code{uint64}, and 0 once the object
  ## has been released.  @code{delete (@var{obj})} releases it at once;
  ## otherwise that happens when its last variable is cleared.
  ##
  ## @example
  ## @group
  ## graph = TF_Graph ();
  ## delete (graph);
  ## graph.Pointer
  ##   @result{} ans = 0
  ## @end group
  ## @end example
  ## @end deftp

  properties (SetAccess = private)
    Pointer = uint64 (0);
  endproperties

  methods

    function this = Object (name, args)
      if (! (numel (args) == 1 && isfield (args{1}, "pytf_handle__")))
        args = {__pytf__(name, 1, args)};
      endif
      this.Pointer = args{1}.pytf_handle__;
    endfunction

    function delete (this)
      handle = this.Pointer;
      if (handle)
        this.Pointer = uint64 (0);
        try
          __pytf__ ("release", 2, handle);
        catch
          ## The package has been unloaded, and its core with it.
        end_try_catch
      endif
    endfunction

    function disp (this)
      try
        summary = __pytf__ ([class(this), ".disp"], this.Pointer, {});
      catch problem
        summary = [class(this), " (released)"];
      end_try_catch
      printf ("  %s\n", strrep (summary, "\n", "\n  "));
    endfunction

  endmethods

endclassdef
