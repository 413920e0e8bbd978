"""Tables as people and spreadsheets save them, through `pytf run`."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import arrays_in, refused, succeeded

import pytf
from pytf.binding import dtypes
from pytf.cli.tables import reading, writing
from pytf.formats.signature import Field

NUMBERS = Field("x", (), dtypes.FLOAT, (None, 2))
WHOLE = Field("x", (), dtypes.INT64, (None, 2))
TEXT = Field("text", (), dtypes.STRING, (None,))


def read(text, field=NUMBERS, name="x.csv", **options):
    data = text if isinstance(text, bytes) else text.encode()
    (values,) = reading.read(data, name, [field], reading.Options(**options)).inputs.values()
    return values.tolist()


@pytest.mark.parametrize(
    "text",
    ["1.5,2\n-3,4e0", "\ufeffa,b\r\n1.5,2\r\n\r\n-3,4\r\n,\r\n", "Run 7, in May\n\na;b\n1,5;2\n-3;4\n", "1.5\t2\n-3\t4\n",
     " 1.5  2\n  -3  4 \n", '"1.5", "2",\n"-3", "4",\n', ",a,b\n0,1.5,2\n1,-3,4\n", "# note, 5\nsep=;\n1.5;2\n-3;4",
     "x,y\n1.5,2\n-3,4", "1.5,2,\n \n-3,4\n", ",0,1\n0,1.5,2\n1,-3,4", "# a b\n1.5 2\n-3 4", "1.5,+2\r\u22123,4\r",
     '"a","b"\n"1",1.5,2\n"2",-3,4', ",,\n,a,b\n,1.5,2\n,-3,4", "a,b\nm,kg\n1.5,2\n-3,4", ",1.5,2\n,-3,4", "Title,\n1.5,2\n-3,4"],
)  # fmt: skip
def test_the_same_table_in_many_forms(text):
    assert read(text) == [[1.5, 2], [-3, 4]]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [("1,y\n3,4", "line 1: 'y' is not a number"), ("1,2\n\n3,\n5,6", "line 3: a value is missing"), ("1,2\n3\n5,6", "line 2: it has 1 col"),
     ("1,234;2\n3;4", "'1,234' is ambiguous"), ("0,1\n5,2", "line 1: .*--header"), ("NA\n1", "line 1"), ("a,b\n", "no rows"),
     ("a,b\n#DIV/0!,#DIV/0!\n1,2", "line 2: '#DIV/0!'"), ('""\n1', "line 1: a value is missing"), ("1,2\n# note\n3,4", "line 2"),
     ("1,2\n3,4\n5,6,7", "line 3: it has 3 col"), (b"caf\xe9,b\n1,2", "--encoding"), ('1,2\n"3,4\n5,6', "line 2"), ("", "no rows")],
)  # fmt: skip
def test_what_is_unclear_names_the_cause(text, pattern):
    with refused(pattern):
        read(text)


def test_options_settle_what_is_unclear():
    assert read("0,1\n5,2", header=True) == [[5, 2]]
    assert read("0,1\n5,2", header=False) == [[0, 1], [5, 2]]
    assert read("1,5\n2,5", delimiter=";") == [[1.5], [2.5]]
    assert read("é\tb\n1\t2".encode("utf-16"), encoding="utf-16", columns=["2", "É"]) == [[2, 1]]
    with refused("no column 'c'; the choices are 'a', 'b'"):
        read("a,b\n1,2", columns=["c"])


def test_whole_numbers_stay_exact():
    assert read("9007199254740993,2.0\nTRUE,-4", WHOLE) == [[9007199254740993, 2], [1, -4]]
    with refused("'0x10' is not a number"):
        read("1,0x10", WHOLE)


@pytest.mark.parametrize(
    ("text", "name", "right"),
    [("apple\nbanana\ntext\ncherry", "x.csv", "apple|banana|text|cherry"), ("Text\napple\n\n7", "x.csv", "apple|7"),
     ('""\na\n""', "x.csv", "|a|"), ('a, "b"\nc; d', "x.txt", 'a, "b"|c; d'), ('id;text\n1;"a\nb"\n2;', "x.csv", "a\nb|")],
)  # fmt: skip
def test_no_row_of_text_is_dropped(text, name, right):
    assert np.ravel(np.array(read(text, TEXT, name), object)).tolist() == right.encode().split(b"|")


def test_columns_go_by_name_and_formulas_stay_text(cli, zoo):
    Path("in.csv").write_text(
        'Staff list\n\nid;Name ;AGE\n01;"=1+1";9007199254740993\n;;\n=2;"a, b";4\n'
    )
    assert cli("run", zoo / "people", "in.csv", "--keep", "id") == (
        0,
        "id,greeting,older\n01,'=1+1!,9007199254740994\n'=2,\"a, b!\",5\n",
        "pytf run: 'in.csv': skipped 1 row above the data and 1 empty row\n",
    )


def test_standard_input_and_other_outputs(cli):
    table = "id,z,y,x\nA,3,2,1\n"
    words = ["run", pytf.sample_model(), "-", "--columns", "x,y,z"]
    assert (
        succeeded([sys.executable, "-m", "pytf", *words], stdin=None, input=table).stdout
        == "3.0,7.0,13.0\n"
    )
    Path("in.TSV").write_text(table.replace(",", "\t"))
    for name in ("out.tsv", "out.npz"):
        cli("run", pytf.sample_model(), "in.TSV", "--keep", "1", "-o", name)
    assert Path("out.tsv").read_text() == "id\ty_1\ty_2\ty_3\nA\t7.0\t7.0\t5.0\n"
    assert arrays_in("out.npz")["id"] == [b"A"]


def test_mat_files_as_matlab_writes_them(cli, zoo):
    scipy.io.savemat("x.mat", {"a": np.uint8([[1, 0, 1]]), "b": [[1.0, 0, 1]]})
    # MATLAB stores whole doubles as bytes, and notes their class apart.
    data = bytearray(Path("x.mat").read_bytes())
    data[144] = 6
    Path("x.mat").write_bytes(data)
    assert "choose one, as in x.mat:a" in cli("run", zoo / "quantized.tflite", "x.mat")[2]
    results = [cli("run", zoo / "quantized.tflite", f"x.mat:{name}") for name in "ab"]
    assert results[0] == results[1] and "." in results[0][1]
    scipy.io.savemat("s.mat", {"s": np.array([([1.0],), ([2.0],)], [("x", object)])})
    assert "struct array of 2" in cli("run", zoo / "linear", "s.mat")[2]


@given(
    arrays.arrays(
        "float32", arrays.array_shapes(min_dims=2, max_dims=2), elements=st.floats(width=32)
    )
)
def test_numbers_come_back_exactly(array):
    writing.write(file := io.BytesIO(), {"y": array})
    np.testing.assert_array_equal(np.float32(read(file.getvalue())), array)


@given(st.lists(st.text('ab,"\n;é', max_size=4), min_size=1, max_size=5))
def test_texts_come_back_exactly(texts):
    right = [text.encode() for text in texts]
    writing.write(file := io.BytesIO(), {"text": np.array(right, object), "n": np.ones(len(texts))})
    assert read(file.getvalue(), TEXT) == right
    assert pd.read_csv(io.BytesIO(file.getvalue()), keep_default_na=False).text.tolist() == texts
