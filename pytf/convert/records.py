"""What pytf adds to a SavedModel. Users' saved folders hold these names, so never change them."""

# Collections that list the keys of the inputs and of the outputs, in their author's order
INPUT_ORDER, OUTPUT_ORDER = "pytf_input_order", "pytf_output_order"
# A collection that lists the inputs that are taken to be floats, as their model does not say
GUESSED_TYPES = "pytf_guessed_types"
# A collection that holds, as JSON, the path of names for each call of a Keras layer
LAYERS = "pytf_layers"
# The name scope of such a call is this, followed by its position in that list.
CALL_SCOPE = "pytf.call."
# The op in that scope whose value is the layer's output
RESULT = "pytf.result"
