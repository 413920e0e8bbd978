"""What pytf adds to a SavedModel. Users' saved folders hold these names, so never change them."""

# Collections that list the keys of the inputs and of the outputs, in their author's order
INPUT_ORDER, OUTPUT_ORDER = "pytf_input_order", "pytf_output_order"
# A collection that is there if the inputs are taken to be floats, as their model does not say
GUESSED_TYPES = "pytf_guessed_types"
# A collection that holds, as JSON, the path of names for each call of a Keras layer
LAYERS = "pytf_layers"
# The name scope of such a call is this, followed by its position in that list.
CALL_SCOPE = "pytf.call."
# The op in that scope whose value is the layer's output
RESULT = "pytf.result"

# The outputs of a flat graph are named so, followed by their positions.
FLAT_OUTPUT = "pytf.output."
# The attribute that names a node's custom gradient
CUSTOM_GRADIENT = "_gradient_op_type"
# In a graph of derivatives: the input that weighs the result's values
WEIGHTS = "pytf.weights"
# These end in a source's position. SLOPE is the gradient of the weighted result. Along the input
# DIRECTION, CHANGE is the derivative of the result, and CURVATURE is that of the slope.
SLOPE, DIRECTION = "pytf.slope.", "pytf.direction."
CHANGE, CURVATURE = "pytf.change.", "pytf.curvature."
# A file beside that graph that says why it lacks the last three
NO_SECOND_ORDER = "no-second-order.txt"

# A collection that holds, as JSON, the graph's names for a Keras model's variables and tables
CAPTURED = "pytf_captured"
# In a graph for training: the op that starts the optimizer and the random layers, and its input
START, SEED = "pytf.start", "pytf.seed"
# The names of the variables that the model's own graph lacks begin with this.
OWN_VARIABLE = "pytf.own."
LEARNING_RATE = f"{OWN_VARIABLE}learning_rate"
# Each function of such a graph has the inputs "NAME.in.0" and so on, and likewise "NAME.out.0".
STEP, STEPS, LOSS, NOISY = "pytf.step", "pytf.steps", "pytf.loss", "pytf.noisy"
