"""Every op that an engine may take agrees with TensorFlow on edge values.

Each op is tried on its first element type, and with `--all-types` on all that it may have.
"""

import numpy as np

import pytf
from pytf.model.engines import onnx, op_lists, xla
from pytf.model.engines.frozen_copy import Source

ENGINES = {"onnx": onnx, "xla": xla}
# TensorFlow's own kernels for these subtract numbers near 1, and are only that exact.
CANCELLING = {"Elu", "Selu", "LogSoftmax"}


def pytest_generate_tests(metafunc):
    if "op" in metafunc.fixturenames:
        count = None if metafunc.config.getoption("--all-types") else 1
        listed = op_lists.OPS.items()
        cases = [
            (e, op, t) for e, ops in listed for op, types in ops.items() for t in types[:count]
        ]
        metafunc.parametrize(("engine", "op", "dtype"), cases)


def outcome(run, *arguments):
    try:
        return run(*arguments)
    except pytf.Error:
        return None


def as_model(tf, function, arguments, file):
    specs = [tf.TensorSpec(a.shape, a.dtype, f"x{k}") for k, a in enumerate(arguments)]
    graph = tf.function(function, autograph=False).get_concrete_function(*specs).graph
    file.write_bytes(graph.as_graph_def().SerializeToString())
    names = [tensor.name for tensor in graph.inputs]
    return pytf.TFModel(file, input_names=names, output_names=graph.outputs[0].name)


def test_edge_values(tf, quick_converters, tmp_path, engine, op, dtype):
    from op_cases import CASES

    for function, arguments_for in CASES[op]:
        ordinary, *edges = arguments_for(dtype)
        model = as_model(tf, function, ordinary, tmp_path / "op.pb")
        # The engine itself is run, as `predict` would hide its first wrong result behind a check.
        (make, *_) = ENGINES[engine].variants(Source(model._subject)).values()
        run = make().run
        assert run(ordinary), "the engine must take ordinary values itself"
        for arguments in (ordinary, *edges):
            if not (results := outcome(run, arguments)):
                continue
            expected = outcome(model.predict, *arguments)
            assert expected is not None, f"TensorFlow refuses {arguments}"
            assert (results[0].dtype, results[0].shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind != "f":
                np.testing.assert_array_equal(results[0], expected, str(arguments))
                continue
            limits = np.finfo(expected.dtype)
            least = 4 * limits.eps if op in CANCELLING else 100 * limits.tiny
            np.testing.assert_allclose(
                results[0], expected, 500 * limits.eps, least, err_msg=str(arguments)
            )
