## Track a pendulum's angle and speed from noisy angles alone: an extended
## Kalman filter around a network that has learned the pendulum's motion.

model = TFModel (example_model ("pendulum"));
dt = 0.02;
t = (0:dt:10)';
[~, truth] = ode45 (@(t, s) [s(2); -sin(s(1)) - 0.2 * s(2)], t, [2; 0]);
randn ("state", 1);
noise = 0.3;
measured = truth(:,1) + noise * randn (size (t));

state = [measured(1), 0];
P = eye (2);
estimates = state;
for k = 2:numel (t)
  [J, rate] = model.jacobian (state);
  F = eye (2) + dt * squeeze (J);
  state += dt * rate;
  P = F * P * F' + 1e-5 * eye (2);
  gain = P(:,1) / (P(1,1) + noise^2);
  state += gain' * (measured(k) - state(1));
  P -= gain * P(1,:);
  estimates(k,:) = state;
endfor

printf ("error of the angle: %.3f measured, %.3f filtered\n", ...
        sqrt (meansq ([measured, estimates(:,1)] - truth(:,1))));

if (! isempty (available_graphics_toolkits ()))
  plot (t, measured, ".;measured angle;", "color", [0.7 0.7 0.7], ...
        t, estimates(:,1), "-;estimated angle;", ...
        t, estimates(:,2), "-;estimated speed;", t, truth, "k:");
  ylim ([-2.5 5]);
  xlabel ("time");
  print ("-dpng", "-S640,360", "kalman.png");
endif
