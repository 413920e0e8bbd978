import collections
import re
import warnings

import numpy as np
import pytest
from support import ROOT, X, python, refused

import pytf


def test_one_counter_stepped_from_both_sides(oc, load):
    model = load("counter")
    session, output = model.session, model.output_names[0]
    oc.push(["sess", "output"], [session, output])
    for step in range(3):
        assert session.run(X, 1, output) == 11 * step + 1
        assert oc.eval(f'sess.run ("{X}", 10, output);', nout=1) == 11 * step + 11
    assert oc.pull("sess") is session
    oc.eval("delete (sess); clear sess")
    assert model.predict(0) == 33


def test_a_model_made_in_octave_is_used_in_both(oc, zoo, capfd):
    printed = []
    with warnings.catch_warnings(action="error"):
        oc.eval('model = zoo ("counter"); model.predict (2);', stream_handler=printed.append)
        model = oc.pull("model")
        assert oc.predict(model, 3) == 5
        oc.eval("clear all")
        assert model.predict(1) == 6
    assert not printed and capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "value",
    [np.True_, np.uint8(200), np.int64(2**53 + 1), np.float32(0.1), np.complex64(1j), "é\0", 1.5,
     np.arange(24, dtype="int16").reshape(2, 3, 4), np.eye(2, 3) > 0, np.zeros((0, 3), "uint32")],
    ids=repr,
)  # fmt: skip
def test_values_keep_their_type(oc, value):
    oc.push("value", value)
    for back in (oc.pull("value"), oc.deal({"inside": [value, "text"]}).inside[0, 0]):
        assert type(back) is type(value)
        np.testing.assert_array_equal(back, value, strict=True)


def test_indices_keep_their_meaning(oc):
    array = np.arange(24.0).reshape(2, 3, 4)
    oc.push("a", array)
    assert oc.eval("a(2, 1, 3);", nout=1) == array[1, 0, 2]


def test_oct2py_still_behaves_as_itself(oc, tmp_path):
    import oct2py

    assert oc.size([1, 2, 3], nout=2) == [1, 3]
    assert (oc.eval("unused = 1;"), oc.eval("1 + 1;")) == (None, 2)
    (tmp_path / "a_script.m").write_text("from_script = 4;")
    oc.feval(str(tmp_path / "a_script.m"))
    assert oc.plus(oc.get_pointer("from_script"), 1) == 5
    with pytest.raises(oct2py.Oct2PyError, match=r"TFModel: .* does not exist"):
        oc.TFModel("nowhere")


def test_an_existing_octave_is_connected_and_survives_trouble(load):
    import oct2py

    with oct2py.Oct2Py() as existing:
        existing.push("mine", 1)
        assert pytf.octave(pytf.octave(existing)) is existing
        existing.push("model", slow := load("slow"))
        with pytest.raises(oct2py.Oct2PyError, match="Timed out"):
            existing.eval("model.predict ([3000 0]);", timeout=0.5)
        assert existing.eval("fclose all; model.predict ([1 mine]);").tolist() == [[1, 1]]
        existing.eval("pytf.reset ();")
        with pytest.raises(oct2py.Oct2PyError, match="gone"):
            existing.eval("model.predict ([1 1]);")
        existing.restart()
        assert existing.deal(slow) is slow
    with refused("Oct2Py"):
        pytf.octave(3)


def described(value):
    """A value's types and contents, in a form that can be compared."""
    if isinstance(value, dict):
        return type(value), {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), list(map(described, value))
    if isinstance(value, np.ndarray):
        return type(value), value.dtype, value.shape, described(np.asarray(value).tolist())
    return type(value), repr(value)


@pytest.mark.parametrize(
    "options", [{}, {"oned_as": "column", "convert_to_float": False, "keep_matlab_shapes": True}]
)
def test_connecting_changes_nothing_for_code_that_does_not_use_pytf(options, tmp_path):
    import oct2py
    import pandas
    import scipy.sparse

    (tmp_path / "a_script.m").write_text("from_script = numel (argv); name = count = 1;")
    (tmp_path / "send_call.m").write_text("function y = send_call (x)\n  y = x + 1;\nend")
    (tmp_path / "failing.m").write_text("function y = failing (x)\n  y = send_call ();\nend")
    values = [
        np.array([1, 2, 3]), np.float32([[0.1], [2]]), np.eye(2) > 0, np.array([0.1, 2], ">f8"), True,
        np.ma.array([1.0, 2], mask=[0, 1]), collections.defaultdict(list, a=np.arange(2)), 2**60,
        [True, False], [[1, 2], [3]], (1, "a", [np.int8(1)]), {3}, None, "", b"ab", np.zeros((0, 3)),
        pandas.DataFrame({"a": [1, 2]}), scipy.sparse.csc_matrix(np.eye(2)), np.array(["ab", "cd"]),
    ]  # fmt: skip
    calls = [
        *(
            lambda o, value=value: (o.deal(value), o.class_(value), o.size(value))
            for value in values
        ),
        lambda o: o.rdivide(np.array([1, 2, 3]), 2),
        lambda o: (o.feval("ones", 2, store_as="s"), o.zeros(3), o.pull("s")),
        lambda o: (o.push("p", 2), o.deal((o.get_pointer("p"), 1)), o.plus(o.get_pointer("p"), 1)),
        lambda o: (
            o.eval("1 + 1;"),
            o.eval("q = 1;"),
            o.eval("1;", quiet=True),
            o.eval("q", nout=1),
        ),
        lambda o: o.eval('{struct("a", {1, int8(2)}), struct(), struct("b", {}), single(1), "é"};'),
        lambda o: (o.size(np.ones((2, 3)), nout=2), o.feval("disp", 1), o.feval("pi", nout=0)),
        lambda o: (
            o.feval(str(tmp_path / "a_script.m"), 1, 2),
            o.pull("from_script"),
            o.eval("who ();"),
        ),
        lambda o: (
            o.feval(str(tmp_path / "send_call.m"), 1),
            o.exist("name", "var"),
            o.exist("call"),
        ),
        lambda o: o.feval(str(tmp_path / "failing.m"), 1),
        lambda o: o.eval("error ('mine')"),
        lambda o: o.feval("no_such_function"),
        lambda o: o.eval("disp (1); 2", return_both=False),
    ]

    def outcomes(session):
        for call in calls:
            try:
                yield described(call(session))
            except Exception as problem:
                yield type(problem), str(problem)

    with oct2py.Oct2Py(**options) as plain, pytf.octave(oct2py.Oct2Py(**options)) as connected:
        for number, pair in enumerate(zip(outcomes(plain), outcomes(connected), strict=True)):
            assert pair[0] == pair[1], number
        connected.push("same", pytf.TF_Op("Identity"))
        big = np.int64([2**53 + 1, 1])
        assert connected.call(pytf.TF_Op("Identity"), big).ravel().tolist() == big.tolist()
        assert connected.eval("same.call ([true false]);").dtype == bool


def test_a_new_session_takes_oct2pys_options(oc):
    with pytf.octave(oned_as="column", convert_to_float=True) as columns:
        assert columns.size(np.float32([1, 2, 3])).tolist() == [[3, 1]]
        assert columns.rdivide(np.array([1, 3]), 2).tolist() == [[0.5], [1.5]]
    with refused("no option 'one_d'"):
        pytf.octave(one_d="column")
    oc.feval("ones", 2, store_as="s")
    assert oc.zeros(3).shape == (3, 3) and oc.pull("s").tolist() == [[1, 1], [1, 1]]
    assert oc.deal(collections.defaultdict(list, a=np.int8([1, 2]))).a.dtype == np.int8
    assert oc.deal(np.ma.array([1.0, 2], mask=[0, 1]))[0, 1] != 2
    for dtype in (">f8", ">i8", ">c16", np.longdouble):
        assert oc.deal(np.array([2**52 + 1, 1], dtype))[0, 0] == 2**52 + 1


def test_pytf_is_on_the_path_straight_after_a_restart():
    with pytf.octave() as session:
        session.restart()
        assert session.get_pointer("TF_Graph")


def test_octave_cells_in_ipython(tmp_path):
    page = (ROOT / "doc" / "pages" / "both-languages.md").read_text()
    cells = re.findall(r"```ipython\n(.*?)```", page, re.S)
    code = f"""
from IPython import InteractiveShell
shell = InteractiveShell.instance()
for cell in {cells!r}:
    shell.run_cell(cell).raise_error()
assert shell.user_ns["y"].tolist() == [[3, 7, 13]] and shell.user_ns["g"].dtype == "float32"
"""
    python(code, IPYTHONDIR=tmp_path)
