## SPDX-License-Identifier: Apache-2.0

## The folder of the shims: inst/ in a checkout, or where pkg installed them.

function folder = package_folder ()
  folder = fileparts (fileparts (mfilename ("fullpath")));
endfunction
