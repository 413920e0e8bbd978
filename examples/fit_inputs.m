## Find the parameters of a measured curve, with a network as the forward model.

1;

function [cost, slope] = misfit (model, measured, parameters)
  global calls;
  residual = model.predict (parameters) - measured;
  cost = sumsq (residual);
  calls += nargout;
  if (nargout > 1)
    slope = model.gradient (parameters, "Weights", 2 * residual);
  endif
endfunction

global calls;
model = TFModel (example_model ("oscillator"));
randn ("state", 1);
measured = model.predict ([0.7 0.4 0.6 0.3]) + 0.02 * randn (1, 40);

for exact = {"off", "on"}
  calls = 0;
  found = fminunc (@(p) misfit (model, measured, p), [0.5 0.5 0.5 0.5], ...
                   optimset ("GradObj", exact{1}));
  printf ("exact gradients %-3s: %s in %d model calls\n", exact{1}, ...
          mat2str (found, 2), calls);
endfor

if (! isempty (available_graphics_toolkits ()))
  t = linspace (0, 1, 40);
  plot (t, measured, "o;measured;", t, model.predict (found), "-;fitted;");
  xlabel ("time");
  print ("-dpng", "-S640,360", "fit_inputs.png");
endif
