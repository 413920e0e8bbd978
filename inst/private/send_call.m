## SPDX-License-Identifier: Apache-2.0

## Send a call, with its arguments in the frame if they are small, and else in
## a private file: in RAM, or ON_DISK if the core has found RAM full.  BODY is
## the saved arguments, or empty to use a file.  The next call may leave out all
## but its arguments if they have the size REPEAT_SIZE.

function repeat_size = send_call (link, name, serial, handle, args, body, ...
                                  on_disk = false)

  count = numel (body);
  if (count && count < link.most_inline + 3000)
    kind = 1;
    repeat_size = count;
  else
    repeat_size = -1;
    kind = 2 + on_disk;
    body = "";
    try
      ## Only the owner can read what mkstemp makes, and appending keeps that.
      [fid, file] = mkstemp (sprintf ("%s/request-%d.XXXXXX", ...
                                      link.spools{kind-1}, serial));
      fclose (fid);
      body = file(end-5:end);
      save ("-binary", "-append", file, "args");
    catch
      ## The core finds the file missing or short, and says what to do.
    end_try_catch
  endif
  fputs (link.out, [typecast([serial, kind, handle, numel(body)], "char"), ...
                    name, "\0", pwd, "\0", body]);

endfunction
