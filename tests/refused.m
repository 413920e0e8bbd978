## Assert that CALL raises a pytf error whose message matches PATTERN.

function refused (call, pattern)

  try
    call ();
  catch problem
    assert (strncmp (problem.identifier, "pytf:", 5), problem.message);
    assert (! isempty (regexp (problem.message, pattern)), problem.message);
    return;
  end_try_catch
  error ("no error from %s", func2str (call));

endfunction
