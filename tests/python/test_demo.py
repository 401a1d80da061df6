import os
import subprocess
import sys

import pandas as pd

import doubles
import kernelscope
from kernelscope.cli import main
from kernelscope.demo import tour, workloads
from kernelscope.demo.gpu import SOURCE
from kernelscope.demo.tour import RECORDINGS
from kernelscope.exceptions import NotPermittedError


def test_without_a_gpu_it_says_so_and_shows_labelled_recordings(tmp_path):
    command = [sys.executable, "-m", "kernelscope", "demo"]
    environment = os.environ | doubles.WITHOUT_DRIVER
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    card = kernelscope.load(RECORDINGS / "transpose.json").tables["devices"]["name"][0]
    assert printed.startswith("No GPU")
    assert printed.count(f"recorded earlier on an {card}") == 2
    assert "padded GB/s" in printed
    assert "gather_neighbours" in printed
    folder = tmp_path / "kernelscope-demo"
    assert set(pd.read_csv(folder / "transpose.csv")["Annotation"]) == {"naive", "tiled", "padded"}
    assert (folder / "transpose.png").read_bytes().startswith(b"\x89PNG")
    last_named = tmp_path / printed.splitlines()[-1].split()[0]
    assert last_named.read_text().lower().startswith("<!doctype html>")
    assert all(f"kernelscope-demo/{path.name} " in printed for path in folder.iterdir())


def test_only_what_is_refused_falls_back_to_a_recording(tmp_path, monkeypatch, capsys):
    def refuse(gpu):
        raise NotPermittedError("Counters need root.")

    sweep = kernelscope.load(RECORDINGS / "transpose.json")
    monkeypatch.setattr(tour, "Gpu", lambda resources: object())
    monkeypatch.setattr(workloads, "sweep_transposes", lambda gpu: sweep)
    monkeypatch.setattr(workloads, "sample_particles", refuse)
    tour.show(tmp_path, recorded=False)
    before, after = capsys.readouterr().out.split("Counters need root.")
    assert "measured just now" in before
    assert "recorded earlier" in after


def test_a_folder_that_cannot_be_made_is_named(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", "--recorded", "-o", str(tmp_path / "file")]) == 2
    assert "file': File exists. Name another with -o." in capsys.readouterr().err


def test_the_recording_is_of_the_source_as_it_is():
    sources = kernelscope.load(RECORDINGS / "particles.json").tables["sources"]
    assert dict(zip(sources["path"], sources["text"], strict=True)) == {
        SOURCE.name: SOURCE.read_text()
    }
