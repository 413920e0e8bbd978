import gc
import os
import pickle
import stat
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import scipy.sparse
from support import IS_WINDOWS, X, Y, eventually, octave, octave_command, refused, started

import pytf
from pytf.base.system import sockets


@pytest.fixture
def attached():
    addresses = []

    def attach(shared):
        addresses.append(pytf.share(shared))
        return pytf.attach(addresses[-1])

    yield attach
    for address in addresses:
        pytf.unshare(address)


def test_one_counter_in_two_octaves_and_a_python(zoo):
    code = 'model = zoo ("counter"); model.predict (1); disp (pytf.share (model)); fflush (stdout); fgetl (stdin); disp (model.predict (1000))'
    with started(octave_command(code)) as owner:
        address = owner.stdout.readline().strip()
        model = pytf.attach(address)
        assert model.predict(10) == 11
        octave(
            'assert (pytf.attach (getenv ("ADDRESS")).predict (100), single (111))', ADDRESS=address
        )
        assert owner.communicate("go\n")[0] == "1111\n"
    with refused("TFModel.predict: nothing is shared", pytf.UnavailableError):
        model.predict(1)


def test_a_proxy_has_the_same_methods(attached, load):
    local = pytf.TFModel(pytf.sample_model())
    model = attached(local)
    assert isinstance(model, pytf.TFModel) and model.inputs == local.inputs
    assert model.predict({"x": pytf.TF_Tensor([1, 2, 3])})["y"].tolist() == [[3, 7, 13]]
    model.session.set_variable("offset", np.zeros(3, ">f4"))
    assert local.predict([1, 1, 1]).tolist() == [[2, 3, 4]]
    total = model.session.graph.op("Sum", [model.session.graph.operation(Y), 1])
    assert model.session.make_callable(feed=X, fetch=total)([[1, 1, 1]]) == 9
    args = pytf.TF_SessionRunArgs()
    args.add_feed(X, 0, [[1, 1, 1]])
    token = args.request_fetch(total)
    model.session.run(args)
    assert args.fetch(token) == 9
    assert pickle.loads(pickle.dumps(model)).signatures == ["serving_default"]
    with refused("TFModel.predict: input 'x' takes shape", pytf.InvalidArgumentError):
        model.predict([1, 2])
    assert attached(load("people")).predict([1], [b"\xff\0"])[0].tolist() == [b"\xff\0!"]
    assert attached(load("sparse_tf1")).predict(scipy.sparse.eye(2))[0].sum() == 4
    model.close()
    with refused("released"):
        model.predict([1, 2, 3])
    assert local.predict([1, 1, 1]).any()


def test_octaves_array_rules_pass_through_a_proxy(session, load):
    addresses = {"SESSION": pytf.share(session), "MODEL": pytf.share(load("people"))}
    octave(
        f"""
      sess = pytf.attach (getenv ("SESSION"));
      assert (class (sess), "TF_Session");
      assert (sess.run ({{"{X}"}}, {{[1 2 3]}}, {{"{Y}"}}), single ([3 7 13]));
      assert (sess.Graph.op ("Const", {{}}, "value", [1 2]).Outputs.Shape, 2);
      assert (class (sess.devices ()(1).Incarnation), "uint64");
      [greeting, older] = predict (pytf.attach (getenv ("MODEL")), [1 2], {{"a", "b"}}, "BatchSize", 1);
      assert ({{greeting, older}}, {{{{"a!", "b!"}}, int64([2 3])}});
    """,
        **addresses,
    )
    list(map(pytf.unshare, addresses.values()))


@pytest.mark.system
def test_parcellfun_workers_use_one_model(load):
    address = pytf.share(counter := load("counter"))
    octave(
        """
      pkg load parallel
      address = getenv ("ADDRESS");
      counts = parcellfun (2, @(k) pytf.attach (address).predict (1), num2cell (1:6), "VerboseLevel", 0);
      assert (sort (counts), single (1:6));
    """,
        ADDRESS=address,
    )
    pytf.unshare(address)
    assert counter.predict(0) == 6


def test_clients_that_stall_or_die_disturb_nobody_and_hold_nothing(session):
    def callables():
        return [each for each in gc.get_objects() if type(each) is pytf.TF_Callable]

    address = pytf.share(session)
    code = f"import pytf; held = pytf.attach({address!r}).make_callable(target='NoOp'); print(flush=True); input()"
    before = set(callables())
    with sockets.connect(address) as stalled, started([sys.executable, "-c", code]) as client:
        if not IS_WINDOWS:
            os.write(stalled.fileno(), b"\0\0")
        client.stdout.readline()
        (held,) = (weakref.ref(new) for new in set(callables()) - before)
        client.kill()
        eventually(lambda: held() is None)
        proxy = pytf.attach(address)
        assert proxy.get_variable("scale").tolist() == [2, 3, 4]
    pytf.unshare(address)
    assert IS_WINDOWS or not os.path.exists(os.path.dirname(address))
    for call in (proxy.devices, lambda: pytf.attach(address)):
        with refused("owner has stopped"):
            call()


def test_nothing_listens_until_share_and_then_only_a_private_socket():
    code = "import pytf; m = pytf.TFModel(pytf.sample_model()); print(flush=True); input(); print(pytf.share(m), flush=True); input()"
    with started([sys.executable, "-c", code]) as owner:
        owner.stdout.readline()
        assert not [c for c in psutil.Process(owner.pid).net_connections("all") if c.laddr]
        print(file=owner.stdin, flush=True)
        address = owner.stdout.readline().strip()
        assert [c.laddr for c in psutil.Process(owner.pid).net_connections("all") if c.laddr] == [
            address
        ]
        assert stat.S_IMODE(os.stat(os.path.dirname(address)).st_mode) == 0o700
        owner.communicate("\n")


@pytest.mark.system
def test_another_user_is_refused(session):
    address = pytf.share(session)
    code = f"""
import os, pytf
attach = pytf.attach
os.seteuid(65534)
try: attach({address!r})
except pytf.PermissionDeniedError as error: print(error)
"""
    assert "another user" in started([sys.executable, "-c", code]).communicate()[0]
    pytf.unshare(address)


@pytest.mark.parametrize("through_proxy", [False, True])
def test_concurrent_predictions_are_merged(load, attached, through_proxy):
    """With this timeout, the calls return only by filling a batch together."""
    model = load("lookup", max_batch_size=4, batch_timeout=3600)
    predict = (attached(model) if through_proxy else model).predict
    with ThreadPoolExecutor(4) as pool:
        assert [y.tolist() for y in pool.map(predict, [[2], [0], [1], [0]])] == [
            [30],
            [10],
            [20],
            [10],
        ]
        futures = [pool.submit(predict, [index]) for index in (0, 1, 99, 2)]
    assert [future.result().item() for future in futures if not future.exception()] == [10, 20, 30]
    assert "99" in str(futures[2].exception())
    assert len(predict([0] * 9)) == 9


@pytest.mark.parametrize(
    ("name", "x"), [("dense", [1, 2, 3]), ("tf1", [1, 2]), ("vocabulary", ["cat"])]
)
def test_batching_reads_live_weights_and_tables(load, name, x):
    """With this timeout, the calls return only by filling a batch together."""
    model, plain = load(name, max_batch_size=2, batch_timeout=3600), load(name)
    for each in (model, plain):
        for variable in each.session.variables()[:1]:
            each.session.set_variable(variable.name, 2 * each.session.get_variable(variable.name))
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(model.predict, [x, x]):
            np.testing.assert_allclose(result, plain.predict(x), rtol=1e-5)


def test_models_that_cannot_be_batched(load):
    with refused("without state"):
        load("random", max_batch_size=4)
    with refused("free batch axis"):
        load("total", max_batch_size=4)
