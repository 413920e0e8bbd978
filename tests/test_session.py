import contextlib
import gc
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from support import X, Y, octave, python, refused

import pytf


def test_run_by_name_index_list_and_operation(session):
    x = np.float32([[1, 2, 3]])
    for feed, fetch in [(X, Y), (f"{X}:0", f"{Y}:0"), map(session.graph.operation, (X, Y))]:
        y = session.run(feed, x, fetch)
        assert y.dtype == np.float32 and y.tolist() == [[3, 7, 13]]
    first, second = session.run([X], [x], [Y, Y])
    first += 1
    assert second.tolist() == [[3, 7, 13]]
    assert len(session.run(X, x, [Y])) == 1
    assert session.run([], [], []) == session.run(targets="NoOp") == []


def test_the_same_from_octave():
    octave(f"""
      sess = TF_Session.fromSavedModel (pytf.sample_model (), {{"serve"}}, "threads", 1);
      x = single ([1 2 3]);
      assert (sess.run ("{X}", x, "{Y}"), single ([3 7 13]));
      assert (run (sess, {{"{X}:0"}}, {{TF_Tensor(x)}}, {{"{Y}:0"}}), single ([3 7 13]));
      assert (sess.run ("{X}", {{x}}, {{"{Y}", "{Y}"}}), {{single([3 7 13]), single([3 7 13])}});
      assert (isempty (sess.run ({{}}, {{}}, {{}}, "Targets", "NoOp", "Timeout", 5)));
      d = sess.devices ();
      assert ({{d(1).Name, d(1).Type, d(1).MemoryBytes, class(d(1).Incarnation)}},
              {{"/job:localhost/replica:0/task:0/device:CPU:0", "CPU", 268435456, "uint64"}});
      assert (isempty ({{TF_Session(TF_Graph ()).variables().Name}}));
      assert (sess.Graph.Pointer, sess.Graph.Pointer);
      assert (isrow (sess.Graph.operationNames ()) && iscellstr (sess.Graph.operationTypes ()));
      refused (@() sess.run ("{X}", x, "{Y}", "Timeot", 1), "^TF_Session.run: .*'Timeout'");
      refused (@() TF_Session (), "takes \\\\(GRAPH");
      delete (sess); delete (sess);
      assert (sess.Pointer, uint64 (0));
      refused (@() sess.devices (), "released");
    """)


def test_devices(session):
    device = session.devices()[0]
    assert device.name == "/job:localhost/replica:0/task:0/device:CPU:0"
    assert (device.type, device["memory_bytes"]) == ("CPU", 268435456)
    assert device.incarnation > 0


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        (("serving_default_z", 1, Y), f"no operation 'serving_default_z'.*'{X}'"),
        ((X, [[1, 2, 3]], f"{Y}:1"), "has 1 output, so its index is 0 to 0"),
        ((X, [[1, 2, 3]], f"{Y}:-1"), "'name:index'"),
        (([X], [1, 2], Y), "2 values for 1 input"),
        ((X, [[1, 2]], Y), r"\[\?,3\], not a 1x2"),
        ((X, [["a"] * 3], Y), "float32 values, not strings"),
        (([], [], Y), f"must feed a value for placeholder tensor '{X}'"),
        (([], [], "scale"), "getVariable"),
        (([X, X], [[[1, 2, 3]], [[1, 2, 4]]], Y), "fed twice"),
    ],
)
def test_errors_are_short_and_say_what_would_work(session, arguments, pattern):
    with refused(f"^TF_Session.run: .*{pattern}") as caught:
        session.run(*arguments)
    assert "\n" not in str(caught.value) and "[[" not in str(caught.value)


def test_equal_repeated_feeds_count_once(session):
    assert session.run([X, X], [[[1, 2, np.nan]]] * 2, Y)[0, 1] == 7


def test_close_matches_in_a_large_graph(graph):
    for k in range(40):
        graph.op("NoOp", name=f"step{k}")
    graph.op("NoOp", name="temperature")
    with refused("close matches are 'temperature'$", pytf.NotFoundError):
        graph.operation("temprature")


def test_wrong_folders_and_tags(tmp_path):
    with refused("use {'serve'}"):
        pytf.TF_Session.fromSavedModel(pytf.sample_model(), ["train", "gpu"])
    with refused("has no saved_model.pb"):
        pytf.TF_Session.fromSavedModel(tmp_path)
    shutil.copytree(pytf.sample_model(), tmp_path / "inner")
    with refused("these folders in it are models: 'inner'"):
        pytf.TF_Session.fromSavedModel(tmp_path)
    shutil.rmtree(tmp_path / "inner" / "variables")
    with refused("weights are missing"):
        pytf.TF_Session.fromSavedModel(tmp_path / "inner")


def test_objects_outlive_each_other_in_any_order(graph):
    total = graph.op("AddV2", [np.ones(100_000), 1])
    session = pytf.TF_Session(graph)
    graph.close()
    result = session.run([], [], total)
    assert session.graph.has_operation(total.name)
    session.close()
    session.close()
    assert result.sum() == 200_000 and total.type == "AddV2"
    with refused("TF_Session.run: this TF_Session has been released"):
        session.run([], [], total)


@pytest.mark.parametrize("size", [3, 300_000])
def test_arrays_share_nothing_with_variables(graph, size):
    graph.op("VarHandleOp", dtype="float64", shape=[size], shared_name="v", name="v")
    session, value = pytf.TF_Session(graph), np.ones(size)
    session.set_variable("v", value)
    value[:] = 2
    session.get_variable("v")[:] = 3
    assert (session.get_variable("v") == 1).all()
    # Nor may a later run overwrite what an earlier one stored.
    graph.op("VarHandleOp", dtype="float64", shape=[size], shared_name="old", name="old")
    x = graph.op("Placeholder", dtype="float64", shape=[size])
    previous = graph.op("ReadVariableOp", "v", dtype="float64")
    keep = graph.op("AssignVariableOp", ["old", previous])
    store = graph.new_operation("AssignVariableOp", "store")
    store.add_input("v")
    store.add_input(x)
    store.add_control_input(keep)
    step = session.make_callable(feed=x, target=store.finish())
    for k in (5, 6, 7):
        step(np.full(size, k))
    assert (session.get_variable("old")[-1], session.get_variable("v")[-1]) == (6, 7)


def test_timeout(load):
    model = load("slow")
    with refused("Timed out", pytf.DeadlineExceededError):
        model.session.run(X, [[1e7, 0]], model.output_names[0], timeout=0.1)
    assert model.predict([2, 0]).tolist() == [[2, 0]]


def test_threads_get_their_own_answers(session):
    def call(k):
        return session.run(X, [[k, k, k]], Y)[0, 0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, range(2000))) == [2 * k + 1 for k in range(2000)]


def test_run_releases_the_gil(graph):
    """The dequeue can end only if another Python thread gets to run."""
    queue = graph.op("FIFOQueueV2", component_types=["int32"])
    take = graph.op("QueueDequeueV2", [queue], component_types=["int32"])
    put = graph.op("QueueEnqueueV2", [queue, [np.int32(7)]])
    session = pytf.TF_Session(graph)
    threading.Timer(0.1, session.run, kwargs={"targets": put}).start()
    assert session.run([], [], take) == 7


def test_threads_and_config(graph):
    before = psutil.Process().num_threads()
    wide = pytf.TF_Session(graph, threads=16, config={"device_count": {"CPU": 2}})
    assert psutil.Process().num_threads() >= before + 16
    assert [device.type for device in wide.devices()].count("CPU") == 2
    pinned = graph.op("Neg", [1.0], device="GPU:7")
    assert wide.run([], [], pinned) == -1
    with refused("Cannot assign a device"):
        pytf.TF_Session(graph, config={"allow_soft_placement": False}).run([], [], pinned)
    with refused("no ConfigProto field 'device_cont'"):
        pytf.TF_Session(graph, config={"device_cont": 1})


def test_loading_and_running_print_nothing_and_do_not_import_tensorflow(zoo):
    quiet = python("""
import sys, pytf
pytf.TFModel(pytf.sample_model()).predict([1, 2, 3])
assert "tensorflow" not in sys.modules and "oct2py" not in sys.modules
""")
    assert quiet.stdout + quiet.stderr == ""
    quiet = octave("""
      model = zoo ("printing");
      for k = 1:20, assert (model.predict ([k 0 0]), single ([k+1 1 1])); end
    """)
    assert quiet.stdout + quiet.stderr == ""


def test_an_error_keeps_no_argument_alive(session):
    value = np.zeros((1, 2))
    seen = weakref.ref(value)
    gc.disable()
    try:
        with contextlib.suppress(pytf.InvalidArgumentError):
            session.run(X, value, Y)
        del value
        assert seen() is None
    finally:
        gc.enable()
