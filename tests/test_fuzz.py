"""Seeded nonsense must give a clean error, and leave everything working."""

import contextlib
import functools
import inspect
import json
import random
import struct

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, X, Y, octave, refused

import pytf
from pytf.base.system.fifo_channel import FifoChannel
from pytf.remote.octave import binary_reader, protocol
from pytf.remote.octave.binary_writer import Writer
from pytf.remote.octave.server import Server
from pytf.remote.sharing import codec

VALUE = [
    "text",
    np.eye(2),
    {"a": np.int8(1), "b": [True, np.array([b"x"], object)]},
    scipy.sparse.eye(2),
]
edits = st.lists(
    st.tuples(st.integers(0, 10**4), st.binary(min_size=1, max_size=4)), min_size=1, max_size=4
)


def saved(value):
    return b"".join(Writer(value, None).buffers())


def damaged(data, changes, length):
    data = bytearray(data)
    for position, replacement in changes:
        position %= len(data)
        data[position : position + len(replacement)] = replacement
    return bytes(data[:length])


@given(changes=edits, length=st.integers(0, 2000))
def test_damaged_arguments(changes, length):
    with contextlib.suppress(pytf.Error, binary_reader.NotExpanded):
        assert binary_reader.read(damaged(saved(VALUE), changes, length), int) is not None


@given(changes=edits, length=st.integers(0, 400))
def test_damaged_messages_between_pythons(changes, length):
    head, *buffers = map(bytes, codec.encode(VALUE, str))
    try:
        codec.decode([damaged(head, changes, length), *buffers], str)
    except Exception as problem:
        assert isinstance(problem, pytf.Error)


def test_limits_are_refused_before_memory_is_taken():
    nested = []
    for _ in range(40):
        nested = [nested]
    with refused("nest at most 32"):
        binary_reader.read(saved(nested), int)
    for value in (np.eye(2), [1, 2]):
        huge = saved(value).replace(struct.pack("<i", 2), struct.pack("<i", 2**31 - 1))
        with refused("damaged"):
            binary_reader.read(huge, int)


def test_the_link_stays_in_step_whatever_a_frame_holds():
    channel, chance = FifoChannel(), random.Random(0)
    server = Server(channel, is_hosted=True)
    with open(channel.disk / "replies", "rb") as replies:

        def call(serial, name, arguments, change=bytes):
            frame = saved([name, protocol.NO_OBJECT, 1, "/", arguments, ""])
            start = len(binary_reader.MAGIC)
            channel.send_to_self(
                frame[:start] + change(frame[start:]).ljust(40) + server.greeting()[-1]
            )
            while (head := protocol.REPLY.unpack(replies.read(protocol.REPLY.size)))[
                1
            ] == protocol.Reply.HEARTBEAT:
                pass
            assert head[0] == serial
            return head[1], replies.read(int(head[3]))

        for serial in range(1, 500):
            changes = [(chance.randrange(999), chance.randbytes(2))]
            name = chance.choice(
                ["TF_Tensor", "pytf.example", "TF_Op", "\udcff", "", "pytf.os.system"]
            )
            change = functools.partial(damaged, changes=changes, length=999)
            assert b"pytf:internal" not in call(serial, name, VALUE[:2], change)[1]
        assert b"pytf:dataLoss" in call(500, "TF_Tensor", [bytes(200_000)])[1]
        assert call(501, "TF_Tensor", [1]) == (protocol.Reply.OBJECT, b"TF_Tensor")
    server.stop()
    channel.remove()


def subjects():
    model, graph = pytf.TFModel(pytf.sample_model()), pytf.TF_Graph()
    operation = graph.op("Placeholder", dtype="float32")
    return [
        model, model.session, graph, operation, graph.new_operation("MatMul", "m"), pytf.TF_SessionRunArgs(),
        model.session.make_callable(feed=X, fetch=Y), pytf.TF_Op("AddV2"), pytf.TF_Op("ConcatV2"), pytf.TF_Tensor(1),
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(3))
def test_wrong_arguments_from_python(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance, objects = random.Random(seed), subjects()
    (closed := pytf.TF_Graph()).close()
    values = [
        None, True, -1, 0, 2, 1.5, np.nan, 2**70, "", "x", X, Y, "scale", "Neg", "transpose_a", "\0", "\ud800", b"\xff",
        [], [X], [[1, 2, 3]], [[], [1]], [None], [[X, Y]], {}, {"x": None}, {1: 2}, np.zeros((0, 0)), np.ones((2, 3)),
        np.array(["a"]), scipy.sparse.eye(3), len, closed, pytf.sample_model(), *objects,
    ]  # fmt: skip
    skipped = {"close", "optimize", "save"}
    calls = [
        getattr(each, name) for each in objects for name, member in inspect.getmembers(type(each), callable)
        if not name.startswith("_") and name not in skipped
    ] + [objects[6], pytf.TFModel, pytf.TF_Session, pytf.TF_Tensor, pytf.TF_Op, pytf.example, pytf.attach, pytf.unshare]  # fmt: skip
    errors = 0
    for _ in range(6000):
        call = chance.choice(calls)
        arguments, options = [], {}
        for parameter in inspect.signature(call).parameters.values():
            if parameter.kind is parameter.VAR_POSITIONAL:
                arguments += chance.choices(values, k=chance.randrange(3))
            elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                arguments.append(chance.choice(values))
            elif chance.random() < 0.2 and parameter.name not in ("target", "cluster"):
                options[parameter.name] = chance.choice(values)
        try:
            call(*arguments, **options)
        except pytf.Error as error:
            errors += 1
            assert not isinstance(error, pytf.InternalError) and len(str(error)) < 1500
    assert errors > 2000
    assert objects[0].predict([1, 2, 3]).tolist() == [[3, 7, 13]]


def test_wrong_arguments_from_octave(tmp_path):
    octave(
        f"""
      rand ("state", 2);
      model = TFModel (pytf.sample_model ()); graph = TF_Graph (); closed = TF_Graph (); delete (closed);
      objects = {{model, model.Session, graph, graph.op("NoOp"), graph.newOperation("MatMul", "m"), TF_SessionRunArgs(), ...
                 model.Session.makeCallable("Feed", "{X}", "Fetch", "{Y}"), TF_Op("AddV2"), TF_Tensor(1)}};
      deep = {{}}; for k = 1:40, deep = {{deep}}; end
      values = [objects, {{[], "", "x", "{X}", "{Y}", "Format", "BatchSize", "Feed", "Timeout", char([0 255]), ["a"; "b"], -1, 2, NaN, ...
                1i, 1:3, eye(3), sparse(3, 3), ones(900, 3), {{}}, {{1, "a"}}, {{"{X}"}}, struct(), struct("x", {{1, 2}}), ...
                struct("pytf_handle__", 5), @sin, containers.Map(), deep, closed, true}}];
      for k = 1:2500
        target = objects{{randi (end)}};
        names = setdiff (methods (target), {{"delete", "disp", "optimize", "TF_Object"}});
        name = names{{randi (end)}};
        args = values(randi (end, 1, randi ([0 4])));
        try
          if (strcmp (name, class (target))), feval (name, args{{:}}); else target.(name) (args{{:}}); end
        catch problem
          assert (strncmp (problem.identifier, "pytf:", 5) && ! strcmp (problem.identifier, "pytf:internal"), "%s: %s", name, problem.message);
        end
        assert (model.predict ([k 0 0]), single ([2*k+1, 1, 1]));
      end
    """,
        cwd=tmp_path,
    )


def test_both_ends_have_the_same_protocol():
    printed = octave("disp (jsonencode (protocol ()))", ROOT / "inst" / "private").stdout
    theirs = json.loads(printed)
    for kinds in (protocol.Request, protocol.Reply):
        assert theirs[kinds.__name__] == {kind.name: kind.value for kind in kinds}
    assert theirs["NO_OBJECT"] == protocol.NO_OBJECT
    assert 8 * theirs["HEAD_LENGTH"] == protocol.REPLY.size
    assert len(theirs["MATRIX_CLASSES"]) + 1 == protocol.Reply.HEARTBEAT


@given(
    st.lists(
        st.sampled_from(["", "é", "a\0", 1.0, saved(["x"])[30:].decode(errors="surrogateescape")]),
        min_size=1,
    )
)
def test_a_long_cell_of_strings_whatever_they_hold(items):
    items = 101 * items
    assert binary_reader.read(saved([items, "after"]), int) == [items, "after"]
