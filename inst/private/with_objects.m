## SPDX-License-Identifier: Apache-2.0

## VALUE with an object in place of each handle.

function value = with_objects (value)

  if (iscell (value))
    for k = find (! cellfun ("isreal", value)(:).')
      value{k} = with_objects (value{k});
    endfor
  elseif (isfield (value, "pytf_handle__"))
    value = feval (value.class, value);
  elseif (isstruct (value))
    value = cell2struct (with_objects (struct2cell (value)), ...
                         fieldnames (value), 1);
  endif

endfunction
