## SPDX-License-Identifier: Apache-2.0

## Drop whatever an interrupted call left unread.

function skip_to_sync (link, serial)

  send_command (link, "SYNC", serial, 0);
  marker = sprintf ("pytf sync %d", serial);
  do
    line = fgetl (link.in);
  until (! ischar (line) || strcmp (line, marker))
  fread (link.in, link.HEAD_LENGTH, "double");

endfunction
