## SPDX-License-Identifier: Apache-2.0

## Send a call, with its arguments in the frame if they are small, and else in
## a private file: in RAM, or ON_DISK if the core has found RAM full.

function send_call (link, name, serial, handle, args, on_disk)

  kind = 1;
  body = "";
  if (sizeof (args) < 6000)
    body = save ("-binary", "-", "args");
  endif
  if (isempty (body) || numel (body) > 12000)
    kind = 2 + on_disk;
    body = "";
    mask = umask (77);
    unwind_protect
      try
        ## Appending writes in place, not through a second file.
        save ("-binary", "-append", ...
              sprintf ("%s/request-%d", link.spools{kind-1}, serial), "args");
      catch
        ## The core finds the file missing or short, and says what to do.
      end_try_catch
    unwind_protect_cleanup
      umask (mask);
    end_unwind_protect
  endif
  fputs (link.out, [typecast([serial, kind, handle, numel(body)], "char"), ...
                    name, "\0", pwd, "\0", body]);

endfunction
