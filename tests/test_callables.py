import numpy as np
import pytest
from support import X, Y, octave, refused

import pytf


@pytest.fixture
def counting(graph):
    """out = 10 * a, after a step of the variable `count`; b is spare."""
    for name in "ab":
        graph.op("Placeholder", dtype="float32", name=name)
    graph.op("VariableV2", dtype="float32", shape=[], name="count")
    graph.op("AssignAdd", ["count", "a"], name="step")
    graph.op("Mul", ["step", 10], name="out")
    graph.op("Const", value=np.int32(1), name="whole")
    session = pytf.TF_Session(graph, config={"device_count": {"CPU": 2}})
    session.set_variable("count", 0)
    return session


def test_feed_fetch_and_target(counting):
    step = counting.make_callable(feed="a", target="step", fetch_skip_sync=True)
    assert step(2) == []
    assert counting.make_callable(feed=["a"], fetch=["out", "a"])(1) == [30, 1]
    with refused("2 values for 1 input"):
        step(1, 2)


def test_a_connection_acts_for_one_callable_and_steps_once(counting):
    names = counting.graph.operation_names()
    connected = counting.make_callable(
        feed="b", fetch=["out", "step", "a"], target="step", tensor_connection=[("b", "a")]
    )
    assert connected(2) == [20, 2, 2]
    assert counting.run("a", 1, "out") == 30
    assert counting.get_variable("count") == 3
    assert counting.graph.operation_names() == names


def test_a_connection_into_a_loaded_model(session):
    session.graph.op("Const", value=np.float32([[1, 2, 3]]), name="fixed")
    session.set_variable("offset", [0, 0, 0])
    assert session.make_callable(fetch=Y, tensor_connection={"fixed": X})().tolist() == [[2, 6, 12]]


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ({"tensor_connection": [("out", "a")]}, "cycle"),
        ({"tensor_connection": [("whole", "a")]}, "cannot connect.*int32.*float32"),
        ({"feed": "a", "tensor_connection": [("b", "a")]}, "already fed"),
        ({}, "needs 'a'"),
        ({"feed": "c"}, "no operation 'c'"),
        ({"feed": "a", "fetch_devices": {"out": "CPU:5"}}, "no device.*CPU:1"),
        ({"feed": "a", "feed_devices": {"b": "CPU:1"}}, "FeedDevices names 'b:0'"),
        ({"feed": "a", "run_options": {"trace_level": 3}}, "no metadata"),
    ],
)
def test_all_is_checked_when_it_is_made(counting, options, pattern):
    with refused(pattern):
        counting.make_callable(fetch="out", **options)


def test_the_serialized_message(counting, tf):
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    message = CallableOptions(
        feed=["b:0"], fetch=["out:0"], tensor_connection=[{"from_tensor": "b:0", "to_tensor": "a:0"}],
        fetch_devices={"out:0": "/job:localhost/replica:0/task:0/device:CPU:1"}, fetch_skip_sync=True,
    )  # fmt: skip
    assert counting.make_callable(message.SerializeToString())(4).value() == 40


def test_run_options(load):
    model = load("slow")
    call = model.session.make_callable(
        feed=X, fetch=model.output_names[0], run_options={"timeout_in_ms": 50}
    )
    with refused("Timed out"):
        call([[1e7, 0]])


def test_results_stay_on_their_device(graph, monkeypatch):
    x = graph.op("Placeholder", dtype="float32", shape=[None])
    y = graph.op("AddV2", [x, 1], device="CPU:1")
    session = pytf.TF_Session(graph, config={"device_count": {"CPU": 2}})
    step = session.make_callable(feed=x, fetch=y, feed_devices="CPU:1", fetch_devices="CPU:1")
    elsewhere = session.make_callable(feed=x, fetch=y, feed_devices="CPU:0")
    state = step([0, 10])
    with monkeypatch.context() as patch:
        patch.delattr("pytf.session.device_tensors.OnDevice.read")
        for _ in range(4):
            state = step(state)
    assert state.device.endswith("CPU:1") and state.dims() == (2,)
    with refused("fed from .*CPU:0, but the tensor is on .*CPU:1"):
        elsewhere(state)
    session.close()
    assert state.value().tolist() == [5, 15]


def test_the_same_from_octave():
    octave("""
      graph = TF_Graph ();
      a = graph.op ("Placeholder", {}, "dtype", "double", "Name", "a");
      b = graph.op ("Placeholder", {}, "dtype", "double", "Name", "b");
      y = graph.op ("Sub", {a, b}, "Name", "y");
      sess = TF_Session (graph, "Config", struct ("device_count", struct ("CPU", 2)));
      f = sess.makeCallable ("Feed", {a, b}, "Fetch", {y, a}, "RunOptions", struct ("timeout_in_ms", 9000));
      [difference, first] = f.call (5, 3);
      assert ([difference, first], [2 5]);
      one = graph.op ("Const", {}, "value", 1);
      assert (sess.makeCallable ("Fetch", y, "TensorConnection", {one, a; one, b}).call (), 0);
      down = sess.makeCallable ("Feed", a, "Fetch", y, "TensorConnection", {one, b}, "FetchSkipSync", true,
                                "FeedDevices", {a, "/device:CPU:1"}, "FetchDevices", struct ("y", "CPU:1"));
      state = down.call (down.call ([5 6]));
      assert ({class(state), state.Device(end-4:end), state.value()}, {"TF_Tensor", "CPU:1", [3 4]});
    """)
