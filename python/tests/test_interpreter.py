"""The module is a good guest: it is light, lets other threads run, stops at Ctrl-C and survives a fork."""

import io
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time

import nbclient
import nbformat
import pytest
from conftest import PROJECT, needs_models

import exir


def test_importing_loads_no_large_package():
    code = "import exir, sys; print({'pandas', 'pyarrow', 'numpy', 'torch', 'pyterrier', 'tqdm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_ctrl_c_stops_a_call_that_would_not_end_and_another_thread_runs_meanwhile(demo):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        exir.search("cmd:sleep 600", **demo.sources)
    assert len(exir.search(depth=1, **demo.sources)) == 32


def test_the_result_is_the_same_on_any_number_of_threads_and_from_several_at_once(demo):
    found = {}

    def diagnose(threads):
        found[threads] = exir.axioms(demo.run("minilm"), depth=8, threads=threads, **demo.sources).render("json")

    callers = [threading.Thread(target=diagnose, args=(threads,)) for threads in (1, 2, 5)]
    [caller.start() for caller in callers]
    [caller.join() for caller in callers]
    assert found[1] == found[2] == found[5]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_use_a_collection(demo):
    exir.search(depth=1, **demo.sources)
    child = multiprocessing.get_context("fork").Process(target=lambda: exir.search(depth=1, **demo.sources))
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("shown", [True, False])
def test_long_work_shows_progress_if_asked(demo, shown, monkeypatch):
    def slow(query, texts):
        time.sleep(0.01)
        return [len(text) for text in texts]

    monkeypatch.setattr(exir._call, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    exir.search(slow, depth=5, progress=shown, **demo.sources)
    assert ("Scoring with slow" in sys.stderr.getvalue()) == shown


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(PROJECT / "examples/notebook.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any(data.get("text/html", "").startswith("<iframe") for data in shown)


@needs_models
def test_the_training_example_raises_the_score_of_its_axiom():
    script = [sys.executable, PROJECT / "examples/train.py", "--triples", "24"]
    printed = subprocess.check_output(script, cwd=PROJECT / "data/demo", text=True)
    before, after = map(float, re.findall(r"TFC1 ([\d.]+), nDCG", printed))
    assert after > before


def test_the_manuals_examples_run(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = "".join((PROJECT / page).read_text() for page in ["README.md", "docs/python.md"])
    blocks = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    names = {}
    for block in [block for block in blocks if not block.startswith("# With your own")]:
        exec(block, names)  # noqa: S102
    assert isinstance(names["gate"], exir.Gate)
