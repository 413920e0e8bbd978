## SPDX-License-Identifier: Apache-2.0

## End a link whose core has died, and raise an error with the cause.

function report_death (link, name, is_out_of_step)

  cause = "";
  log = log_tail ([link.disk, "/log"]);
  if (is_out_of_step)
    cause = " (the link was out of step)";
  elseif (link.child)
    cause = transport (link).end_core (link);
  endif
  __pytf__ ("stop", "command", true);
  error ("pytf:unavailable", ["%s: the core died%s; its objects are gone, ", ...
         "and the next load starts a new one%s"], name, cause, log);

endfunction

function text = log_tail (file)

  text = "";
  fid = fopen (file, "r");
  if (fid >= 0)
    fseek (fid, -20000, "eof");
    text = char (fread (fid, [1, Inf], "*uint8"));
    fclose (fid);
  endif
  ## The cause comes before any stack trace.
  trace = [strfind(text, "*** Check failure stack"), ...
           strfind(text, "\nThread 0x"), strfind(text, "\nStack (most")];
  text = text(1:min ([trace - 1, end]));
  if (! isempty (text))
    text = [". Its log ends:\n", text(max (1, end - 800):end)];
  endif

endfunction
