## SPDX-License-Identifier: Apache-2.0

## VALUE with an object in place of each handle.  The constructor called NAME
## gets its own handle as it is.

function value = with_objects (value, name)

  if (iscell (value))
    for k = find (! cellfun ("isreal", value)(:).')
      value{k} = with_objects (value{k}, "");
    endfor
  elseif (isfield (value, "pytf_handle__"))
    if (! strcmp (value.class, name))
      value = feval (value.class, value);
    endif
  elseif (isstruct (value))
    value = cell2struct (with_objects (struct2cell (value), ""), ...
                         fieldnames (value), 1);
  endif

endfunction
