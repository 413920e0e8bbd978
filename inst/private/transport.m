## SPDX-License-Identifier: Apache-2.0

## How to reach a core and other programs, as a struct of functions: for LINK,
## or for a new one.  pytf/base/system/channel.py is the other end.
##
## run (words)               Run a program.  Return its output, or print it.
## start (python, settings)  Start a core.  SETTINGS are "NAME=value".
## listen (link)             What it prints next, and whether it has ended.
## connect (link)            Make a link ready, once its greeting is read.
## why_gone (link)           Why its core cannot be used any more, or "".
## reopen (link)             Open its files, if "fclose" has closed them.
## send_unopened (link, frame)  Send a frame without those files, if possible.
## end_core (link)           End it and its converters.  Returns how it had died.

function way = transport (link)

  if (nargin)
    is_piped = link.is_piped;
  else
    is_piped = ispc () || strcmp (getenv ("PYTF_TRANSPORT"), "pipes");
  endif
  if (is_piped)
    way = pipe_transport ();
  else
    way = fifo_transport ();
  endif

endfunction
