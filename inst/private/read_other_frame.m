## SPDX-License-Identifier: Apache-2.0

## Act on the frame that starts with HEAD, which the gateway does not read
## itself.  CALL is emptied if that frame is the reply to it.

function [value, problem, call] = read_other_frame (link, call, serial, head)

  value = problem = [];
  name = call{1};
  Reply = link.Reply;
  switch (head(2))
    case Reply.OBJECT
      value = struct ("pytf_handle__", uint64 (head(5)));
      ## A constructor gets its own handle as it is.
      if (! strcmp (kind = payload (link, head), name))
        value = feval (kind, value);
      endif
      call = [];
      return;
    case Reply.IN_SHARED_FILE
      value = load ("-binary", link.shared_file).value;
    case Reply.IN_FILE
      file = payload (link, head);
      value = load ("-binary", file).value;
      [~] = unlink (file);
    case Reply.NOTHING
    case Reply.ERROR
      text = payload (link, head);
      split = find (text == "\n", 1);
      problem = struct ("identifier", text(1:split-1), ...
                        "message", text(split+1:end));
    case Reply.HEARTBEAT
      ## It ends the read, so that Octave can act on Ctrl-C.
      return;
    case Reply.NOTICE
      fputs (stderr, payload (link, head));
      return;
    case Reply.SEND_EXPANDED
      call{5} = plain_value (call{5}, name, true, 0);
      send_call (link, call, serial, false);
      return;
    case Reply.SEND_ON_DISK
      send_call (link, call, serial, true);
      return;
  endswitch

  call = [];
  has_objects = head(5);
  if (has_objects)
    value = with_objects (value);
  endif

endfunction

function text = payload (link, head)
  text = char (fread (link.in, [1, head(4)], "*uint8"));
endfunction
