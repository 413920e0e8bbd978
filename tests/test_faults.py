"""Nothing that pytf or a model does may end Octave, hang it, or give it another call's answer."""

import os
import re
import shutil
import signal
import sys
import venv

import pexpect
import psutil
import pytest
from support import (
    PROJECT,
    ROOT,
    USES_PIPES,
    eventually,
    has_ended,
    octave,
    octave_command,
    python,
    started,
)

CHECK = "assert (TFModel (pytf.sample_model ()).predict ([1 2 3]), single ([3 7 13]));"


@pytest.fixture
def folders(tmp_path_factory):
    """Temporary folders of the test's own, which must be empty again at its end."""
    made = {name: tmp_path_factory.mktemp("t") for name in ("TMPDIR", "PYTF_RAM_FOLDER")}
    yield made
    eventually(lambda: not [left for folder in made.values() for left in folder.iterdir()])


@pytest.mark.parametrize(
    "work",
    [
        "slow.predict ([1e7 0]);",
        'slow.predict (repmat ([5 0], 1e6, 1), "BatchSize", 1);',
        "while (true), f.predict (small); end",
        "while (true), f.predict (large); end",
    ],
    ids=["computing", "chunks", "small calls", "sending and receiving"],
)
def test_ctrl_c_at_a_terminal(zoo, folders, work):
    program, *arguments = octave_command()
    environment = os.environ | {name: str(path) for name, path in folders.items()}
    terminal = pexpect.spawn(
        program, [*arguments, "--no-line-editing"], env=environment, timeout=60, echo=False
    )

    def enter(code):
        terminal.sendline(code)
        terminal.expect(r"octave:\d+> ")
        return terminal.before.decode()

    terminal.expect(r"octave:\d+> ")
    enter('slow = zoo ("slow"); f = zoo ("spectrum"); small = [1 1 1]; large = ones (2e6, 3);')
    dropped = 0
    for round in range(1 if "1e7" in work else 6):
        terminal.sendline(f'disp ("go"); {work}')
        terminal.expect("go")
        assert terminal.expect([pexpect.TIMEOUT, "octave:"], timeout=0.2 + 0.013 * round) == 0
        terminal.sendintr()
        # Octave drops an interrupt that lands in the microseconds of an unwind_protect's cleanup.
        while terminal.expect([r"octave:\d+> ", pexpect.TIMEOUT], timeout=10):
            assert "while" in work and (dropped := dropped + 1) <= 2
            terminal.sendintr()
        assert enter(f"disp (f.predict ([{round} 2 3])); disp (slow.predict ([1 2]))").split() == [
            str(2 * round),
            "4",
            "6",
            "1",
            "2",
        ]
    if "BatchSize" in work:
        (core,) = psutil.Process(terminal.pid).children()
        eventually(lambda: core.cpu_percent(0.2) < 20)
    terminal.sendline("exit")
    terminal.expect(pexpect.EOF)


def test_a_call_may_be_broken_off_after_any_statement(folders, tmp_path):
    """A real Ctrl-C seldom hits a given statement, so a copy of the shims can fail at each."""
    shims = shutil.copytree(ROOT / "inst", tmp_path / "inst")
    shutil.copy(ROOT / "DESCRIPTION", tmp_path)
    helpers = ("read_other_frame", "send_call", "send_command", "skip_to_sync", "usable_link")
    for file in (shims / "__pytf__.m", *(shims / "private" / f"{name}.m" for name in helpers)):
        statement = r"(?m)^ +[^#\n]*(;|_cleanup)(?=$|  #)"
        file.write_text(re.sub(statement, r"\g<0> take_step ();", file.read_text()))
    octave(
        """
      global steps_left = Inf;
      function take_step ()
        global steps_left;
        if (--steps_left == 0), error ("broken off"); end
      end
      function was_broken = break_off (call, step)
        global steps_left;
        steps_left = step;
        try, call (); end
        [was_broken, steps_left] = deal (steps_left <= 0, Inf);
      end
      model = TFModel (pytf.sample_model ());
      small = @() model.predict ([4 5 6]);
      calls = {small, @() model.predict (ones (1e4, 3)), @() model.predict ("refused"), ...
               @() TF_Tensor (1:3), @() model.Inputs};
      rand ("seed", 1);
      for call = calls
        for follows_a_break = [false, true]
          step = 0;
          do
            if (follows_a_break), break_off (small, randi ([10 14])); end
            was_broken = break_off (call{1}, ++step);
            assert (model.predict ([step 2 3])(1), single (2 * step + 1));
          until (! was_broken)
          assert (step > 10);
        end
      end
    """,
        shims=shims,
        **folders,
    )


@pytest.mark.parametrize(("death", "cause"), [("KILL", "killed"), ("ABRT", "signal 6.*Aborted")])
def test_the_core_dies_during_a_call(zoo, folders, death, cause):
    # Without waitpid, only the log can tell.
    cause = {"KILL": "", "ABRT": "Aborted"}[death] if USES_PIPES else cause
    octave(
        f"""
      precious = 42; model = zoo ("slow");
      system (sprintf ("sleep 0.3; kill -{death} %d", core_pid ()), false, "async");
      refused (@() model.predict ([1e7 0]), "(?s)^TFModel.predict: the core died.*{cause}");
      refused (@() model.predict ([1 0]), "gone");
      {CHECK}
      refused (@() model.predict ([1 0]), "gone");
      assert (precious, 42);
    """,
        **folders,
    )


def test_a_core_that_died_idle_or_was_reset_is_replaced_quietly(folders):
    result = octave(
        f"""
      for ending = {{@() kill(core_pid (), 9), @pytf.reset}}
        held = arrayfun (@TF_Tensor, 1:3000, "UniformOutput", false);
        first = core_pid ();
        ending{{1}} ();
        pause (0.3);
        held(2:end) = [];
        {CHECK}
        refused (@() held{{1}}.value (), "gone");
        waitpid (first, WNOHANG);
        assert (core_pid () != first && kill (first, 0) != 0);
      end
    """,
        **folders,
    )
    # Windows, for which the pipes are meant, has no SIGPIPE to warn of.
    assert result.stderr in (
        "",
        "warning: broken pipe\n" * (os.getenv("PYTF_TRANSPORT") == "pipes"),
    )


def test_the_very_next_call_replaces_a_core_that_died_idle(folders):
    code = """
      pid = core_pid (); folder = pytf.sample_model (); kill (pid, 9); pause (0.3);
      assert (TFModel (folder).predict ([1 2 3]), single ([3 7 13]));
    """
    assert octave(code, **folders).stderr == ""


def test_clear_all_and_fclose_all_keep_models_and_spare_users_files(folders, tmp_path):
    # Pipes cannot be opened again, so there the next use must say what has happened.
    again = 'refused (@() model.predict (1:3), "fclose has closed"); model = TFModel (pytf.sample_model ());'
    octave(
        f"""
      {CHECK} setenv ("FIRST", num2str (core_pid ()));
      clear all
      model = TFModel (pytf.sample_model ()); spare = TF_Graph ();
      assert (core_pid (), str2double (getenv ("FIRST")));
      for k = 1:3, model.predict ([k k k]); end
      fclose all;
      files = arrayfun (@(k) fopen (sprintf ("mine%d", k), "w+"), 1:8);
      clear spare
      {again * USES_PIPES}
      assert (model.predict ([1 2 3]), single ([3 7 13]));
      pytf.reset ();
      assert (arrayfun (@fclose, files), zeros (1, 8));
    """,
        cwd=tmp_path,
        **folders,
    )
    assert [file.stat().st_size for file in tmp_path.iterdir()] == [0] * 8


@pytest.mark.parametrize("ending", ["exit", "rmpath", "kill"])
def test_no_orphan_and_no_file_is_left(zoo, folders, ending):
    last = {
        "exit": "exit",
        "rmpath": 'rmpath (fileparts (which ("TFModel"))); clear model; fgetl (stdin);',
        "kill": "model.predict ([1e7 0])",
    }
    code = f'model = zoo ("slow"); pytf.share (model); disp (core_pid ()); fflush (stdout); {last[ending]}'
    with started(octave_command(code), **folders) as process:
        core = int(process.stdout.readline())
        if ending == "kill":
            process.kill()
        eventually(lambda: has_ended(core))


def test_a_killed_host_leaves_nothing(folders, tmp_path):
    code = f"""
import os, pytf, time
os.chdir({str(tmp_path)!r})
oc = pytf.octave()
oc.push("model", model := pytf.TFModel(pytf.sample_model()))
print(pytf.share(model), flush=True)
oc.eval("while (true), model.predict ([1 2 3]); end")
"""
    with started([sys.executable, "-c", code], **folders) as host:
        host.stdout.readline()
        children = psutil.Process(host.pid).children(recursive=True)
        host.kill()
    eventually(lambda: all(has_ended(child.pid) for child in children))
    assert not list(tmp_path.iterdir())


def test_link_files_are_private(folders):
    octave(
        """
      TF_Op ("Neg").call (ones (300));
      for pattern = {"/pytf-*", "/pytf-*/*"}
        found = glob (strcat ({getenv("TMPDIR"), getenv("PYTF_RAM_FOLDER")}, pattern));
        assert (numel (found) >= 2 && ! any (cellfun (@(f) bitand (stat (f).mode, 63), found)));
      end
    """,
        **folders,
    )


@pytest.mark.system
def test_a_small_ram_folder_does_not_stop_a_large_array(tmp_path):
    mount = f'mount -t tmpfs -o size=1m none {tmp_path} && exec "$@"'
    # Root needs no namespace of users, and can make none in a chroot.
    as_root = ["--map-root-user"] if os.geteuid() else []
    isolated = ["unshare", *as_root, "--mount", "sh", "-c", mount, "sh"]
    code = 'for n = [1e3 1e6 5e6 1e3], x = rand (n, 2); assert (isequal (TF_Op ("Neg").call (x), -x)); end'
    assert started([*isolated, *octave_command(code)], PYTF_RAM_FOLDER=tmp_path).wait() == 0


def test_awkward_text_stays_text(zoo, tmp_path):
    awkward = tmp_path / 'it\'s "100%s" $(é) [a]\n\\n'
    shutil.copytree(zoo / "vocabulary", awkward / "model")
    (awkward / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    (awkward / "python").chmod(0o700)
    octave(
        """
      folder = getenv ("TMPDIR");
      model = TFModel ([folder, "/model"]);
      assert ({model.Directory, model.predict(repmat ({"bee"}, 1, 9000))(end)}, {[folder, "/model"], 1});
      model.save ([folder, "/copy"]);
      try, TFModel ([folder, "/none"]); end
      assert (lasterr (), ["TFModel: '", folder, "/none' does not exist"]);
    """,
        TMPDIR=awkward,
        PYTF_RAM_FOLDER=awkward,
        PYTF_PYTHON=awkward / "python",
    )


def test_a_python_that_cannot_serve_is_named_with_the_fix(tmp_path):
    venv.create(tmp_path / "bare")
    for interpreter, cause in {
        tmp_path / "bare/bin/python": "TensorFlow is not installed",
        tmp_path / "absent": "not found",
    }.items():
        octave(
            f"""
          refused (@() TF_Graph (), "(?s){interpreter}.*{cause}.*pytf.setup");
          report = pytf.doctor ();
          assert ({{report.Python, report.Reason, numel(report.Problems)}}, {{"{interpreter}", "PYTF_PYTHON names it", 1}});
        """,
            PYTF_PYTHON=interpreter,
        )


@pytest.mark.parametrize(
    ("version", "verdict"), [("3.10.4", "old"), ("2.7.18", "old"), ("3.15.0", "new")]
)
def test_a_python_of_the_wrong_version_is_told_so(tmp_path, version, verdict):
    program = tmp_path / "it's python"
    program.write_text(f'#!/bin/sh\n[ "$1" = -c ] && echo Python {version}\nexit 2')
    program.chmod(0o700)
    oldest, beyond = re.findall(r"3\.(\d+)", PROJECT["requires-python"])
    pattern = f"too {verdict}; pytf needs 3.{oldest} to 3.{int(beyond) - 1}"
    octave(
        f"""
      refused (@() TF_Graph (), "{pattern}");
      refused (@() pytf.setup (getenv ("PYTF_PYTHON")), "{pattern}");
    """,
        PYTF_PYTHON=program,
    )


@pytest.mark.parametrize("options", ["-float-binary", "-binary -zip", "-append", "-v7"])
def test_the_users_save_options_neither_matter_nor_change(options):
    result = octave(f"""
      save_default_options ("{options}");
      op = TF_Op ("Identity");
      for n = [1 1 1 50 500], x = pi * rand (n); assert (op.call (x), x); end
      assert (op.call (pi * (1:3)), pi * (1:3));
      assert (save_default_options (), "{options}");
    """)
    assert result.stderr == ""


def test_objects_cross_the_link_without_an_error_being_raised():
    result = octave(
        """
      lasterr ("mine");
      graph = TF_Graph (); x = graph.op ("Placeholder", {}, "dtype", "double");
      y = graph.op ("Neg", {x}); sess = TF_Session (graph);
      for k = 1:3
        assert ([sess.run(x, k, y), sess.run({x}, {k}, {y; y}){:}], [-k -k -k]);
      end
      assert (lasterr (), "mine");
      for other = {containers.Map(), @sin, {1, {@sin}}, struct("a", {1, containers.Map()})}
        refused (@() sess.run (x, other{1}, y), "cannot pass a value of class");
      end
    """,
        GLIBC_TUNABLES="",
    )
    assert result.stderr == ""


def test_shims_and_core_of_different_versions_refuse_each_other(tmp_path, folders):
    shutil.copytree(ROOT / "inst", tmp_path / "inst")
    (tmp_path / "DESCRIPTION").write_text("Version: 99.0.0\n")
    octave(
        'refused (@() TF_Graph (), "version 99.0.0.*install-octave")',
        shims=tmp_path / "inst",
        PYTHONPATH=ROOT,
        **folders,
    )


def test_a_forked_octave_never_uses_its_parents_link(zoo):
    octave(f"""
      model = zoo ("counter");
      for k = 1:3, model.predict (1); end
      child = feval (@() fork ());
      if (! child)
        refused (@() model.predict (1), "another process");
        {CHECK}
        exit (7);
      end
      [~, status] = waitpid (child);
      assert ([WEXITSTATUS(status), model.predict(1)], single ([7 4]));
    """)


def test_a_forked_python_gets_results_or_a_clear_error():
    python("""
import functools, multiprocessing, numpy as np, pytest, pytf
model = pytf.TFModel(pytf.sample_model())
x = np.ones((3, 200_000)).T
total = model.predict(x).sum()
def inherited(x): return model.predict(x)
def passed(model, x): return model.predict(x).sum()
with multiprocessing.get_context("fork").Pool(2) as pool:
    with pytest.raises(pytf.FailedPreconditionError, match="forked"):
        pool.map(inherited, [x[:1]])
    assert pool.map(functools.partial(passed, model), [x, x]) == [total] * 2
""")


def test_ctrl_c_stops_chunked_work_in_python(zoo):
    code = f"""
import signal, numpy as np, pytf
# A test run that a shell started in the background would hand down "ignore".
signal.signal(signal.SIGINT, signal.default_int_handler)
model = pytf.TFModel({str(zoo / "slow")!r})
try:
    print(flush=True)
    model.predict(np.full((10**6, 2), 5), batch_size=1)
except KeyboardInterrupt:
    print(model.predict([1, 2]))
"""
    with started([sys.executable, "-c", code]) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "[[1. 2.]]\n"


def test_an_array_over_2_gib():
    octave("""
      x = zeros (50000, 43001, "uint8");
      x(end, 2) = 7; x(3, end) = 9;
      y = TF_Op ("Identity").call (x);
      assert ({size(y), y(end, 2), y(3, end), nnz(y)}, {size(x), 7, 9, 2});
    """)


@pytest.mark.parametrize(
    "solving",
    [
        "lsode (@(x, t) -f (x), 1, [0 0.01]); lsode_options ('absolute tolerance', [1 1 1]);",
        "quad (f, 0, 1, 0.01); pytf.reset ();",
        "for solver = {@dassl, @daspk, @dasrt}, solver{1} (@(x, dx, t) dx + 0 * f (x), 1, 0, [0 0.01]); end",
    ],
)
def test_octave_exits_cleanly_after_a_solver_has_held_a_model(solving):
    model = "model = TFModel (pytf.sample_model ()); f = @(x) double (model.predict ([x 0 0])(1));"
    result = octave(f"{model} {solving}")
    assert result.stdout + result.stderr == ""


def test_parcellfun_refuses_a_model_and_says_what_to_do():
    octave("""
      model = TFModel (pytf.sample_model ()); inside.model = model;
      refused (@() parcellfun (2, @(x) model.predict (x), {1:3}), "pytf.share");
      refused (@() parcellfun (2, @(s) s.model.predict (1:3), {inside}), "pytf.share");
    """)


def test_an_array_of_models_is_shown_truly():
    shown = octave("""
      models(1) = TFModel (pytf.sample_model ()); models(2) = TFModel (pytf.sample_model ());
      lasterr ("mine"); disp (models); disp (models(2)); delete (models); disp (models(1));
      assert (lasterr (), "mine");
    """).stdout
    assert re.fullmatch(r"(?s) +1x2 array of TFModel\n.*engine tensorflow.*\(released\)\n", shown)


def test_the_pipes_need_nothing_that_octave_lacks_on_windows(zoo, folders, tmp_path):
    for name in ("mkfifo", "fcntl", "kill", "waitpid", "system", "unix", "dup2"):
        (tmp_path / f"{name}.m").write_text(
            f'function varargout = {name} (varargin) error ("no {name}"); end'
        )
    code = f"""
      {CHECK} x = rand (1e5, 3); graph = TF_Graph ();
      assert (zoo ("spectrum").predict (x), single (2 * x));
      clear graph; pytf.reset (); {CHECK}
      fclose all; {CHECK}
      setenv ("PYTF_PYTHON", "nowhere"); pytf.reset (); refused (@() TF_Graph (), "not found");
    """
    assert "error" not in octave(code, tmp_path, PYTF_TRANSPORT="pipes", **folders).stderr
