import datetime
import io
import itertools
import pkgutil
import re
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, X, Y, octave, refused, succeeded

import pytf
from pytf.arrays.formats import arranged
from pytf.arrays.shapes import Shape, fit_batch, shown
from pytf.base import caller


def test_properties():
    model = pytf.TFModel(pytf.sample_model())
    assert (model.input_names, model.output_names) == ([X], [f"{Y}:0"])
    assert model.inputs == [
        {"key": "x", "tensor": f"{X}:0", "type": "TF_FLOAT", "shape": (None, 3)}
    ]
    assert (model.tags, model.signatures, model.directory) == (
        ["serve"],
        ["serving_default"],
        pytf.sample_model(),
    )


def test_signatures_and_keys(load):
    assert load("spectrum").predict([1, 2, 3]).tolist() == [[2, 4, 6]]
    with refused("no input 'x'; the choices are 'spectrum'"):
        load("spectrum").predict({"x": [1, 2, 3]})
    with refused("choose one of 'double', 'half'"):
        load("two")
    with refused("no signature 'twice'; the choices are 'double', 'half'"):
        load("two", signature="twice")
    assert load("two", signature="half").predict([4]) == 2
    assert load("two", input_names="half_x", output_names="PartitionedCall_1").predict([4]) == 2
    with refused(r"takes 2 inputs \('age', 'name'\), not 1"):
        load("people").predict([1])
    with refused("no value is given for the input 'name'"):
        load("people").predict({"age": [1]})


def test_outputs_come_in_natural_order(load):
    assert [y.item() for y in load("twelve").predict(1)] == list(range(1, 13))


def test_one_sample_without_its_batch_axis(load):
    assert load("flatten").predict([[1, 2, 3], [4, 5, 6]]).tolist() == [[1, 2, 3, 4, 5, 6]]
    assert load("image").predict(np.zeros((4, 5))).shape == (1, 4, 5, 1)
    with refused("Format"):
        load("signal").predict(np.zeros((7, 1)))
    assert load("signal").predict(np.zeros((7, 1)), format="TC").shape == (1, 7, 1)


@given(labels=st.permutations("BTC"))
def test_format_moves_each_element_to_its_place(zoo, labels):
    wanted = np.arange(24).reshape(2, 4, 3)
    x = wanted.transpose(["BTC".index(label) for label in labels])
    np.testing.assert_array_equal(
        pytf.TFModel(zoo / "series").predict(x, format="".join(labels)), wanted
    )


@pytest.mark.parametrize("labels", ["TX", "CC", "T", 5, ["TC", "TC"]])
def test_wrong_formats(load, labels):
    with refused("Format"):
        load("series").predict(np.zeros((5, 3)), format=labels)


@given(rows=st.integers(0, 30), size=st.integers(1, 12))
def test_chunks_give_the_whole_result(rows, size):
    model, x = pytf.TFModel(pytf.sample_model()), np.arange(3.0 * rows).reshape(rows, 3)
    np.testing.assert_array_equal(model.predict(x, batch_size=size), model.predict(x), strict=True)


def test_chunks_need_outputs_that_follow_the_batch(load):
    with refused("BatchSize needs outputs with one row for each input row"):
        load("total").predict(np.ones((4, 3)), batch_size=2)
    with refused("one number of rows"):
        load("people").predict([1, 2], ["a"], batch_size=1)


@pytest.mark.parametrize("watching", [True, False])
def test_progress_shows_only_to_someone_watching(load, monkeypatch, watching):
    class Terminal(io.StringIO):
        def isatty(self):
            return watching

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    # The bar shows after two seconds, which this clock reaches at once.
    monkeypatch.setattr("tqdm.std.time", itertools.count().__next__)
    load("spectrum").predict(np.ones((9, 3)), batch_size=3)
    assert ("/9" in terminal.getvalue()) == watching


def test_chunks_stop_when_the_caller_gives_up(load):
    model, gone = load("slow"), caller.Caller()
    gone.has_given_up = (given_up := threading.Event()).is_set
    threading.Timer(0.2, given_up.set).start()
    caller.serve(gone)
    try:
        with refused("interrupted", pytf.CancelledError):
            model.predict(np.full((10**6, 2), 10), batch_size=1)
    finally:
        caller.serve(caller.Caller())


def test_sparse_inputs_and_outputs(load):
    x = scipy.sparse.csc_array([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 0, 4]])
    for options in ({}, {"batch_size": 2}):
        doubled, sums = load("sparse_tf1").predict(x, **options)
        assert (doubled != 2 * x).nnz == 0 and sums.tolist() == [3, 0, 7]
        assert load("sparse_tf2").predict(x, **options).tolist() == [3, 0, 7]
    parts = {"x/indices": [[0, 1]], "x/values": [5], "x/dense_shape": [1, 4]}
    assert load("sparse_tf1").predict(parts)["sums"] == 5


@pytest.mark.parametrize("maker", ["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def test_data_frames(load, maker):
    make = pkgutil.resolve_name(maker)
    people, sample = load("people"), pytf.TFModel(pytf.sample_model())
    for reach in (lambda model: model, lambda model: pytf.attach(pytf.share(model))):
        result = reach(people).predict(make({"extra": [0, 0], "name": ["Al", "Bo"], "age": [3, 4]}))
        assert result["older"].tolist() == [4, 5] and result["greeting"].tolist() == [
            b"Al!",
            b"Bo!",
        ]
        # One column cannot be an input of three values, though it has that input's name.
        points = make({"x": [1.0, 0, 0], "y": [0.0, 1, 0], "z": [0.0, 0, 1]})
        assert reach(sample).predict(points).tolist() == (np.diag([2, 3, 4]) + 1).tolist()
    with refused("not all of 'day' are numbers"):
        sample.predict(make({"day": [datetime.date(2020, 1, 1)], "a": [1.0], "b": [2]}))
    exact = pytf.TF_Op("Identity")(make({"a": [2**53 + 1], "b": [2.0]}))
    assert exact.tolist() == [[2**53 + 1, 2]]
    assert load("line.pb").predict(make({"id": ["a", "b"], "x": [1, 2]}))["y"].tolist() == [
        [3],
        [5],
    ]


def test_a_transposed_array_is_pointed_to_format():
    with refused("not a 3x5 array.*label them with Format"):
        pytf.TFModel(pytf.sample_model()).predict(np.ones((3, 5)))


def test_columns_of_one_name_fit_only_a_matrix(load):
    frame = pd.DataFrame([[1.0, 2, 3]], columns=["x", "x", "y"])
    assert pytf.TFModel(pytf.sample_model()).predict(frame).tolist() == [[3, 7, 13]]
    with refused("two columns of the frame are called 'x'"):
        load("line.pb").predict(frame)


@given(st.lists(st.sampled_from([None, 1, 2]), min_size=1, max_size=3), st.data())
def test_each_format_that_an_error_offers_fits(inner, data):
    declared = Shape([None, *inner])
    array = np.zeros(data.draw(st.lists(st.integers(1, 2), min_size=1, max_size=len(inner))))
    try:
        fit_batch(array, declared, "x")
    except pytf.Error as error:
        offers = re.findall(r"'([BTSC]+)' for (\[.*?\])", str(error))
        assert len(offers) > 1 or "could be" not in str(error)
        for labels, shape in offers:
            assert shown(fit_batch(arranged(array, labels, "x"), declared, "x").shape) == shape


def test_a_type_checker_knows_what_comes_back(tmp_path):
    code = "import pytf\nm = pytf.TFModel('m')\n" + "".join(
        f"reveal_type({call})\n"
        for call in (
            "m([1])",
            "m.predict({'x': 1})",
            "m.jacobian(1)",
            "pytf.octave()",
            "pytf.attach('')",
            "m.session.run()",
        )
    )
    (tmp_path / "use.py").write_text(code)
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-oct2py.*]\nfollow_untyped_imports = True\n")
    words = [sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"]
    found = re.findall(
        'Revealed type is "(.*)"', succeeded(words, {"MYPYPATH": ROOT}, cwd=tmp_path).stdout
    )
    assert len(found) == 6 and "Any" not in found and found[1].startswith(("dict", "builtins.dict"))


def test_examples(load):
    serialized = pytf.example(
        {"size": [[1.0, 2], [3, 4]], "count": [[2**53 + 1], None], "label": "é"}
    )
    parsed = load("examples").predict({"x": serialized})
    assert parsed["size"].tolist() == [[1, 2], [3, 4]]
    assert parsed["count"].tolist() == [2**53 + 1, -1]
    assert parsed["label"].tolist() == ["é".encode()] * 2
    with refused("'a: 1', 'b: 2'"):
        pytf.example({"a": [1], "b": [1, 2]})


def test_the_same_from_octave(zoo):
    octave("""
      assert (zoo ("twelve").predict (1), num2cell (single (1:12)));
      [one, two] = predict (zoo ("twelve"), 1);
      assert ([one, two], single ([1 2]));
      assert (zoo ("two", "signature", "half").predict ([4; 8]), single ([2 4]));
      refused (@() zoo ("spectrum").predict (struct ("x", 1)), "'spectrum'");

      people = zoo ("people");
      assert ({people.Inputs.Key; people.Inputs.Type; people.Inputs.Shape},
              {"age", "name"; "TF_INT64", "TF_STRING"; -1, -1});
      assert (people.predict (3, "Format"), {{"Format!"}, int64(4)});
      by_key = people.predict (struct ("age", [1 2], "name", {{"a", "b"}}), "BatchSize", 1);
      assert (by_key, struct ("greeting", {{"a!", "b!"}}, "older", int64 ([2 3])));

      x = reshape (1:150, 50, 3);
      assert (zoo ("series").predict (x, "Format", "TC"), single (reshape (x, 1, 50, 3)));
      x = reshape (1:120, 4, 5, 3, 2);
      assert (zoo ("colour").predict (x, "format", "SSCB"), single (permute (x, [4 1 2 3])));
      refused (@() zoo ("signal").predict (ones (7, 1)), "Format");

      x = sparse ([0 1 0 2; 0 0 0 0; 3 0 0 4]);
      [doubled, sums] = predict (zoo ("sparse_tf1"), x);
      assert (issparse (doubled) && isequal (doubled, 2 * x) && isequal (sums, [3 0 7]));
      assert (zoo ("sparse_tf2").predict (x, "BatchSize", 2), single ([3 0 7]));

      columns = struct ("size", [1 2; 3 4], "count", {{int8(5), []}}, "label", {{"a", "b"}});
      [count, label, sizes] = predict (zoo ("examples"), pytf.example (columns));
      assert ({count, label, sizes}, {int64([5 -1]), {"a", "b"}, single([1 2; 3 4])});
      assert (regexp (evalc ("people"), 'input +age +int64 +\\[\\?\\]'));
    """)
