## The process of this Octave's core, found without the seconds that pytf.doctor takes.

function pid = core_pid ()
  pytf.sample_model ();
  [~, found] = system (sprintf ("pgrep -P %d -f 'pytf[.]remote.*core_process'", getpid ()));
  pid = str2double (found);
endfunction
