"""Writes the tests' models with stock TensorFlow: `python zoo.py FOLDER`."""

import os
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

v1 = tf.compat.v1
layers = keras.layers


def spec(shape, dtype="float32", name="x"):
    return tf.TensorSpec(shape, dtype, name)


def save(name, function, *specs, **parts):
    module = tf.Module()
    for key, part in parts.items():
        setattr(module, key, part)
    module.serve = tf.function(function, input_signature=specs, autograph=False)
    tf.saved_model.save(module, name, signatures=module.serve)


def plain_models():
    save("flatten", lambda x: tf.reshape(x, [-1, 6]), spec([None, 2, 3]))
    save("image", lambda x: x + 1, spec([None, 4, 5, 1]))
    save("colour", lambda x: tf.identity(x), spec([None, 4, 5, 3]))
    save("series", lambda x: tf.identity(x), spec([None, None, 3]))
    save("signal", lambda x: tf.identity(x), spec([None, None, 1]))
    save("spectrum", lambda x: 2 * x, spec([None, 3], name="spectrum"))
    save("twelve", lambda x: {f"output_{k}": k * x for k in range(1, 13)}, spec([None, 1]))
    save("total", lambda x: tf.reduce_sum(x**2), spec([None, 3]))
    save("mixing", lambda x: x - 1e-4 * tf.reduce_mean(x, 0), spec([None, 3]))
    save("rounding", lambda x: 2 * tf.round(x), spec([None, 3]))
    save(
        "opaque",
        lambda x: tf.math.nextafter(
            tf.raw_ops.Dilation2DBackpropInput(
                input=x,
                filter=tf.ones([1, 1, 1]),
                out_backprop=x,
                strides=[1] * 4,
                rates=[1] * 4,
                padding="SAME",
            ),
            1.0,
        ),
        spec([None, 2, 2, 1]),
    )
    save("random", lambda x: x + tf.random.uniform(tf.shape(x)), spec([None, 3]))
    save("lookup", lambda x: tf.gather([10.0, 20, 30], x), spec([None], "int32"))
    save("reader", lambda x: tf.io.read_file(x), spec([], "string"))
    save(
        "people",
        lambda age, name: {"older": age + 1, "greeting": tf.strings.join([name, "!"])},
        spec([None], "int64", "age"),
        spec([None], "string", "name"),
    )

    def printing(x):
        tf.print("noise", x, output_stream=sys.stdout)
        tf.print("noise", x)
        return x + 1

    save("printing", printing, spec([None, 3]))

    def slow(x):
        """x[0] iterations of about a millisecond, then x."""
        step = lambda k, m: (k + 1, tf.tanh(m @ m))  # noqa: E731
        _, m = tf.while_loop(lambda k, m: k < x[0, 0], step, (0.0, tf.fill([300, 300], x[0, 1])))
        return x + 0 * m[0, 0]

    save("slow", slow, spec([None, 2]))

    @tf.custom_gradient
    def straight_through(x):
        return tf.round(x), lambda slope: slope * 3 * x

    save("custom_gradient", lambda x: straight_through(2 * x), spec([None, 3]))

    count = tf.Variable(0.0, name="count")
    save("counter", lambda x: count.assign_add(x), spec([]), count=count)

    Path("words.txt").write_text("ant\nbee\ncat\n")
    words = tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1)
    table = tf.lookup.StaticHashTable(words, -1)
    save("vocabulary", lambda x: table.lookup(x), spec([None], "string"), table=table)
    os.remove("words.txt")

    features = {
        "size": tf.io.FixedLenFeature([2], tf.float32),
        "count": tf.io.FixedLenFeature([], tf.int64, -1),
        "label": tf.io.FixedLenFeature([], tf.string),
    }
    save("examples", lambda x: tf.io.parse_example(x, features), spec([None], "string"))

    module = tf.Module()
    module.rows = tf.function(lambda x: {"y": tf.sparse.reduce_sum(x, 1)})
    concrete = module.rows.get_concrete_function(x=tf.SparseTensorSpec([None, 4], tf.float32))
    tf.saved_model.save(module, "sparse_tf2", signatures=concrete)

    module = tf.Module()
    module.double = tf.function(lambda x: 2 * x, input_signature=[spec([None])])
    module.half = tf.function(lambda x: x / 2, input_signature=[spec([None])])
    tf.saved_model.save(module, "two", signatures={"double": module.double, "half": module.half})


def graph_models():
    with tf.Graph().as_default() as graph:
        v1.placeholder("float32", name="unused")
        tf.add(2 * v1.placeholder("float32", [None, 1], "x"), 1, "y")
    for name in ("line.pb", "line.pbtxt"):
        tf.io.write_graph(graph, ".", name, as_text=name.endswith("txt"))

    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.sparse_placeholder("float32", name="x")
        outputs = {"doubled": x.with_values(2 * x.values), "sums": tf.sparse.reduce_sum(x, 1)}
        v1.saved_model.simple_save(session, "sparse_tf1", {"x": x}, outputs)

    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder("float32", [None, 2], "x")
        weights = v1.Variable([[1.0, 2], [3, 4]], name="w", use_resource=False)
        hidden = tf.tanh(x @ weights, name="hidden")
        session.run(weights.initializer)
        v1.saved_model.simple_save(session, "tf1", {"x": x}, {"y": tf.identity(3 * hidden, "y")})


def keras_models():
    keras.utils.set_random_seed(0)
    dense = keras.Sequential(
        [
            keras.Input([3], name="x"),
            layers.Dense(8, "silu", name="hidden"),
            layers.Dropout(0.5),
            layers.BatchNormalization(name="norm"),
            layers.Dense(2, name="last"),
        ]
    )
    dense.save("dense.keras")
    dense.save("dense.h5")
    dense.export("dense", verbose=False)
    tf.saved_model.save(dense, "dense_broken")
    dense.save_weights("only.weights.h5")
    x = np.random.default_rng(0).normal(size=(5, 3)).astype("float32")
    np.savez("dense.npz", x=x, y=dense(x), hidden=dense.layers[0](x))

    def exported(name, shape, *stack):
        model = keras.Sequential([keras.Input(shape, name="x"), *stack])
        model.export(name, verbose=False)
        model.save(f"{name}.keras")

    exported("linear", [3], layers.Dense(2, name="only"))
    exported(
        "conv",
        [6, 5, 2],
        layers.Conv2D(3, 2, activation="tanh"),
        layers.MaxPool2D(),
        layers.Flatten(),
        layers.Dense(2),
    )
    exported("lstm", [4, 3], layers.LSTM(5), layers.Dense(2))

    second, first = keras.Input([2], name="z in"), keras.Input([3], name="a")
    joined = layers.Dense(2, "tanh")(layers.Concatenate()([second, first]))
    pair = keras.Model([second, first], {"wide": layers.Dense(4)(joined), "narrow": joined})
    pair.save("pair.keras")
    np.savez("pair.npz", **pair([x[:, :2], x]))

    with_lambda = keras.Sequential([keras.Input([3]), layers.Lambda(lambda x: x * 2)])
    with_lambda.save("lambda.keras")
    with_lambda.save("lambda.h5")

    class Homemade(layers.Layer):
        def call(self, x):
            return x + 1

    keras.Sequential([keras.Input([3]), Homemade()]).save("custom.keras")

    old = tf_keras.Sequential(
        [
            tf_keras.layers.DepthwiseConv2D(2, input_shape=[4, 4, 2]),
            tf_keras.layers.Reshape([9, 2]),
            tf_keras.layers.GRU(3, recurrent_activation="hard_sigmoid"),
        ]
    )
    old.compile(loss="mse")
    old.save("keras2.h5")
    image = np.random.default_rng(1).normal(size=(2, 4, 4, 2)).astype("float32")
    np.savez("keras2.npz", x=image, y=old(image))

    converter = tf.lite.TFLiteConverter.from_saved_model("dense")
    Path("dense.tflite").write_bytes(converter.convert())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([row[None]] for row in x)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    Path("quantized.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    plain_models()
    graph_models()
    keras_models()
