## Classify the demo's digits, and show which pixels decided each.

model = TFModel (example_model ("digits/model"));
test = load (example_model ("digits/test.mat"));
images = test.images(1:6,:,:);

[~, best] = max (model.predict (images), [], 2);
maps = abs (model.gradient (images, "Weights", best == 1:10));
printf ("read: %s\ntrue: %s\n", num2str (best' - 1), num2str (test.labels(1:6)'));

if (! isempty (available_graphics_toolkits ()))
  in_a_row = @(x) reshape (permute (cat (3, x, zeros (6, 8)), [2 3 1]), 8, []);
  imagesc ([in_a_row(images / 16); zeros(1, 54); in_a_row(maps / max (maps(:)))]);
  axis ("image", "off");
  title (["read as ", num2str(best' - 1), "; below, the pixels that decided"]);
  print ("-dpng", "-S640,280", "saliency.png");
endif
