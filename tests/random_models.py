"""Small random Keras models, each with what Keras itself computes for it, and saved in every format."""

import collections
import contextlib
import random

import numpy as np
import tensorflow as tf
from support import as_tflite
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

ROWS, STEPS, WIDTH = 2, 4, 3
ACTIVATIONS = [
    None,
    "tanh",
    "sigmoid",
    "relu",
    "softmax",
    "elu",
    "swish",
    "softplus",
    "hard_sigmoid",
]


class RandomModel:
    """`layers` has the first result of each layer's call, by the name that pytf should give it."""

    def __init__(self, keras, seed):
        self.keras, self._dice = keras, random.Random(seed)
        self._numbers = np.random.default_rng(seed)
        keras.utils.set_random_seed(seed)
        self._counts, self.layers, self._stateful = collections.Counter(), {}, []
        self._may_have_state = self._chance(0.2)
        self.batch = ROWS if self._may_have_state or self._chance(0.25) else None
        self.keys = self._dice.sample(
            ["z", "a", "m", "x_10", "x_2"], self._dice.choice([1, 2, 2, 3])
        )
        # Where a file records no order, numbers decide, so those keep to theirs.
        numbered = iter(["x_2", "x_10"])
        self.keys = [next(numbered) if "_" in key else key for key in self.keys]
        inputs = [self._input(key) for key in self.keys]
        ends = [self._branch(tensor) for tensor in inputs]
        joined = self._apply("Activation", self._joined(ends), "tanh", name="joined")
        outputs = self._outputs(joined)
        self.model = keras.Model(inputs[0] if len(inputs) == 1 else inputs, outputs)
        self._layers_model = keras.Model(inputs, list(self.layers.values()))
        self.has_state = bool(self._stateful)
        for weight in self.model.weights:
            if "float" in str(weight.dtype):
                # Variances must be positive, and no weight should keep a value that hides a fault.
                low = 0.5 if "variance" in weight.name else -1
                weight.assign(self._numbers.uniform(low, 1, tuple(weight.shape)))

    def _chance(self, probability):
        return self._dice.random() < probability

    def _new(self, kind, *arguments, **options):
        """A layer named as Keras would: dense, dense_1, and so on."""
        count = self._counts[kind]
        self._counts[kind] += 1
        name = kind.lower() + (f"_{count}" if count else "")
        return getattr(self.keras.layers, kind)(*arguments, **{"name": name} | options)

    def _call(self, layer, *arguments):
        result = layer(*arguments)
        self.layers[layer.name] = tf.nest.flatten(result)[0]
        return result

    def _apply(self, kind, x, *arguments, **options):
        return self._call(self._new(kind, *arguments, **options), x)

    def _dense(self, **options):
        return self._new("Dense", WIDTH, self._dice.choice(ACTIVATIONS), **options)

    def _input(self, key):
        kinds = (
            [([WIDTH], "float32")] * 3 + [([STEPS, WIDTH], "float32")] * 2 + [([STEPS], "int32")]
        )
        shape, dtype = self._dice.choice(kinds)
        return self.keras.Input(shape, batch_size=self.batch, dtype=dtype, name=key)

    def _branch(self, x):
        is_masked = self._chance(0.5)
        if "int" in str(x.dtype):
            x = self._apply("Embedding", x, 5, WIDTH, mask_zero=is_masked)
        elif len(x.shape) == 3 and is_masked:
            x = self._apply("Masking", x)
        x = self._step(x)
        return self._step(self._over_time(x, is_masked)) if len(x.shape) == 3 else x

    def _step(self, x):
        """A layer or a few that keep the shape."""
        match self._dice.randrange(7):
            case 0:
                kinds = ["BatchNormalization", "LayerNormalization", "UnitNormalization"]
                return self._apply(self._dice.choice(kinds), x)
            case 1:
                return self._apply("Dropout", x, 0.5)
            case 2:
                shared = self._dense() if self._chance(0.6) else self._new("Activation", "tanh")
                first = self.layers[f"{shared.name}#1"] = shared(x)
                second = self.layers[f"{shared.name}#2"] = shared(self._call(self._dense(), x))
                return self._apply("Subtract", [first, second])
            case 3:
                self._counts["inner"] += 1
                stack = [
                    self.keras.Input(x.shape[1:]),
                    self._dense(),
                    self._new("BatchNormalization"),
                ]
                return self._call(
                    self.keras.Sequential(stack, name=f"inner{self._counts['inner']}"), x
                )
            case 4:
                return self._apply("Activation", x, self._dice.choice(ACTIVATIONS[1:]))
        return self._call(self._dense(), x)

    def _over_time(self, x, is_masked):
        """From a sequence to a vector."""
        kind = self._dice.choice(["LSTM", "GRU", "SimpleRNN", "pooling"])
        if kind == "pooling":
            if self._chance(0.5):
                x = self._call(self._new("MultiHeadAttention", 2, 2), x, x)
            elif not is_masked:
                x = self._apply("Conv1D", x, WIDTH, 2, padding="causal", dilation_rate=2)
            return self._apply("GlobalAveragePooling1D" if is_masked else "GlobalMaxPooling1D", x)
        options = {"go_backwards": self._chance(0.2), "stateful": self._may_have_state}
        match self._dice.randrange(4):
            case 0:
                layer = self._new(kind, WIDTH, return_state=True, return_sequences=True, **options)
            case 1 if not self._may_have_state:
                layer = self._new("Bidirectional", self._new(kind, WIDTH), merge_mode="sum")
            case _:
                layer = self._new(kind, WIDTH, **options)
        self._stateful += [layer] * self._may_have_state
        return tf.nest.flatten(self._call(layer, x))[-1]

    def _joined(self, ends):
        x = ends[0]
        for other in ends[1:]:
            x = self._apply(self._dice.choice(["Subtract", "Concatenate"]), [x, other])
            x = self._call(self._dense(), x)
        return x

    def _outputs(self, x):
        names = self._dice.sample(["y", "b", "out_10", "out_9"], self._dice.choice([1, 2, 3]))
        layers = [self._dense(name=name) for name in names]
        outputs, self.last_layer = [self._call(layer, x) for layer in layers], layers[-1]
        self.output_keys = [f"{name}_key" for name in names] if self._chance(0.25) else None
        if self.output_keys:
            return dict(zip(self.output_keys, outputs, strict=True))
        return outputs[0] if len(outputs) == 1 else outputs

    def inputs(self, rows=ROWS):
        arrays = []
        for tensor in self.model.inputs:
            shape = (rows, *tensor.shape[1:])
            if "int" in str(tensor.dtype):
                arrays.append(self._numbers.integers(1, 5, shape, "int32"))
            else:
                arrays.append(self._numbers.normal(size=shape).astype("float32"))
            # A last step that is masked, where the model has a mask
            if shape[1] == STEPS:
                arrays[-1][0, -1] = 0
        return arrays

    def reset(self):
        for layer in self._stateful:
            (getattr(layer, "reset_state", None) or layer.reset_states)()

    def __call__(self, arrays, training=False):
        """The outputs, in the author's order."""
        result = self.model(arrays[0] if len(arrays) == 1 else list(arrays), training=training)
        return (
            [result[key] for key in self.output_keys]
            if self.output_keys
            else tf.nest.flatten(result)
        )

    def with_last_layer(self, arrays):
        """The last output, and the name and the value of the layer before it."""
        results = self.activations(arrays)
        return results[self.last_layer.name], ("joined", results["joined"])

    def after_a_step(self, arrays, training):
        """The outputs, once SGD has moved the last towards zero. None if chance has a part."""
        if training and any("dropout" in name for name in self.layers):
            return None
        before, weights = self.model.get_weights(), self.model.trainable_weights
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(self(arrays, training)[-1] ** 2)
        for weight, slope in zip(weights, tape.gradient(loss, weights), strict=True):
            if slope is not None:
                weight.assign_sub(0.1 * tf.convert_to_tensor(slope))
        self.reset()
        results = self(arrays)
        self.model.set_weights(before)
        self.reset()
        return results

    def activations(self, arrays):
        results = tf.nest.flatten(self._layers_model(list(arrays), training=False))
        return dict(zip(self.layers, results, strict=True))

    def _frozen(self, file):
        specs = [
            tf.TensorSpec(t.shape, t.dtype, k)
            for t, k in zip(self.model.inputs, self.keys, strict=True)
        ]
        traced = tf.function(lambda *arrays: self(arrays), autograph=False).get_concrete_function(
            *specs
        )
        frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
        file.write_bytes(frozen.graph.as_graph_def().SerializeToString())

    def saved(self, folder):
        """The path of the model in each format that Keras and TensorFlow can write it in."""
        paths = {"keras": folder / "model.keras", "h5": folder / "model.h5"}
        for path in paths.values():
            self.model.save(path)
        paths["export"] = folder / "export"
        self.model.export(str(paths["export"]))
        if self.keras.__name__ == "tf_keras":
            paths["keras2 folder"] = folder / "keras2"
            self.model.save(paths["keras2 folder"])
        if not self.has_state:
            paths["frozen"] = folder / "frozen.pb"
            self._frozen(paths["frozen"])
        # LiteRT has no loops over a free batch axis.
        with contextlib.suppress(Exception):
            paths["tflite"] = as_tflite(paths["export"])
        return paths
