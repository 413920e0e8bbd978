"""pytf never deletes a user's file, and never mixes an old model with a new one."""

import os
import pickle
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import finished, octave, refused

import pytf
from pytf.convert import cache, runner


def contents(folder):
    return {
        f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()
    }


@pytest.fixture
def project(zoo, tmp_path):
    """A folder that holds a model among its user's own files."""
    folder = Path(shutil.copytree(zoo / "vocabulary", tmp_path / "project"))
    for name in ("train.py", "data/x.csv", "assets/notes.txt", "variables/mine"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    folder.chmod(0o700)
    return folder


def test_overwriting_replaces_only_the_models_own_files(project, load, monkeypatch):
    monkeypatch.chdir(project)
    mode = project.stat().st_mode
    load("counter").save(".", overwrite=True)
    left = contents(project)
    assert [name for name in left if left[name] == b"mine"] and list(left.values()).count(
        b"mine"
    ) == 4
    assert not {"assets/words.txt", "fingerprint.pb"} & set(left)
    assert project.stat().st_mode == mode
    assert pytf.TFModel(".").predict(2) == 2


def test_saving_into_an_empty_current_folder(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load("counter").save(".")
    assert sorted(os.listdir()) == ["saved_model.pb", "variables"]


def test_overwriting_spares_what_a_link_leads_to(zoo, load, tmp_path):
    original = Path(shutil.copytree(zoo / "counter", tmp_path / "original"))
    before = contents(original)
    (tmp_path / "linked").mkdir()
    for name in ("saved_model.pb", "variables"):
        (tmp_path / "linked" / name).symlink_to(original / name)
    load("linear").save(tmp_path / "linked", overwrite=True)
    assert contents(original) == before
    assert pytf.TFModel(tmp_path / "linked").predict([1, 2, 3]).shape == (1, 2)


def test_a_save_that_fails_midway_leaves_the_old_model(zoo, load, tmp_path):
    folder = Path(shutil.copytree(zoo / "counter", tmp_path / "model"))
    (folder / "assets").rmdir()
    (folder / "assets").write_text("a file, where the new model needs a folder")
    before = contents(folder)
    with refused("assets"):
        load("vocabulary").save(folder, overwrite=True)
    assert contents(folder) == before


def test_overwriting_never_replaces_a_file_that_the_old_model_does_not_use(zoo, project, tmp_path):
    model = pytf.TFModel(project)
    (project / "assets" / "notes.txt").write_text("edited")
    model.save(project, overwrite=True)
    assert contents(project)["assets/notes.txt"] == b"edited"
    other = Path(shutil.copytree(zoo / "counter", tmp_path / "other"))
    (other / "assets").mkdir(exist_ok=True)
    (other / "assets" / "words.txt").write_text("mine")
    before = contents(other)
    with refused("words.txt', which another file has"):
        model.save(other, overwrite=True)
    assert contents(other) == before


@pytest.mark.parametrize("moves", [0, 2, 6])
def test_a_killed_save_is_undone_and_swept_by_the_next(project, load, moves):
    code = f"""
import os, pytf, sys
count = iter(range({moves}, -1, -1))
sys.addaudithook(lambda event, _: event == "os.rename" and not next(count) and os.kill(os.getpid(), 9))
pytf.TFModel(pytf.sample_model()).save({str(project)!r}, overwrite=True)
"""
    before = contents(project)
    assert finished([sys.executable, "-c", code]).returncode in (9, -9)
    assert list(project.glob(".pytf-*"))
    with refused("exists"):
        load("counter").save(project)
    assert contents(project) == before and not list(project.glob(".pytf-*"))


@pytest.mark.parametrize("name", ["tuned.keras", "tuned.H5", "tuned.tflite", "tuned.pb"])
def test_saving_under_another_formats_name_is_refused(load, tmp_path, name):
    with refused("only SavedModel folders"):
        load("counter").save(tmp_path / name)
    assert not os.listdir(tmp_path)


def test_saving_and_pickling_keep_the_assets_as_loaded(project, tmp_path):
    model = pytf.TFModel(project)
    with (project / "assets" / "words.txt").open("a") as words:
        words.write("z" * 70_000_000)
    too_large = pytf.TFModel(project)
    too_large.save(project, overwrite=True)
    too_large.save(tmp_path / "unchanged")
    (project / "assets" / "words.txt").write_text("yak\nzebra\n")
    model.save(tmp_path / "copy")
    for copy in (pytf.TFModel(tmp_path / "copy"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(["bee"]) == 1
    with refused("words.txt.* has changed"):
        too_large.save(tmp_path / "mixed")
    assert not (tmp_path / "mixed").exists()


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTF_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def filled(name, size=1):
    return cache.Entry("kind", [name]).get(
        lambda folder: (folder / "file").write_bytes(bytes(size))
    )


def test_clearing_the_cache_spares_folders_that_look_like_its_own(own_cache):
    entry = filled("a")
    for name in ("dataset-" + "0" * 32, "keras-" + "f" * 32):
        (own_cache / name).mkdir()
        (own_cache / name / "manifest.json").write_text("{}")
    cache.clear()
    assert len(contents(own_cache)) == 2 and not entry.exists()


def test_a_full_cache_drops_what_was_used_least_recently(own_cache, monkeypatch):
    monkeypatch.setenv("PYTF_CACHE_GB", "0.0035")
    entries = [filled(name, 10**6) for name in "abc"]
    for age, entry in enumerate(reversed(entries), 1):
        for file in entry.iterdir():
            os.utime(file, (time.time() - 3600 * age,) * 2)
    filled("a")
    entries.append(filled("d", 10**6))
    assert [entry.exists() for entry in entries] == [True, False, True, True]


@pytest.mark.parametrize("moment", ["copying", "converting"])
def test_a_keras_file_that_is_replaced_while_it_converts(
    zoo, tmp_path, own_cache, quick_converters, monkeypatch, moment
):
    best, copyfile = tmp_path / "best.keras", shutil.copyfile
    owner, step = (shutil, "copyfile") if moment == "copying" else (runner, "run")
    copyfile(zoo / "linear.keras", best)
    with monkeypatch.context() as patch:
        plain = getattr(owner, step)
        patch.setattr(
            owner, step, lambda *a, **k: (copyfile(zoo / "dense.keras", best), plain(*a, **k))[1]
        )
        pytf.TFModel(best)
    for name in ("linear", "dense"):
        expected = pytf.TFModel(zoo / name).predict([1, 2, 3])
        np.testing.assert_allclose(
            pytf.TFModel(zoo / f"{name}.keras").predict([1, 2, 3]), expected, 1e-5
        )


def test_a_graphs_own_paths_follow_octaves_folder(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    octave(
        """
      graph = TF_Graph (); x = graph.op ("Placeholder", {}, "dtype", "int32", "shape", []);
      file = graph.op ("Const", {}, "value", "out.txt");
      writing = graph.op ("WriteFile", {file, graph.op("AsString", {x})});
      f = TF_Session (graph).makeCallable ("Feed", x, "Target", writing);
      cd a; for k = 1:3, f.call (k); end
      cd ../b; f.call (4);
    """,
        cwd=tmp_path,
    )
    assert contents(tmp_path) == {"a/out.txt": b"3", "b/out.txt": b"4"}
