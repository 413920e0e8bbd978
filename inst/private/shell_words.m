## SPDX-License-Identifier: Apache-2.0

## A command line in which the shell takes each of WORDS as plain text.

function line = shell_words (words)
  line = sprintf ("'%s' ", strrep (words, "'", "'\\''"){:});
endfunction
