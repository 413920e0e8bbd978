## Adapt the digits model to images that lie one pixel further right, and send
## it back as a Keras file.

model = TFModel (example_model ("digits/model.keras"));
data = load (example_model ("digits/test.mat"));
images = circshift (data.images, 1, 3);
own = {images(1:250,:,:), data.labels(1:250)};
held_out = {images(251:350,:,:), data.labels(251:350)};

function share = accuracy (model, images, labels)
  [~, best] = max (model.predict (images), [], 2);
  share = 100 * mean (best - 1 == labels);
endfunction

before = accuracy (model, images(351:end,:,:), data.labels(351:end));
history = model.fit (own{:}, "Loss", "sparse_categorical_crossentropy", ...
                     "LearningRate", 0.01, "Epochs", 100, "Seed", 1, ...
                     "Validation", held_out, "Patience", 5);
model.save (example_model ("digits/tuned.keras"), "Overwrite", true);
after = accuracy (model, images(351:end,:,:), data.labels(351:end));
printf ("shifted digits right: %.0f%% before, %.0f%% after\n", before, after);

if (! isempty (available_graphics_toolkits ()))
  semilogy (history.Loss, "-;training;", history.ValidationLoss, "-;held out;");
  xlabel ("epoch");
  ylabel ("loss");
  title (sprintf ("shifted digits right: %.0f%% before, %.0f%% after", ...
                  before, after));
  print ("-dpng", "-S640,360", "fine_tune.png");
endif
