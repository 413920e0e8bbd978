## SPDX-License-Identifier: Apache-2.0

## Read on from the frame that starts with HEAD, to the end of the reply.

function [value, problem] = read_reply (link, call, serial, args, head)

  value = problem = [];
  Reply = link.Reply;
  while (true)
    if (numel (head) < link.HEAD_LENGTH || head(1) != serial)
      report_death (link, call.name, numel (head) == link.HEAD_LENGTH);
    endif
    switch (head(2))
      case Reply.IN_SHARED_FILE
        value = load ("-binary", link.shared_file).value;
        break;
      case Reply.HEARTBEAT
        ## It ends the read, so that Octave can act on Ctrl-C.
      case Reply.NOTHING
        return;
      case Reply.IN_FILE
        file = payload (link, head);
        value = load ("-binary", file).value;
        unlink (file);
        break;
      case Reply.ERROR
        text = payload (link, head);
        split = find (text == "\n", 1);
        problem = struct ("identifier", text(1:split-1), ...
                          "message", text(split+1:end));
        return;
      case Reply.NOTICE
        fputs (stderr, payload (link, head));
      case Reply.SEND_EXPANDED
        args = plain_value (args, call.name, true, 0);
        send_call (link, call, serial, args, "", false);
      case Reply.SEND_ON_DISK
        send_call (link, call, serial, args, "", true);
      otherwise
        value = fread (link.in, head(3:4), link.MATRIX_CLASSES{head(2)});
        return;
    endswitch
    head = fread (link.in, link.HEAD_LENGTH, "double");
  endwhile

  has_objects = head(5);
  if (has_objects)
    value = with_objects (value, call.name);
  endif

endfunction

function text = payload (link, head)
  text = char (fread (link.in, [1, head(4)], "*uint8"));
endfunction
