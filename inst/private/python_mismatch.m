## SPDX-License-Identifier: Apache-2.0

## Why the version of the program PYTHON rules it out, or "" if it does not.

function reason = python_mismatch (python)

  [oldest, newest] = deal ("3.11", "3.14");
  said = transport ().run ({python, "--version"});
  found = regexp (said, '^Python (\d+\.\d+)', "tokens", "once", "lineanchors");
  reason = "";
  if (isempty (found))
    return;
  endif
  is_old = compare_versions (found{1}, oldest, "<");
  if (is_old || compare_versions (found{1}, newest, ">"))
    reason = sprintf (["'%s' is Python %s, which is too %s; pytf needs ", ...
                       "%s to %s"], python, found{1}, ...
                      merge (is_old, "old", "new"), oldest, newest);
  endif

endfunction
