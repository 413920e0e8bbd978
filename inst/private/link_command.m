## SPDX-License-Identifier: Apache-2.0

## Carry out one of the gateway's own commands.  None of them starts a core.

function [link, result] = link_command (link, command, argument, serial)

  result = [];
  switch (command)
    case "release"
      send_command (link, "RELEASE", 0, argument);
    case "stop"
      stop_link (link);
      ## Keep a hosted link for reuse, unless ARGUMENT is true: its core died.
      if (! isempty (link) && (link.child || argument))
        link = [];
      endif
    case "host"
      stop_link (link);
      link = link_from_greeting (argument);
    case "calls made"
      result = serial;
    case "is hosted"
      result = ! isempty (link) && link.child == 0 && link.owner == getpid ();
  endswitch

endfunction
