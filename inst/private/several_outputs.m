## SPDX-License-Identifier: Apache-2.0

## Call a method for COUNT outputs: the FIRST, and a cell of the REST.

function [first, rest] = several_outputs (name, handle, args, count)
  values = __pytf__ (sprintf ("%s %d", name, count), handle, args);
  first = values{1};
  rest = values(2:end);
endfunction
