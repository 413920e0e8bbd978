## Build a network, and train it to give sin (x) with a mean squared error
## under 0.001.

randn ("state", 1);
graph = TF_Graph ();
x = graph.op ("Placeholder", {}, "dtype", "double", "shape", [-1 1]);
wanted = graph.op ("Placeholder", {}, "dtype", "double", "shape", [-1 1]);

initial = {randn(1, 16), randn(1, 16), randn(16, 1) / 4};
for k = 1:3
  weights{k} = graph.op ("VariableV2", {}, "dtype", "double", ...
                         "shape", size (initial{k}));
  momenta{k} = graph.op ("VariableV2", {}, "dtype", "double", ...
                         "shape", size (initial{k}));
endfor

hidden = graph.op ("Add", {graph.op("MatMul", {x, weights{1}}), weights{2}});
y = graph.op ("MatMul", {graph.op("Tanh", {hidden}), weights{3}});
loss = graph.op ("Mean", {graph.op("SquaredDifference", {y, wanted}), [0 1]});

slopes = graph.addGradients (loss, weights);
sess = TF_Session (graph);
for k = 1:3
  steps{k} = graph.op ("ApplyMomentum", ...
                       {weights{k}, momenta{k}, 0.02, slopes{k}, 0.9});
  sess.setVariable (weights{k}, initial{k});
  sess.setVariable (momenta{k}, 0 * initial{k});
endfor

inputs = linspace (-3, 3, 64)';
train = sess.makeCallable ("Feed", {x, wanted}, "Target", steps);
for step = 1:2000
  train.call (inputs, sin (inputs));
endfor

final_loss = sess.run ({x, wanted}, {inputs, sin(inputs)}, loss);
printf ("loss after %d steps: %.5f\n", step, final_loss);
