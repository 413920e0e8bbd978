## SPDX-License-Identifier: Apache-2.0

## Why the version of the program PYTHON rules it out, or "" if it does not.

function reason = python_mismatch (python)

  [oldest, newest] = deal ("3.11", "3.14");
  ## Python 2 answers --version on standard error, which popen2 does not give.
  said = transport ().run ({python, "-c", ...
                            "import sys; print('Python ' + sys.version)"});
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
