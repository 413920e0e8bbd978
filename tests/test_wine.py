"""Linux's Octave with a core that is Python for Windows, through the transport for Windows."""

import sys

import pytest
from support import ROOT, octave, succeeded

pytestmark = pytest.mark.wine


def test_octave_drives_a_windows_core(tmp_path):
    succeeded([sys.executable, ROOT / "examples" / "train_digits.py", tmp_path / "d é"])
    (temporary := tmp_path / "temporary").mkdir()
    code = """
      test = load ("d é/test.mat");
      for name = {"model", "model.keras"}
        model = TFModel (["d é/", name{1}]);
        assert (model.Directory(1:3), 'Z:\\');
        [~, best] = max (model.predict (test.images), [], 2);
        assert (mean (best - 1 == test.labels) > 0.96);
      end
      assert (size (model.gradient (test.images)), size (test.images));
      model.fit (test.images, test.labels, "Loss", "sparse_categorical_crossentropy");
      model.save ("tuned.keras");
      refused (@() model.predict (1), "takes shape");
    """
    settings = {"PYTF_PYTHON": ROOT / "tools" / "windows-python", "PYTF_TRANSPORT": "pipes"}
    octave(code, tmp_path, TMPDIR=temporary, PYTF_CACHE=tmp_path / "cache", **settings)
    assert (tmp_path / "tuned.keras").is_file() and not list(temporary.glob("pytf-*"))
