"""Every op that an engine may take agrees with TensorFlow on edge values.

Each op is tried on its first element type, and with `--all-types` on all that it may have.
"""

import numpy as np
from support import bare_engine

import pytf
from pytf.model.engines import op_lists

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


def written(tf, function, arguments, file):
    specs = [tf.TensorSpec(a.shape, a.dtype, f"x{k}") for k, a in enumerate(arguments)]
    graph = tf.function(function, autograph=False).get_concrete_function(*specs).graph
    file.write_bytes(graph.as_graph_def().SerializeToString())
    names = [tensor.name for tensor in graph.inputs]
    return {"input_names": names, "output_names": [graph.outputs[0].name]}


def test_edge_values(tf, quick_converters, tmp_path, engine, op, dtype):
    from op_cases import CASES

    for function, arguments_for in CASES[op]:
        ordinary, *edges = arguments_for(dtype)
        names = written(tf, function, ordinary, file := tmp_path / "op.pb")
        model, run = pytf.TFModel(file, **names), bare_engine(engine, file, **names).run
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
