## SPDX-License-Identifier: Apache-2.0

## Send a request that has no reply, if there is still a core to hear it.

function send_command (link, command, number)

  if (isempty (link) || link.owner != getpid () || ! core_is_running (link))
    return;
  endif
  switch (command)
    case "release"
      head = [0, 4, number, 0];
    case "cancel"
      head = [number, 5, 0, 0];
    case "sync"
      head = [number, 6, 0, 0];
  endswitch
  frame = typecast (uint64 (head), "char");
  if (is_link_file (link.out, link.out_name))
    fputs (link.out, frame);
  else
    out = open_fifo (link.out_name, "r+");
    fputs (out, frame);
    fclose (out);
  endif

endfunction
