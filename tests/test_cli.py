import json
import sys

import numpy as np
from support import arrays_in, finished, octave

import pytf


def test_show(cli, zoo):
    assert "input   x  float32  [?,3]  serving_default_x:0" in cli("show", pytf.sample_model())[1]
    (graph,) = json.loads(cli("show", zoo / "reader", "--json")[1])["graphs"]
    assert graph["tags"] == ["serve"] and graph["signatures"][0]["inputs"][0]["type"] == "string"
    assert {"op": "ReadFile", "when": ["signature serving_default"]} in graph[
        "file_and_network_ops"
    ]
    for name in ("line.pb", "dense.tflite", "dense.keras"):
        assert "input   x" in cli("show", zoo / name)[1]


def test_exit_codes():
    def status(*arguments):
        result = finished([sys.executable, "-m", "pytf", *arguments])
        assert "Traceback" not in result.stderr
        return result.returncode, bool(result.stdout), bool(result.stderr)

    assert status("show", "nowhere") == (1, False, True)
    assert status("shwo") == (2, False, True)


def test_numpy_files(cli, zoo):
    np.save("age.npy", [1, 2])
    np.savez("both.npz", age=[1, 2], name=["a", "b"], other=0)
    np.savez("names.npz", anything=["a", "b"])
    for inputs in (["both.npz"], ["age.npy", "names.npz"], ["name=names.npz", "age=age.npy"]):
        assert cli("run", zoo / "people", *inputs, "-o", "out.npz", "--batch-size", 1) == (
            0,
            "",
            "",
        )
        assert {key: value.tolist() for key, value in arrays_in("out.npz").items()} == {
            "greeting": [b"a!", b"b!"],
            "older": [2, 3],
        }
    cli("run", zoo / "two", "age.npy", "--signature", "half", "-o", "OUT.NPY")
    assert np.load("OUT.NPY").tolist() == [0.5, 1]


def test_mat_files_as_octave_writes_and_reads_them(cli, zoo, tmp_path):
    octave(
        'age = int64 (2) ^ 53 + [0; 2]; name = {"é", ""}; A = reshape (1:40, 2, 4, 5); save -v7 in.mat age name; save -v7 a.mat A; save text.mat A',
        tmp_path,
    )
    assert (
        cli("run", zoo / "people", "in.mat", "-o", "out.mat")[0]
        == cli("run", zoo / "image", "a.mat", "-o", "b.mat")[0]
        == 0
    )
    octave(
        """
      load out.mat; load a.mat; load b.mat
      assert (older, int64 (2) ^ 53 + [1 3]); assert (greeting, {"é!", "!"}); assert (output_0, single (A + 1));
    """,
        tmp_path,
    )
    assert "save -v7" in cli("run", zoo / "image", "text.mat")[2]


def test_an_output_is_replaced_only_on_success(cli, zoo, tmp_path):
    (tmp_path / "out.npy").write_text("precious")
    np.save("x.npy", [1.0])
    status, _, message = cli("run", zoo / "twelve", "x.npy", "-o", "out.npy")
    assert status == 1 and "use .npz" in message
    assert (tmp_path / "out.npy").read_text() == "precious" and len(list(tmp_path.iterdir())) == 2


def test_cache_clears_only_its_own(cli, tmp_path, monkeypatch):
    from pytf.convert.cache import Entry

    monkeypatch.setenv("PYTF_CACHE", str(tmp_path))
    (tmp_path / "my-work").mkdir()
    entry = Entry("kind", ["content"], []).get(lambda folder: (folder / "file").write_text("x"))
    assert entry.name in cli("cache")[1]
    assert "Removed 1 item" in cli("cache", "clear")[1]
    assert not entry.exists() and (tmp_path / "my-work").exists()
