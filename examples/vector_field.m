## Integrate a pendulum whose equations a network has learned.

model = TFModel (example_model ("pendulum"));
times = linspace (0, 25, 400);
[~, learned] = ode45 (@(t, state) model.predict (state')', times, [2.5; 0]);
[~, exact] = ode45 (@(t, s) [s(2); -sin(s(1)) - 0.2 * s(2)], times, [2.5; 0]);
printf ("largest error: %.3f\n", max (abs (learned - exact)(:)));

if (! isempty (available_graphics_toolkits ()))
  plot (learned(:,1), learned(:,2), "-;learned;", ...
        exact(1:4:end,1), exact(1:4:end,2), "o;exact;", "markersize", 3);
  xlabel ("angle");
  ylabel ("speed");
  print ("-dpng", "-S640,360", "vector_field.png");
endif
