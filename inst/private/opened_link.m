## SPDX-License-Identifier: Apache-2.0

## The link with both of its FIFOs open.  They can be opened again after
## "fclose all", so that costs the user no model.

function [link, was_open] = opened_link (link)

  was_open = true;
  ## Open for reading too, the request FIFO raises no SIGPIPE if the core dies.
  if (! is_link_file (link.out, link.out_name))
    link.out = open_fifo (link.out_name, "r+");
    was_open = false;
  endif
  if (! is_link_file (link.in, link.in_name))
    ## With a writer of our own for a moment, the open cannot block.
    writer = open_fifo (link.in_name, "r+");
    link.in = open_fifo (link.in_name, "r");
    fclose (writer);
    was_open = false;
  endif

endfunction
