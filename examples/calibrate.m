## Shift the model in SESS so that it reads zero for the sample BLANK.

function calibrate (sess, blank)
  reading = sess.run ("serving_default_x", blank, "StatefulPartitionedCall");
  sess.setVariable ("offset", sess.getVariable ("offset") - reading);
endfunction
