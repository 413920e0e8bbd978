## SPDX-License-Identifier: Apache-2.0

## Send a call.  BODY is its saved arguments, or empty if they are large.  Large
## ones go in a private file: in RAM, or ON_DISK if the core has found RAM full.
## The next call may be sent as a repeat if its arguments have REPEAT_SIZE bytes.

function repeat_size = send_call (link, call, serial, args, body, on_disk)

  repeat_size = numel (body);
  ## Shortcut: small arguments go in the frame.  "save" has added headers.
  if (repeat_size && repeat_size < link.most_inline + 3000)
    kind = link.Request.CALL;
  else
    repeat_size = -1;
    kind = link.Request.(merge (on_disk, "CALL_FROM_DISK", "CALL_FROM_RAM"));
    folder = merge (on_disk, link.disk, link.ram);
    body = "";
    try
      ## Only the owner can read what mkstemp makes, and appending keeps that.
      [fid, file] = mkstemp (sprintf ("%s/request-%d.XXXXXX", folder, serial));
      fclose (fid);
      body = file(end-5:end);
      save ("-binary", "-append", file, "args");
    catch
      ## The core finds the file missing or short, and says what to do.
    end_try_catch
  endif
  head = [serial, kind, call.handle, call.outputs, numel(body)];
  fputs (link.out, [typecast(head, "char"), call.name, "\0", pwd, "\0", body]);

endfunction
