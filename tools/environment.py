"""Makes a virtual environment that holds what a Makefile target needs.

usage: python3 tools/environment.py FOLDER [GROUP ... | --build-only]

A group is a list of pyproject.toml. --build-only leaves out what the Python package needs to run.

The environment also sees the packages of the Python that runs this, and only what is missing from
both is downloaded. So it works offline where the dependencies are present, and the GPU tests find
the frameworks that are already installed.
"""

import ctypes
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"

# A toolkit that has the header makes the wheel unnecessary.
HEADER_OF_WHEEL = {
    "nvidia-cuda-crt": "crt/host_defines.h",
    "nvidia-cuda-cupti": "cupti_range_profiler.h",
    "nvidia-cuda-runtime": "cuda.h",
    "nvidia-nvml-dev": "nvml.h",
    "nvidia-nvtx": "nvtx3/nvToolsExt.h",
}


def listed(key: str) -> list[str]:
    """Reads one list of requirements by pattern, as Python 3.10 has no TOML reader."""
    found = re.search(rf"^{key} = \[(.*?)\]$", PROJECT.read_text(), re.DOTALL | re.MULTILINE)
    if found is None:
        sys.exit(f"{PROJECT} has no list named '{key}'.")
    return re.findall(r'"(.+?)"', found[1])


def driver_major_version() -> int:
    version = ctypes.c_int(0)
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return 0
    return version.value // 1000


def toolkit_has(header: str) -> bool:
    roots = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    folders = ("include", "extras/CUPTI/include")
    return any(Path(root, folder, header).exists() for root in roots if root for folder in folders)


def release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def is_present(requirement: str) -> bool:
    name = re.split(r"[<>=\[]", requirement)[0]
    if name in HEADER_OF_WHEEL and toolkit_has(HEADER_OF_WHEEL[name]):
        return True
    oldest = re.search(r"[>=]=([\d.]+)", requirement)
    try:
        return release(metadata.version(name)) >= release(oldest[1] if oldest else "")
    except metadata.PackageNotFoundError:
        return False


def install_missing(groups: list[str]) -> None:
    keys = ["requires"] if groups == ["--build-only"] else ["requires", "dependencies", *groups]
    wanted = [item for key in keys for item in listed(key)]
    if driver_major_version() == 12:
        wanted += listed("cu12")
    if shutil.which("cmake") is None:
        wanted.append("cmake")
    missing = [requirement for requirement in wanted if not is_present(requirement)]
    if missing:
        print("Installing", *missing, flush=True)
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *missing], check=True)


def create(folder: Path) -> None:
    # Debian's Python comes without ensurepip, but may have a pip that the environment can borrow.
    venv.create(folder, symlinks=True, with_pip=not is_present("pip"))
    base = {"base": str(folder), "platbase": str(folder)}
    packages = Path(sysconfig.get_path("purelib", "posix_prefix", base))
    borrowed = [*site.getsitepackages(), *([site.USER_SITE] if site.ENABLE_USER_SITE else [])]
    lines = [f"import site; site.addsitedir({path!r})\n" for path in borrowed]
    (packages / "outer_environment.pth").write_text("".join(lines))


def main(folder: Path, groups: list[str]) -> None:
    python = folder / "bin" / "python"
    if Path(sys.prefix).resolve() == folder:
        install_missing(groups)
        return
    if not python.exists():
        create(folder)
    os.execv(python, [str(python), __file__, str(folder), *groups])


if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("Kernelscope needs Python 3.10 or later. Name one: make PYTHON=python3.12")
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
