## SPDX-License-Identifier: Apache-2.0

## Send a request that has no reply, if there is still a core to hear it.

function send_command (link, kind, serial, handle)

  os = operating_system ();
  if (isempty (link) || link.owner != getpid ()
      || ! os.is_running (link.child, link.pid))
    return;
  endif
  frame = typecast (uint64 ([serial, link.Request.(kind), handle, 0, 0]), "char");
  if (strcmp (fopen (link.out), link.out_name))
    fputs (link.out, frame);
  else
    out = os.open_requests (link);
    fputs (out, frame);
    fclose (out);
  endif

endfunction
