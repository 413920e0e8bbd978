## Grad-CAM: where in each image the convolutional layer found its evidence.

model = TFModel (example_model ("digits/model.keras"));
data = load (example_model ("digits/test.mat"));
images = data.images(1:6,:,:);

[~, best] = max (model.predict (images), [], 2);
features = model.activations (images, "strokes");
## Each best score is taken relative to the mean of all ten.
slopes = model.gradient (images, "Input", "strokes", ...
                         "Weights", (best == 1:10) - 0.1);
importance = mean (mean (slopes, 2), 3);
maps = max (sum (importance .* features, 4), 0);
maps ./= max (maps(:,:), [], 2) + eps;
printf ("maps: %s, with values up to %g\n", mat2str (size (maps)), max (maps(:)));

if (! isempty (available_graphics_toolkits ()))
  padded = zeros (6, 8, 8);
  padded(:,2:7,2:7) = maps;
  in_a_row = @(x) reshape (permute (cat (3, x, zeros (6, 8)), [2 3 1]), 8, []);
  imagesc ([in_a_row(images / 16); zeros(1, 54); in_a_row(padded)]);
  axis ("image", "off");
  title (["read as ", num2str(best' - 1), "; below, Grad-CAM"]);
  print ("-dpng", "-S640,280", "grad_cam.png");
endif
