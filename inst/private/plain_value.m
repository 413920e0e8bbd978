## SPDX-License-Identifier: Apache-2.0

## VALUE in a form that "save" can write, with a handle in place of each object.
## With EXPAND, ranges and diagonal and permutation matrices are made full.

function value = plain_value (value, name, expand, depth)

  if (depth > 32)
    error ("pytf:invalidArgument", ...
           "%s: cells and structs may nest at most 32 deep", name);
  elseif (iscell (value))
    if (expand)
      pending = ! cellfun ("isclass", value, "char");
    else
      pending = ! cellfun ("isreal", value);
    endif
    for k = find (pending(:).')
      item = value{k};
      if (isa (item, "TF_Object"))
        value{k} = struct ("pytf_handle__", item.Pointer);
      else
        if (isstruct (item))
          item = struct2cell (item);
        endif
        ## Most hold only arrays and strings, so need no call of their own.
        if (expand || ! (iscell (item) && all (cellfun ("isreal", item)(:))))
          value{k} = plain_value (value{k}, name, expand, depth + 1);
        endif
      endif
    endfor
  elseif (isstruct (value))
    items = plain_value (struct2cell (value), name, expand, depth + 1);
    value = cell2struct (items, fieldnames (value), 1);
  elseif (! (isnumeric (value) || islogical (value) || ischar (value)))
    error ("pytf:invalidArgument", ["%s: cannot pass a value of class %s; ", ...
           "use arrays, strings, cells, structs or pytf's objects"], name, ...
           class (value));
  elseif (expand && ! issparse (value))
    value = full (value);
  endif

endfunction
