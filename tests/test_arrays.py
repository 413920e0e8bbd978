from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import X, octave, refused

import pytf

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = [
    *INTEGERS,
    "bool",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
    "string",
]


def flattener(dtype, shape):
    """Gives its input back, and flat in TensorFlow's order, which any layout fault changes."""
    graph = pytf.TF_Graph()
    x = graph.op("Placeholder", dtype=dtype, shape=shape)
    fetches = [graph.op("Identity", [x]), graph.op("Reshape", [x, [-1]])]
    return pytf.TF_Session(graph).make_callable(feed=x, fetch=fetches)


@pytest.mark.parametrize("dtype", TYPES)
@given(shape=arrays.array_shapes(min_dims=0, max_dims=6, min_side=0, max_side=3), data=st.data())
def test_every_type_rank_and_layout_keeps_its_indices(dtype, shape, data):
    if dtype == "string":
        x = data.draw(arrays.arrays(object, shape, elements=st.binary(max_size=40)))
    elif dtype == "bfloat16":
        x = data.draw(arrays.arrays("int8", shape)).astype(ml_dtypes.bfloat16)
    else:
        x = data.draw(arrays.arrays(dtype, shape))
    x = x.transpose(data.draw(st.permutations(range(x.ndim))))
    same, flat = flattener(dtype, [None] * x.ndim)(x)
    assert (same.dtype, same.shape) == (x.dtype, x.shape) and same.flags.writeable
    np.testing.assert_array_equal(flat, x.ravel())


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex128", "uint64"])
def test_large_arrays_in_any_layout(dtype):
    block = (
        np.random.default_rng(0)
        .integers(0, 2 if dtype == "bool" else 100, (70, 31, 5, 29))
        .astype(dtype)
    )
    call = flattener(dtype, None)
    for x in (
        block,
        block.T,
        block.transpose(2, 0, 3, 1),
        block[::-1, ::2],
        block.byteswap().view(block.dtype.newbyteorder()),
    ):
        np.testing.assert_array_equal(call(x)[1], x.ravel())


def test_every_type_and_rank_from_octave():
    octave(f"""
      rand ("state", 1);
      types = strsplit ("{" ".join(TYPES)}");
      for type = types, for rank = 0:6, for most = [3, round(2e5 ^ (1 / max (rank, 1)))]
        dims = most - randi ([0 2], 1, rank);
        if (strcmp (type{{1}}, "string")), dims = min (dims, 4); end
        sizes = [ones(1, 2 - rank), dims];
        x = reshape (randi (100, 1, prod (sizes)), sizes);
        switch (type{{1}})
          case "bool", x = x > 50;
          case {{"float16", "bfloat16", "float32"}}, x = single (x);
          case "complex64", x = single (x + 1i);
          case "complex128", x = x + 1i;
          case "string", x = arrayfun (@num2str, x, "UniformOutput", false);
          case "float64"
          otherwise, x = cast (x, type{{1}});
        end
        graph = TF_Graph ();
        p = graph.op ("Placeholder", {{}}, "dtype", type{{1}}, "shape", dims);
        y = TF_Session (graph).run (p, x, {{graph.op("Identity", {{p}}), graph.op("Reshape", {{p, TF_Tensor(int32 (-1), "Shape", 1)}})}});
        flat = reshape (permute (x, ndims (x):-1:1), 1, []);
        if (iscell (x) && rank == 0), x = x{{1}}; end
        assert (class (y{{1}}), class (x));
        assert (isequal (y, {{x, flat}}), "%s of rank %d", type{{1}}, rank);
      end, end, end
    """)


@given(
    value=st.one_of(
        st.integers(-(2**63), 2**64 - 1),
        st.floats(),
        st.integers(-300, 300).map(float),
        st.sampled_from([2.0**63, 2.0**64, -(2.0**63)]),
    ),
    dtype=st.sampled_from([*INTEGERS, "bool"]),
)
def test_a_value_becomes_an_integer_exactly_or_not_at_all(value, dtype):
    least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if np.isfinite(float(value)) and Fraction(value).denominator == 1 and least <= value <= most:
        assert pytf.TF_Tensor(value, data_type=dtype).value().item() == value
    else:
        with refused(dtype):
            pytf.TF_Tensor(value, data_type=dtype)


@pytest.mark.parametrize(
    ("value", "dtype", "pattern"),
    [
        (1.5, "int32", "1.5 is not a whole number"),
        (300, "uint8", "300 is not in the range 0 to 255"),
        (1e39, "float32", "would overflow"),
        (70000, "float16", "would overflow"),
        (3.4e38, "bfloat16", "would overflow"),
        (1e39j, "complex64", "would overflow"),
        (1 + 0j, "float32", "not complex"),
        (1, "string", "not numbers"),
        ([[1], [1, 2]], "float32", "equal length"),
        (["a", 1], "string", "not 1"),
        (np.ma.masked_equal([1, 2], 1), "int64", "masked"),
    ],
)
def test_lossy_values_are_refused(value, dtype, pattern):
    with refused(f"input 'Placeholder' .*{pattern}"):
        flattener(dtype, None)(value)


def test_infinity_nan_and_rounding_are_no_overflow():
    np.testing.assert_array_equal(
        flattener("float32", None)([np.inf, np.nan, 0.1, 1e-60])[0],
        np.float32([np.inf, np.nan, 0.1, 0]),
    )


@pytest.mark.parametrize(
    ("given_shape", "declared", "fitted"),
    [
        ((), [1, 1], (1, 1)), ((1, 1), [], ()), ((1, 4), [None], (4,)), ((4, 1), [4], (4,)),
        ((2, 4, 5), [None, 4, 5, 1], (2, 4, 5, 1)), ((1, 3), [None, 3], (1, 3)), ((0, 3), [None, 3], (0, 3)),
        ((3, 1), [None, 3], None), ((6,), [2, 3], None), ((2, 3), [None], None), ((1, 2), [], None),
    ],
)  # fmt: skip
def test_the_rank_comes_from_the_tensor(given_shape, declared, fitted):
    call = flattener("float32", declared)
    if fitted is None:
        with refused("takes shape"):
            call(np.zeros(given_shape))
    else:
        assert call(np.zeros(given_shape))[0].shape == fitted


def test_strings_are_bytes():
    texts = [[b"", "é".encode(), bytes([0, 255, 10, 13, 26, 0])], [b"a", b"b" * 100, b"\0"]]
    assert flattener("string", [2, 3])(texts)[0].tolist() == texts
    many = [b"%d\0" % k * (k % 9) for k in range(5000)]
    assert flattener("string", [None])(many)[0].tolist() == many
    assert flattener("string", [])("é")[0].item() == "é".encode()


def test_sparse_becomes_dense(session):
    assert pytf.TFModel(pytf.sample_model()).predict(scipy.sparse.eye(3))[1].tolist() == [1, 4, 1]


def test_a_tensor_is_a_copy():
    data = np.zeros(3)
    tensor = pytf.TF_Tensor(data)
    data[0] = tensor.value()[1] = np.asarray(tensor)[2] = 1
    assert not tensor.value().any()


def test_octave_rules(zoo):
    octave(f"""
      assert (zoo ("flatten").predict ([1 2 3; 4 5 6]), single (1:6));
      image = zoo ("image");
      for n = 1:2
        x = reshape (1:20*n, n, 4, 5);
        assert (image.Session.run ("{X}", x, image.OutputNames), single (x + 1));
      end
      model = TFModel (pytf.sample_model ());
      assert (model.predict (zeros (0, 3)), zeros (0, 3, "single"));
      refused (@() model.predict ([1; 2; 3]), '\\[\\?,3\\].*3x1');
      for x = {{1:3, eye(3), eye(3)(:, [2 3 1]), find([1 1 1]), sparse([1 0 2]), int8([1 2 3]), true(1, 3)}}
        for again = 1:3
          assert (model.predict (x{{1}}), single (full (double (x{{1}})) .* [2 3 4] + 1));
        end
      end
      assert (zoo ("lookup").predict ([2 0]), single ([30 10]));
      refused (@() zoo ("lookup").predict (1.5), "input 'x'.*1.5");
      refused (@() TF_Tensor (300, "DataType", "uint8"), "300");

      texts = {{"", "é", char([0 255 10 13 26 0]); "a", "bb", "%s\\\\"}};
      assert (TF_Op ("Identity").call (texts), texts);
      assert (TF_Op ("Identity").call (texts{{1, 3}}), texts{{1, 3}});
      big = int64 (2) ^ 53 + 1;
      assert ([TF_Op("Identity").call(big), 1], [big, 1]);
      assert (1 / TF_Op ("Identity").call (-zeros (1, 9000))(1), -Inf);

      dims = @(varargin) TF_Tensor (varargin{{:}}).dims ();
      assert ({{dims(1), dims("abc"), dims([1 2]), dims({{"a"}}), dims([1; 2]), dims(1, "Shape", [1 1])}},
              {{zeros(1, 0), zeros(1, 0), 2, 1, [2 1], [1 1]}});
      assert (model.predict (TF_Tensor ([1 2 3])), single ([3 7 13]));
      refused (@() TF_Tensor (1:6, "Shape", [2 3]), "takes shape");
      refused (@() TF_Tensor (["ab"; "cd"]), "cellstr");
      refused (@() TF_Tensor (@sin), "function_handle");
    """)
