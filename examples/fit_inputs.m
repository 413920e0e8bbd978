## Find the parameters of a measured curve, with a network as the forward model.

1;

function [cost, slope] = misfit (model, measured, parameters)
  global calls;
  residual = double (model.predict (parameters)) - measured;
  cost = sumsq (residual);
  calls += nargout;
  if (nargout > 1)
    slope = model.gradient (parameters, "Weights", 2 * residual);
  endif
endfunction

global calls;
t = linspace (0, 1, 40);
randn ("state", 1);
## These are the parameters 0.7, 0.4, 0.6 and 0.3.
measured = 1.2 * exp (-1.2 * t) .* cos (8.4 * t) + 0.3 + 0.02 * randn (1, 40);

## In single precision, finite differences vanish, and fminunc stops too early.
for way = {"single", "double", "double"; "off", "off", "on"}
  model = TFModel (example_model ("oscillator"), "Precision", way{1});
  calls = 0;
  found = fminunc (@(p) misfit (model, measured, p), [0.5 0.5 0.5 0.5], ...
                   optimset ("GradObj", way{2}));
  printf ("%s, exact gradients %-3s: %s in %d model calls\n", way{:}, ...
          mat2str (found, 2), calls);
endfor

if (! isempty (available_graphics_toolkits ()))
  plot (t, measured, "o;measured;", t, model.predict (found), "-;fitted;");
  xlabel ("time");
  print ("-dpng", "-S640,360", "fit_inputs.png");
endif
