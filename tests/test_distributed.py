import gc
import os
import pickle
import shutil
import socket
import sys
import threading

import joblib
import numpy as np
import psutil
import pytest
from support import eventually, octave, refused, started

import pytf

SERVER = """
import sys, tensorflow as tf
print(flush=True)
server = tf.distribute.Server({"worker": input().split()}, "worker", int(sys.argv[1]))
print(flush=True)
sys.stdin.read()
"""


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def test_a_graph_split_across_two_tensorflow_servers(graph):
    servers = [started([sys.executable, "-c", SERVER, str(task)]) for task in range(2)]
    try:
        for server in servers:
            server.stdout.readline()
        # Chosen before the slow import, a port could be another test's by now.
        addresses = [free_address(), free_address()]
        for server in servers:
            print(*addresses, file=server.stdin, flush=True)
        for server in servers:
            assert server.stdout.readline()
        x = graph.op("Placeholder", dtype="float32")
        first = graph.op("Square", x, device="/job:worker/task:0", name="first")
        second = graph.op("Neg", first, device="/job:worker/task:1", name="second")
        session = pytf.TF_Session(graph, target=f"grpc://{addresses[0]}")
        assert {device.name for device in session.devices() if device.type == "CPU"} == {
            f"/job:worker/replica:0/task:{task}/device:CPU:0" for task in range(2)
        }
        args = pytf.TF_SessionRunArgs()
        args.add_feed(x, 0, 3)
        token, args.request_metadata = args.request_fetch(second), True
        session.run(args)
        assert args.fetch(token) == -9
        placed = pytf.binding.protos.parse("RunMetadata", args.metadata).step_stats.dev_stats
        assert [
            d.device[-14:] for d in placed if "second" in [n.node_name for n in d.node_stats]
        ] == ["1/device:CPU:0"]
        session.close()
        octave(
            f'assert (TFModel (pytf.sample_model (), "Target", "grpc://{addresses[1]}").predict ([1 2 3]), single ([3 7 13]))'
        )
    finally:
        for server in servers:
            server.kill()
            server.communicate()


def test_an_unreachable_target(graph):
    with refused("no TensorFlow server answered", pytf.UnavailableError):
        pytf.TF_Session(graph, target=f"grpc://{free_address()}")


@pytest.mark.parametrize(
    ("name", "x"), [("vocabulary", ["cat"]), ("line.pb", 3), ("dense.tflite", [1, 2, 3])]
)
def test_a_pickle_needs_no_files(zoo, tmp_path, name, x):
    (shutil.copytree if (zoo / name).is_dir() else shutil.copy)(zoo / name, tmp_path / name)
    model = pytf.TFModel(tmp_path / name)
    pickled = pickle.dumps(model)
    shutil.rmtree(tmp_path)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(pickle.loads(pickled))).predict(x), model.predict(x)
    )


def test_joblib_gets_the_current_weights():
    model = pytf.TFModel(pytf.sample_model())
    model.session.set_variable("offset", [0, 0, 0])
    results = joblib.Parallel(2)(joblib.delayed(model.predict)([k, k, k]) for k in range(3))
    assert np.vstack(results)[:, 0].tolist() == [0, 2, 4]


@pytest.fixture(scope="module")
def cluster():
    import distributed

    local = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, distributed.Client(local, set_as_default=False) as client:
        yield client


def plugins(cluster):
    return cluster.run(
        lambda dask_worker: [name for name in dask_worker.plugins if name.startswith("pytf")]
    )


def test_a_dask_cluster_gives_the_serial_results(cluster):
    import dask.array

    model, x = pytf.TFModel(pytf.sample_model()), np.arange(300.0).reshape(100, 3)
    options = {"cluster": cluster.scheduler.address, "batch_size": 7}
    np.testing.assert_array_equal(model.predict(x, **options), model.predict(x))
    sent = plugins(cluster)
    with refused("would overflow"):
        model.predict(x * 1e38, **options)
    assert plugins(cluster) == sent
    model.session.set_variable("scale", [0, 1, 2])
    np.testing.assert_array_equal(model.predict(x, **options), model.predict(x))
    lazy = dask.array.from_array(x, (50, 3)).map_blocks(model.predict, dtype="float32")
    np.testing.assert_array_equal(cluster.compute(lazy).result(), model.predict(x))
    model.close()
    gc.collect()
    eventually(lambda: not any(plugins(cluster).values()))


def test_a_dask_cluster_from_octave(cluster):
    octave(f"""
      model = TFModel (pytf.sample_model ()); x = rand (50, 3);
      assert (model.predict (x, "Cluster", "{cluster.scheduler.address}", "BatchSize", 8), model.predict (x));
    """)


def test_results_survive_the_loss_of_a_worker(cluster, load):
    model = load("slow")
    x = np.column_stack([np.full(60, 40), np.arange(60) / 100]).astype("float32")
    model.predict(x[:2], cluster=cluster, batch_size=1)
    victim = next(iter(cluster.run(os.getpid).values()))
    threading.Timer(0.3, psutil.Process(victim).kill).start()
    np.testing.assert_array_equal(model.predict(x, cluster=cluster, batch_size=1), x)
    assert victim not in cluster.run(os.getpid).values()
