## SPDX-License-Identifier: Apache-2.0

## Drop whatever an interrupted call left unread.

function skip_to_sync (link, serial)

  send_command (link, "sync", serial);
  marker = sprintf ("pytf sync %d", serial);
  do
    line = fgetl (link.in);
  until (! ischar (line) || strcmp (line, marker))
  fread (link.in, 10, "double");

endfunction
