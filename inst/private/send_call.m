## SPDX-License-Identifier: Apache-2.0

## Send a call's FRAME in a private file: in RAM, or ON_DISK if the core has
## found RAM full.

function send_call (link, frame, serial, on_disk)

  [name, handle, outputs, current_folder] = frame{1:4};
  kind = link.Request.(merge (on_disk, "CALL_FROM_DISK", "CALL_FROM_RAM"));
  folder = merge (on_disk, link.disk, link.ram);
  suffix = "";
  try
    ## Only the owner can read what mkstemp makes, and appending keeps that.
    [fid, file] = mkstemp (sprintf ("%s/request-%d.XXXXXX", folder, serial));
    fclose (fid);
    suffix = file(end-5:end);
    save ("-binary", "-append", file, "frame");
  catch
    ## The core finds the file missing or short, and says what to do.
  end_try_catch
  head = typecast ([serial, kind, handle, outputs, numel(suffix)], "char");
  fputs (link.out, [head, name, "\0", current_folder, "\0", suffix]);

endfunction
