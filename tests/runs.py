"""What the tests of `kernelscope run` share: programs on the doubles, and a way to record them."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import doubles
import kernelscope

TIME = "gpu__time_duration.sum"
PRELUDE = """
import contextlib, ctypes, os, signal, subprocess, sys, time
from doubles import Kernel, gpu
libc, ours = ctypes.CDLL(None), ctypes.CDLL(os.environ["KERNELSCOPE_LIBRARY"])

@contextlib.contextmanager
def nvtx(name):
    ours.ks_mark_begin(name.encode())
    yield
    ours.ks_mark_end()
"""


def python(code):
    return ["--", sys.executable, "-c", PRELUDE + textwrap.dedent(code)]


class Result(NamedTuple):
    code: int
    output: str
    summary: str
    path: Path

    @property
    def profile(self):
        return kernelscope.load(self.path)

    def rows(self, *columns):
        rows = self.profile.samples()[list(columns)].itertuples(index=False, name=None)
        return [row if len(row) > 1 else row[0] for row in rows]


class Runner:
    def __init__(self, folder):
        self.path, self.temporary = folder / "p.json", folder / "temporary"
        self.temporary.mkdir()

    def start(self, *words, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [sys.executable, "-m", "kernelscope", "run", "-o", self.path, *words],
            env=os.environ | doubles.ENVIRONMENT | {"TMPDIR": str(self.temporary)} | (env or {}),
            text=True,
            **pipes | options,
        )

    def finish(self, running, given=None):
        output, summary = running.communicate(given, timeout=60)
        assert "Traceback" not in summary or "KeyboardInterrupt" in summary
        return Result(running.returncode, output, summary, self.path)

    def __call__(self, *words, given=None, **options):
        return self.finish(self.start(*words, **options), given)
