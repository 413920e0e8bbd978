import numpy as np
import pytest
from support import X, Y, octave, refused

import pytf


def described(graph, op_type, inputs=(), **attributes):
    description = graph.new_operation(op_type, f"{op_type}{len(graph.operation_names())}")
    for item in inputs:
        (description.add_input_list if isinstance(item, list) else description.add_input)(item)
    for name, value in attributes.items():
        description.set_attr(name, value)
    return description


def square(graph, name="square"):
    x = graph.op("Placeholder", dtype="float32")
    return graph.to_function(name, x, graph.op("Square", x))


def test_each_kind_of_attribute_reads_back(graph):
    number, text = graph.op("Const", value=np.float32([1])), graph.op("Const", value=[b"a"])
    index, function = graph.op("Const", value=np.int32(0)), square(graph)
    cases = [
        ("AsString", [number], {"fill": "0", "width": 7, "scientific": True}),
        ("LeakyRelu", [number], {"alpha": 0.25}),
        ("Placeholder", [], {"dtype": "TF_HALF", "shape": (None, 3)}),
        ("Placeholder", [], {"dtype": "TF_BOOL", "shape": "unknown"}),
        ("Placeholder", [], {"dtype": "TF_BOOL", "shape": ()}),
        ("Const", [], {"dtype": "TF_INT8", "value": np.int8([[1, 2]])}),
        ("Squeeze", [number], {"squeeze_dims": [0]}),
        ("Squeeze", [number], {"squeeze_dims": []}),
        ("Bucketize", [number], {"boundaries": [0.5, 1.5]}),
        ("DebugIdentity", [text], {"debug_urls": ["a", ""]}),
        (
            "PaddingFIFOQueueV2",
            [],
            {"component_types": ["TF_FLOAT", "TF_STRING"], "shapes": [(None,), ()]},
        ),
        ("PartitionedCall", [[number]], {"f": "square", "Tout": ["TF_FLOAT"]}),
        (
            "Case",
            [index, [number]],
            {"branches": [function.name] * 2, "Tout": ["TF_FLOAT"], "output_shapes": []},
        ),
    ]
    for op_type, inputs, attributes in cases:
        operation = described(graph, op_type, inputs, **attributes).finish()
        for name, value in attributes.items():
            np.testing.assert_equal(operation.get_attr(name), value)


@pytest.mark.parametrize(
    ("kind", "value"),
    [("list(bool)", [True, False]), ("list(tensor)", [np.int8([1]), np.array(2.0)])],
)
def test_kinds_that_no_cpu_op_has(kind, value):
    from pytf.graph import attrs

    np.testing.assert_equal(attrs.decode(attrs.encode(kind, value, "it")), value)
    assert attrs.decode(attrs.encode(kind, [], "it")) == []


@pytest.mark.parametrize("spelling", ["float32", "single", "TF_FLOAT", np.float32])
def test_type_spellings(graph, spelling):
    assert graph.op("Placeholder", dtype=spelling).outputs[0].type == "TF_FLOAT"


def test_attributes_from_protos(graph, tf):
    shapes = [tf.TensorShape(shape).as_proto().SerializeToString() for shape in ([None, 2], [])]
    description = graph.new_operation("PaddingFIFOQueueV2", "queue")
    description.set_attr_tensor_shape_proto("shapes", shapes)
    description.set_attr_value_proto(
        "component_types", tf.compat.v1.AttrValue(list={"type": [1, 3]}).SerializeToString()
    )
    with refused("not a whole AttrValue"):
        description.set_attr_value_proto("capacity", b"\xff")
    assert description.finish().attributes["shapes"] == [(None, 2), ()]


def test_what_fails_or_is_abandoned_leaves_the_graph_unchanged(graph):
    x = graph.op("Placeholder", dtype="float32", shape=[2, 3], name="x")
    before = graph.to_graph_def()
    described(graph, "Neg", [x])
    with refused("Dimensions must be equal"):
        described(graph, "MatMul", [x, x]).finish()
    with refused("Dimensions must be equal"):
        graph.op("MatMul", [x, np.ones((2, 2))])
    with refused("no MatMul attribute 'transpose'; the choices are 'transpose_a', 'transpose_b'"):
        described(graph, "MatMul", transpose=True)
    with refused("close matches are 'MatMul'"):
        graph.op("Matmul")
    with refused("name must be"):
        graph.op("NoOp", name="has space")
    with refused("Duplicate node name"):
        graph.op("NoOp", name="x")
    with refused("another graph"):
        graph.op("Neg", pytf.TF_Graph().op("Const", value=1))
    assert graph.to_graph_def() == before
    description = described(graph, "NoOp")
    description.finish()
    with refused("already finished"):
        description.finish()


def test_arrays_become_constants_of_the_needed_type(graph):
    x = graph.op("Placeholder", dtype="int16")
    joined = graph.op("ConcatV2", [[x, [7.0]], 0])
    assert (joined.get_attr("N"), [i.type for i in joined.inputs]) == (
        2,
        ["TF_INT16", "TF_INT16", "TF_INT32"],
    )
    assert pytf.TF_Session(graph).run(x, [1], joined).tolist() == [1, 7]
    with refused("input 'y' takes int16 values, and 0.5"):
        graph.op("Mul", [x, 0.5])


def test_a_running_model_can_be_extended_and_survives_a_bad_op(session):
    session.run(X, [[1, 2, 3]], Y)
    with refused("can run InfeedEnqueue"):
        session.graph.op("InfeedEnqueue", [1.0])
    assert session.run(X, [[1, 2, 3]], session.graph.op("Sum", [Y, 1])) == 23
    assert session.run(X, [[1, 2, 3]], X).tolist() == [[1, 2, 3]]


def test_graph_defs_go_both_ways(graph, tf):
    x = graph.op("Placeholder", dtype="float32", name="x")
    graph.op(
        "PartitionedCall", [[x]], f=square(pytf.TF_Graph(), "foreign"), Tout="float32", name="y"
    )
    copy = pytf.TF_Graph.from_graph_def(graph.to_graph_def())
    assert pytf.TF_Session(copy).run("x", 3, "y") == 9
    assert [node.name for node in tf.compat.v1.GraphDef.FromString(copy.to_graph_def()).node] == [
        "x",
        "y",
    ]


def test_gradients(graph):
    x, unused = (graph.op("Placeholder", dtype="float64") for _ in range(2))
    y = graph.op("Mul", [graph.op("Sin", x), x])
    (slope,) = graph.add_gradients([y], [x])
    assert pytf.TF_Session(graph).run(x, 2, slope) == pytest.approx(np.sin(2) + 2 * np.cos(2))
    names = graph.operation_names()
    with refused("gradient|unreachable"):
        graph.add_gradients(y, [x, unused])
    assert graph.operation_names() == names


def test_run_args(session, tf):
    args, other = pytf.TF_SessionRunArgs(), pytf.TF_SessionRunArgs()
    token = args.request_fetch(session.graph.operation(Y), 0)
    args.add_target("NoOp")
    assert args.output_data_type(token) == ""
    with refused("no result yet"):
        args.fetch(token)
    for k in (1, 2):
        args.add_feed(X, 0, [[k, 0, 0]])
        session.run(args)
        assert args.output_data_type(token) == "TF_FLOAT"
        with refused("TF_FLOAT, not TF_INT32"):
            args.fetch(token, "int32")
        assert args.fetch(token, "float32")[0, 0] == 2 * k + 1
        with refused("already fetched"):
            args.fetch(token)
    with refused("not from this object"):
        other.fetch(token)
    assert args.metadata == b""
    args.run_options = {"trace_level": "SOFTWARE_TRACE", "timeout_in_ms": 5000}
    assert tf.compat.v1.RunOptions.FromString(args.run_options).timeout_in_ms == 5000
    args.request_metadata = True
    session.run(args)
    assert tf.compat.v1.RunMetadata.FromString(args.metadata).step_stats.dev_stats
    assert "Mul" in args.profile()
    with refused("another graph"):
        pytf.TF_Session.fromSavedModel(pytf.sample_model()).run(args)


def test_the_same_from_octave():
    octave("""
      graph = TF_Graph ();
      d = graph.newOperation ("PaddingFIFOQueueV2", "queue");
      d.setDevice ("");
      d.setAttr ("component_types", {"single", "TF_INT32"});
      d.setAttr ("shapes", {[NaN 2], []});
      d.setAttr ("capacity", 3);
      d.setAttr ("shared_name", "q%s");
      refused (@() d.setAttr ("size", 1), "'capacity'");
      refused (@() d.setAttr ("capacity", 1.5), "whole number");
      queue = d.finish ();
      assert (queue.Attributes.shapes, {[-1 2], zeros(1, 0)});
      assert ({queue.Device, queue.getAttr("shared_name")}, {"", "q%s"});

      x = graph.op ("Placeholder", {}, "dtype", "single", "name", "x");
      assert (x.Outputs.Shape, "unknown");
      halves = graph.op ("Split", {0, x}, "num_split", 2);
      y = graph.op ("AddN", {[halves.Name ":1"], graph.op("Squeeze", {halves}, "squeeze_dims", [])});
      sess = TF_Session (TF_Graph.fromGraphDef (graph.toGraphDef ()));
      assert (sess.run ("x", [1 2 3 4], y.Name), single ([4 6]));

      args = TF_SessionRunArgs ();
      args.addFeed (x, 0, [1 2 3 4]);
      token = args.requestFetch (halves, 1);
      assert (isempty (args.outputDataType (token)));
      args.RunOptions = struct ("trace_level", "FULL_TRACE", "output_partition_graphs", true);
      args.RunOptions = args.RunOptions;
      args.RequestMetadata = true;
      TF_Session (graph).run (args);
      assert (args.fetch (token), single ([3 4]));
      refused (@() args.fetch (token), "already fetched");
      assert (isa (args.Metadata, "uint8") && any (strfind (args.profile (), "Split")));
      refused (@() TF_Operation (), "TF_Graph.op");
    """)
