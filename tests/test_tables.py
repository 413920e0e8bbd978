"""Tables as people and spreadsheets save them, through `pytf run`."""

import contextlib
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
     '"a","b"\n"1",1.5,2\n"2",-3,4', ",,\n,a,b\n,1.5,2\n,-3,4", "Year,2024\n\na,b\n1.5,2\n-3,4", "Run 7, in May\n\na,b\n1.5,2\n-3,4",
     "# rows: 2\n# columns: 2\n 1.5 2\n -3 4", "#a,b\n1.5,2\n-3,4", "a,,b\n1.5,,2\n-3,,4", ",,1.5,2\n,,-3,4", "2024 survey\na,b\n1.5,2\n-3,4",
     ",1.5,2\n,-3,4", "Title,\n1.5,2\n-3,4"],
)  # fmt: skip
def test_the_same_table_in_many_forms(text):
    assert read(text) == [[1.5, 2], [-3, 4]]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [("1,y\n3,4", "line 1: 'y' is not a number"), ("1,2\n\n3,\n5,6", "line 3: a value is missing"), ("1,2\n3\n5,6", "line 2: it has 1 col"),
     ("1,234;2\n3;4", "'1,234' is ambiguous"), ("0,1\n5,2", "line 1: .*--header"), ("NA\n1", "line 1"), ("a,b\n", "no rows"),
     ("a,b\n#DIV/0!,#DIV/0!\n1,2", "line 2: '#DIV/0!'"), ('""\n1', "line 1: a value is missing"), ("1,2\n# note\n3,4", "line 2"),
     ("1,2\n3,4\n5,6,7", "line 3: it has 3 col"), (b"caf\xe9,b\n1,2", "--encoding"), ('1,2\n"3,4\n5,6', "line 2"), ("", "no rows"),
     ("a,b\nm,kg\n1,2", "line 2: 'm'.*--skip 2"), ("a,b\nfailed\n1,2", "line 2"), ("x\n<0.01\n1", "line 2"), ("#NV;#NV\n1;0", "line 1: '#NV'"),
     ("#¡DIV/0!\n1", "line 1"), ("5%,10%\n1,2", "line 1: .*--header"), ("1.0D+00 2.0D+00\n1 2", "line 1"), ("lost,lost\n1,2", "line 1"),
     ("a,b\n,1\n,3", "line 2: a value is missing"), (",400,500\n0,1,2", "--header"), ('x\n"1,234.5"\n9.5', "line 2: .*groups"),
     ("a;b\n1,250;2,500", "--decimal-comma"), ("id,0,1\na,5,2", "--header"), ("1,2\nx,y\n3,4", "line 2"), ("1 2\n3\t4", "--delimiter")],
)  # fmt: skip
def test_what_is_unclear_names_the_cause(text, pattern):
    with refused(pattern):
        read(text)


def test_options_settle_what_is_unclear():
    assert read("0,1\n5,2", header=True) == [[5, 2]]
    assert read("0,1\n5,2", header=False) == [[0, 1], [5, 2]]
    assert read("1,5\n2,5", delimiter=";") == [[1.5], [2.5]]
    assert read("é\tb\n1\t2".encode("utf-16"), encoding="utf-16", columns=["2", "É"]) == [[2, 1]]
    assert read("a,b\nm,kg\n1,2\nsum,3", skip=[2, 4]) == [[1, 2]]
    assert read("1,250\n2,500", decimal_comma=True) == [[1.25], [2.5]]
    assert read("id,a\n#1,5\n#2,6\nx,7", keep=["1"]) == [[5], [6], [7]]
    assert read("a,notes\n5,\n6,", columns=["1"]) == [[5], [6]]
    assert read("x,5\ny,6", keep=["1"]) == [[5], [6]]
    with refused("line 2: a value is missing"):
        read("id,a,b\ns1,,\ns2,1,0", keep=["id"])
    with refused("--header"):
        read("id,review\na,good", TEXT, keep=["1"])
    with refused("no column 'c'; the choices are 'a', 'b'"):
        read("a,b\n1,2", columns=["c"])


@given(st.lists(st.lists(st.sampled_from(["1", "2.5", "s", "t", "", "#3", "#NV", "5%"]), min_size=2, max_size=2), min_size=1, max_size=4), st.sampled_from([(), ["1"]]))  # fmt: skip
def test_below_a_header_each_row_gives_a_result_or_an_error(rows, keep):
    rows = [*filter(any, rows), ["7", "8"]]
    with contextlib.suppress(pytf.InvalidArgumentError):
        assert len(read("\n".join(map(",".join, [["a", "b"], *rows])), keep=keep)) == len(rows)


@pytest.mark.parametrize("text", ['id,text\n1,"rain\n2,sun', 'id\ttext\n1\t"So" he said\n2\t"a"'])
def test_a_stray_quote_swallows_no_rows(text):
    with refused("line 2: a cell starts with a quote"):
        read(text, TEXT)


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


def test_repeated_options_add_up(cli):
    Path("in.csv").write_text("id,run,a,b,c\n7,8,1,2,3")
    assert "--keep" in cli("run", pytf.sample_model(), "in.csv")[2]
    printed = cli("run", pytf.sample_model(), "in.csv", "--keep", "id", "--keep", "run")[1]
    assert printed == "id,run,y_1,y_2,y_3\n7,8,3.0,7.0,13.0\n"


def test_one_sequence_is_written_with_a_row_for_each_step():
    writing.write(file := io.BytesIO(), {"y": np.array([[[1, 2], [3, 4]]])})
    assert file.getvalue() == b"1,2\n3,4\n"


@pytest.mark.parametrize(
    ("text", "options", "meant"),
    [
        ("1.0,0.0,1.0", [], np.float32),
        ("1,0,1", ["--no-codes"], np.float32),
        ("1,0,300", [], "fit neither"),
        ("-100,3,90", ["--no-codes"], np.float32),
        ("-100,3,90", [], np.int8),
        ("1,0,1", ["--codes"], np.int8),
        ("1.0,0.0,1.0", ["--codes"], np.int8),
        ("1,0,1", [], "fit both, so say which they are with --codes or --no-codes"),
        ("1.5,0,1", ["--codes"], "1.5"),
        ("1,0,300", ["--codes"], "300"),
    ],
)
def test_numbers_for_a_quantized_input(cli, zoo, load, text, options, meant):
    Path("x.csv").write_text(text)
    status, _, said = cli("run", zoo / "quantized.tflite", "x.csv", "-o", "y.npy", *options)
    if isinstance(meant, str):
        assert status == 1 and meant in said
    else:
        expected = load("quantized.tflite").predict(
            np.loadtxt("x.csv", meant, delimiter=",", converters=float, ndmin=2)
        )
        np.testing.assert_array_equal(np.load("y.npy"), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "zero", "kind"), [("uint8", 0, np.uint8), ("int8", -128, np.float64)]
)
def test_pixels_for_an_input_that_is_quantized_in_steps_of_one(dtype, zero, kind):
    field = Field("x", ("x",), dtypes.from_numpy(np.dtype(dtype)), (None, 3), scale=1, zero=zero)
    read = reading.read(b"0,17,255", "x.csv", [field], reading.Options()).inputs[""]
    np.testing.assert_array_equal(read, kind([[0, 17, 255]]), strict=True)


def test_mat_files_as_matlab_writes_them(cli, zoo):
    scipy.io.savemat("x.mat", {"a": np.uint8([[1, 0, 1]]), "b": [[1.0, 0, 1]]})
    # MATLAB stores whole doubles as bytes, and notes their class apart.
    data = bytearray(Path("x.mat").read_bytes())
    data[144] = 6
    Path("x.mat").write_bytes(data)
    assert "choose one, as in x.mat:a" in cli("run", zoo / "quantized.tflite", "x.mat")[2]
    results = [cli("run", zoo / "quantized.tflite", f"x.mat:{name}") for name in "ab"]
    assert results[0] == results[1] and "." in results[0][1]
    assert (
        "--codes is for tables" in cli("run", zoo / "quantized.tflite", "x.mat:a", "--no-codes")[2]
    )
    assert "--columns is for tables" in cli("run", zoo / "linear", "x.mat:a", "--columns", "1")[2]
    scipy.io.savemat("s.mat", {"s": {"u": [1.0, 0, 1], "v": 0}, "t": {}})
    assert "as in s.mat:s.u" in cli("run", zoo / "quantized.tflite", "s.mat:s")[2]
    assert cli("run", zoo / "quantized.tflite", "s.mat:s.u") == results[0]
    assert "holds no array" in cli("run", zoo / "linear", "s.mat:t")[2]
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
