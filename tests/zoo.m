## One of the models that zoo.py writes.

function model = zoo (name, varargin)
  model = TFModel (fullfile (getenv ("PYTF_TEST_ZOO"), name), varargin{:});
endfunction
