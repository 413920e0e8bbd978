## SPDX-License-Identifier: Apache-2.0

## Send a request that has no reply, if there is still a core to hear it.

function send_command (link, kind, serial, handle)

  if (isempty (link) || link.owner != getpid ())
    return;
  endif
  way = transport (link);
  if (! isempty (way.why_gone (link)))
    return;
  endif
  frame = typecast (uint64 ([serial, link.Request.(kind), handle, 0]), "char");
  if (strcmp (fopen (link.out), link.out_name))
    fputs (link.out, frame);
  else
    way.send_unopened (link, frame);
  endif

endfunction
