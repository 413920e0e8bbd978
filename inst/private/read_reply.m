## SPDX-License-Identifier: Apache-2.0

## Read on from the frame that starts with HEAD, to the end of the reply.  Each
## heartbeat gives Octave the chance to act on Ctrl-C.

function [value, problem] = read_reply (link, name, serial, handle, args, head)

  value = problem = [];
  while (true)
    if (numel (head) < 10 || head(1) != serial)
      report_death (link, name, numel (head) == 10);
    endif
    switch (head(2))
      case 14
        value = load ("-binary", link.shared_file).value;
        break;
      case 12
        ## A heartbeat.
      case 13
        return;
      case 15
        file = payload (link, head);
        value = load ("-binary", file).value;
        unlink (file);
        break;
      case 16
        text = payload (link, head);
        split = find (text == "\n", 1);
        problem = struct ("identifier", text(1:split-1), ...
                          "message", text(split+1:end));
        return;
      case 17
        fputs (stderr, payload (link, head));
      case 18
        args = plain_value (args, name, true, 0);
        send_call (link, name, serial, handle, args, "");
      case 19
        send_call (link, name, serial, handle, args, "", true);
      otherwise
        value = fread (link.in, head(3:4), link.classes{mod(head(2), 20)});
        if (head(2) > 20)
          value = reshape (value, head(5:10));
        endif
        return;
    endswitch
    head = fread (link.in, 10, "double");
  endwhile

  if (head(5))
    value = with_objects (value, name);
  endif

endfunction

function text = payload (link, head)
  text = char (fread (link.in, [1, head(4)], "*uint8"));
endfunction
