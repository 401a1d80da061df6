"""These tests run on the doubles. The vendor libraries load once, so tests/gpu runs apart."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

import doubles
from runs import Runner


@pytest.fixture
def gpu(monkeypatch):
    """A fresh simulated GPU, for this process and those that it starts. Nothing may leak on it."""
    for name, value in doubles.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    doubles.gpu.reset()
    yield doubles.gpu
    leaks = doubles.gpu.leaks()
    doubles.gpu.reset()
    assert not leaks


@pytest.fixture
def run(tmp_path):
    """Starts `kernelscope run`, which must leave nothing in its temporary folder."""
    runner = Runner(tmp_path)
    yield runner
    assert not list(runner.temporary.iterdir())


@pytest.fixture
def pool(gpu):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.fixture
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
