import warnings

import numpy as np
import pytest
from support import X, refused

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
