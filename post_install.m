## SPDX-License-Identifier: Apache-2.0

## "pkg install" keeps only inst/, so the Python core is copied beside the shims.

function post_install (description)

  core = fullfile (description.dir, "core");
  mkdir (core);
  for name = {"pytf", "pyproject.toml", "DESCRIPTION"}
    copyfile (name{1}, core);
  endfor

endfunction
