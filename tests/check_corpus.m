## Run the JOBS that test_corpus.py wrote on the model at PATH.

function check_corpus (path, jobs)

  for job = [jobs{:}]
    if (strcmp (job.route, "run"))
      sess = TF_Session.fromSavedModel (path, job.steps{1}.tags);
    endif
    for step = [job.steps{:}]
      inputs = cellfun (@decoded, step.inputs, "UniformOutput", false);
      expected = cellfun (@decoded, step.outputs, "UniformOutput", false);
      if (strcmp (job.route, "run"))
        results = sess.run (column (step.inputs, "tensor"), inputs, ...
                            column (step.outputs, "tensor"), ...
                            "Targets", step.targets);
        if (isscalar (expected))
          results = {results};
        endif
      else
        model = TFModel (path, "Tags", step.tags, "Signature", step.signature);
        by_key = model.predict (cell2struct (inputs(:), ...
                                             column (step.inputs, "key")(:), 1));
        results = cellfun (@(key) by_key.(key), column (step.outputs, "key"), ...
                           "UniformOutput", false);
      endif
      cellfun (@check, results(:), expected(:));
    endfor
  endfor
  printf ("%d jobs\n", numel (jobs));

endfunction

function values = column (tensors, field)
  values = cellfun (@(tensor) tensor.(field), tensors, "UniformOutput", false);
endfunction

function value = decoded (tensor)

  value = tensor.value;
  if (iscell (value))
    value = cellfun (@char, value, "UniformOutput", false);
    value(cellfun ("isempty", value)) = {""};
    if (tensor.rank == 0)
      value = value{1};
    endif
  endif

endfunction

function check (actual, expected)

  assert ({class(actual), size(actual)}, {class(expected), size(expected)});
  if (isfloat (expected))
    assert (actual, expected, 1e-4 + 1e-3 * abs (expected));
  else
    assert (actual, expected);
  endif

endfunction
