## SPDX-License-Identifier: Apache-2.0

## Send a call's FRAME in a private file: in RAM, or ON_DISK if the core has
## found RAM full.

function send_call (link, frame, serial, on_disk)

  [name, handle, outputs, current_folder] = frame{1:4};
  kind = link.Request.(merge (on_disk, "CALL_FROM_DISK", "CALL_FROM_RAM"));
  file = sprintf ("%s/request-%d", merge (on_disk, link.disk, link.ram), serial);
  mask = umask (77);
  unwind_protect
    try
      ## Without "-append", it would write under another name first.
      save ("-binary", "-append", file, "frame");
    catch
      ## The core finds the file missing or short, and says what to do.
    end_try_catch
    ## Octave acts on Ctrl-C at the next statement, and forgets it if that is
    ## in the cleanup.  So the slow one must not be the last.
    head = typecast ([serial, kind, handle, outputs], "char");
  unwind_protect_cleanup
    umask (mask);
  end_unwind_protect
  fputs (link.out, [head, name, "\0", current_folder, "\0"]);

endfunction
