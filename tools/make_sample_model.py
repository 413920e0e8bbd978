"""Write the SavedModel that `pytf.sample_model()` and `pytf.sample_model ()` name."""

import shutil

import tensorflow as tf

import pytf


class Affine(tf.Module):
    def __init__(self) -> None:
        self.scale = tf.Variable([2.0, 3.0, 4.0], name="scale")
        self.offset = tf.Variable([1.0, 1.0, 1.0], name="offset")

    @tf.function(input_signature=[tf.TensorSpec([None, 3], tf.float32, name="x")])
    def serve(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        scaled = tf.multiply(x, self.scale, name="scaled")
        return {"y": tf.add(scaled, self.offset, name="shifted")}


if __name__ == "__main__":
    model = Affine()
    shutil.rmtree(pytf.sample_model(), ignore_errors=True)
    tf.saved_model.save(model, pytf.sample_model(), signatures=model.serve)
