"""How a converted Keras model says where its layers are. Folders that `save` writes keep this."""

# The collection of the SavedModel that holds, as JSON, the path of names for each call of a layer
COLLECTION = "pytf_layers"
# The scope of a call is this, followed by its position in that list.
CALL_SCOPE = "pytf.call."
# The op in that scope whose value is the layer's output
RESULT = "pytf.result"
