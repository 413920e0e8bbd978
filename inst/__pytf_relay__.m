## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {[@dots{}] =} __pytf_relay__ (@var{name}, @var{count}, @dots{})
## Make one of oct2py's calls, with objects and arrays on pytf's own link.
## Internal to pytf; pytf/link/hosting.py is the other end.
##
## @var{count} of the values in the arguments are numbered slots.
## @end deftypefn

function varargout = __pytf_relay__ (name, count, varargin)

  if (count)
    varargin = filled (varargin, __pytf__ ("host.take", 1, {}));
  endif

  varargout = cell (1, nargout);
  has_values = (nargout > 0);
  try
    if (has_values)
      [varargout{:}] = feval (name, varargin{:});
    else
      feval (name, varargin{:});
    endif
  catch problem
    ## oct2py may ask for a value from a script, or a call that gives none.
    if (strfind (problem.message, "invalid call to script"))
      if (! isempty (varargin))
        assignin ("base", "argv", varargin);
      endif
      evalin ("base", name);
    elseif (! (strcmp (problem.message, ...
                       "element number 1 undefined in return list")
               && strcmp (problem.stack(1).name, mfilename ())))
      rethrow (problem);
    endif
    has_values = false;
  end_try_catch

  if (! has_values)
    varargout{1} = evalin ("base", "ans;", "{'__no_value__'};");
  endif
  [varargout, taken] = emptied (varargout, {});
  if (! isempty (taken))
    __pytf__ ("host.put", 1, taken);
  endif
  if (! nargout)
    assignin ("base", "ans", varargout{1});
    varargout = {};
  endif

endfunction

## VALUE with the item of GIVEN in each slot.
function value = filled (value, given)

  if (iscell (value))
    for k = find (! cellfun ("isreal", value)(:).')
      value{k} = filled (value{k}, given);
    endfor
  elseif (isfield (value, "pytf_slot__"))
    value = given{value.pytf_slot__};
  elseif (isstruct (value))
    value = cell2struct (filled (struct2cell (value), given), ...
                         fieldnames (value), 1);
  endif

endfunction

## VALUE with a slot for each part that oct2py would change, and those parts.
function [value, taken] = emptied (value, taken)

  if (iscell (value))
    for k = 1:numel (value)
      [value{k}, taken] = emptied (value{k}, taken);
    endfor
  elseif (isstruct (value))
    [items, taken] = emptied (struct2cell (value), taken);
    value = cell2struct (items, fieldnames (value), 1);
  elseif (needs_link (value))
    taken{end+1} = value;
    value = struct ("pytf_slot__", numel (taken));
  endif

endfunction

function answer = needs_link (value)

  if (ischar (value))
    answer = isrow (value) && any (value == 0 | value > 127);
  elseif (isa (value, "double"))
    answer = ! (issparse (value) || isscalar (value) || size_equal (value, []));
  elseif (isnumeric (value) || islogical (value))
    answer = ! issparse (value);
  else
    answer = isa (value, "TF_Object");
  endif

endfunction
