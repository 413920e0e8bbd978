## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {[@dots{}] =} __pytf_relay__ (@var{call}, @dots{})
## Make one of oct2py's calls, with objects and arrays on pytf's own link.
## Internal to pytf; pytf/remote/octave/hosting.py is the other end.
##
## The fields of @var{call} are the function's @code{name}; the @code{count} of
## numbered slots in the arguments; whether the result @code{goes_to_python};
## and whether it @code{keeps_types} even if the call makes no use of pytf.
## @end deftypefn

## The user's function is looked up from this file.  So that nothing of ours is
## found in its place, the folder has no private/, and all names are reserved.

function varargout = __pytf_relay__ (call, varargin)

  calls_before = __pytf__ ("calls made", "command", []);
  if (call.count)
    varargin = __pytf_filled__ (varargin, __pytf__ ("host.take", "function", {}));
  endif

  try
    [varargout, has_values] = __pytf_call__ (call.name, nargout, varargin);
  catch problem
    ## The user's traceback should not show this file.
    is_ours = strncmp ({problem.stack.name}, "__pytf_relay__", 14);
    rethrow (struct ("message", problem.message, ...
                     "identifier", problem.identifier, ...
                     "stack", problem.stack(! is_ours)));
  end_try_catch
  if (! has_values)
    varargout{1} = evalin ("base", "ans;", "{'__no_value__'};");
  endif
  if (call.goes_to_python)
    keeps_types = (call.keeps_types
                   || __pytf__ ("calls made", "command", []) != calls_before);
    [varargout, taken] = __pytf_emptied__ (varargout, {}, keeps_types);
    if (! isempty (taken))
      __pytf__ ("host.put", "function", taken);
    endif
  endif
  if (! nargout)
    assignin ("base", "ans", varargout{1});
    varargout = {};
  endif

endfunction

## oct2py may ask for a value from a script, or from a call that gives none.
function [values, has_values] = __pytf_call__ (name, count, args)

  values = cell (1, count);
  has_values = (count > 0);
  try
    [values{:}] = __pytf_feval__ (name, args{:});
  catch problem
    if (strfind (problem.message, "invalid call to script"))
      __pytf_script__ (name, args);
    elseif (! (strcmp (problem.message, ...
                       "element number 1 undefined in return list")
               && strncmp (problem.stack(1).name, "__pytf_relay__", 14)))
      rethrow (problem);
    endif
    has_values = false;
  end_try_catch

endfunction

## It has no named variables that "exist" or "eval" could take for the user's.
function varargout = __pytf_feval__ (varargin)

  if (nargout)
    [varargout{1:nargout}] = feval (varargin{:});
  elseif (nargin > 1)
    feval (varargin{:});
  else
    ## oct2py shows the result of such a call.
    feval (varargin{:})
  endif

endfunction

function __pytf_script__ (name, args)

  if (isempty (args))
    evalin ("base", name);
    return;
  endif
  assignin ("base", "argv", args);
  unwind_protect
    evalin ("base", name);
  unwind_protect_cleanup
    evalin ("base", "clear argv");
  end_unwind_protect

endfunction

## VALUE with the item of GIVEN in each slot.
function value = __pytf_filled__ (value, given)

  if (iscell (value))
    for k = find (! cellfun ("isreal", value)(:).')
      value{k} = __pytf_filled__ (value{k}, given);
    endfor
  elseif (isfield (value, "pytf_slot__"))
    value = given{value.pytf_slot__};
  elseif (isstruct (value) && numfields (value))
    value = cell2struct (__pytf_filled__ (struct2cell (value), given), ...
                         fieldnames (value), 1);
  endif

endfunction

## VALUE with a slot for each part that must not go through oct2py, and those
## parts: objects, and with KEEPS_TYPES all that oct2py would change.
function [value, taken] = __pytf_emptied__ (value, taken, keeps_types)

  if (iscell (value))
    for k = find (keeps_types | ! cellfun ("isreal", value)(:).')
      [value{k}, taken] = __pytf_emptied__ (value{k}, taken, keeps_types);
    endfor
  elseif (isstruct (value))
    count = numel (taken);
    [items, taken] = __pytf_emptied__ (struct2cell (value), taken, keeps_types);
    if (numel (taken) > count)
      value = cell2struct (items, fieldnames (value), 1);
    endif
  elseif (isa (value, "TF_Object")
          || (keeps_types && __pytf_would_change__ (value)))
    taken{end+1} = value;
    value = struct ("pytf_slot__", numel (taken));
  endif

endfunction

function answer = __pytf_would_change__ (value)

  if (ischar (value))
    answer = isrow (value) && any (value == 0 | value > 127);
  elseif (isa (value, "double"))
    answer = ! (issparse (value) || isscalar (value) || size_equal (value, []));
  else
    answer = (isnumeric (value) || islogical (value)) && ! issparse (value);
  endif

endfunction
