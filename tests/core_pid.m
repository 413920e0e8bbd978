## The process of this Octave's core, found without the seconds that pytf.doctor takes.

function pid = core_pid ()
  __tf_test_model__ ();
  [~, found] = system (sprintf ("pgrep -P %d -f 'pytf[.]remote.*core_process'", getpid ()));
  pid = str2double (found);
endfunction
