## SPDX-License-Identifier: Apache-2.0

classdef TF_Callable < TF_Object
  ## -*- texinfo -*-
  ## @deftypefn {} {@var{callable} =} makeCallable (@var{sess}, @var{name}, @var{value}, @dots{})
  ## A run with fixed feeds, fetches and targets, from
  ## @code{TF_Session.makeCallable}.  It is the fastest way to run a graph.
  ##
  ## Its method is:
  ##
  ## @multitable @columnfractions 0.11 0.86
  ## @item call @tab Run with one value for each feed.
  ## @end multitable
  ##
  ## @example
  ## graph = TF_Graph ();
  ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
  ## sess = TF_Session (graph);
  ## f = sess.makeCallable ("Feed", x, "Fetch", graph.op ("Neg", @{x@}));
  ## f.call (2)
  ##   @result{} ans = -2
  ## @end example
  ## @end deftypefn

  methods

    function this = TF_Callable (varargin)
      this@TF_Object ("TF_Callable", varargin);
    endfunction

    function varargout = call (this, varargin)
      ## -*- texinfo -*-
      ## @deftypefn  {} {@var{y} =} call (@var{callable}, @var{v1}, @dots{})
      ## @deftypefnx {} {[@var{y1}, @var{y2}, @dots{}] =} call (@dots{})
      ## Run with one value for each feed.  Returns an array for one fetch, else
      ## a cell.
      ##
      ## @example
      ## graph = TF_Graph ();
      ## x = graph.op ("Placeholder", @{@}, "dtype", "double");
      ## sess = TF_Session (graph);
      ## f = sess.makeCallable ("Feed", x, "Fetch", graph.op ("Neg", @{x@}));
      ## f.call ([1 2])
      ##   @result{} ans = -1 -2
      ## @end example
      ## @end deftypefn
      [varargout{1:nargout}] = __pytf__ ("TF_Callable.call", this.Pointer, ...
                                         varargin);
    endfunction

  endmethods

endclassdef

%!error <add that to Feed>
%! sess = TF_Session.fromSavedModel (pytf.sample_model ());
%! sess.makeCallable ("Fetch", "StatefulPartitionedCall");
