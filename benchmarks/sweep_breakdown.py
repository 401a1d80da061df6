"""Where the wall time of sweep.py goes. It takes the same arguments.

usage: python sweep_breakdown.py time|onepass|multipass RUNS [REPLAY_MODE]
"""

import functools
import runpy
import time
from collections import Counter
from pathlib import Path
from typing import Any

from kernelscope._native.session import Session
from kernelscope.profile import Profile
from kernelscope.sweep.measuring import Job

# The launches happen inside the calls, and with them all that CUPTI does for each.
PARTS = {
    "opening": [(Session, "__enter__")],
    "calls": [(Job, "call")],
    "collecting": [(Session, "end_pass"), (Session, "finish")],
    "frame": [(Profile, "to_dataframe")],
}
seconds: Counter[str] = Counter()


def charge(part: str, owner: type, name: str) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        try:
            return method(*arguments)
        finally:
            seconds[part] += time.perf_counter() - start

    setattr(owner, name, timed)


if __name__ == "__main__":
    for part, methods in PARTS.items():
        for owner, name in methods:
            charge(part, owner, name)
    runpy.run_path(str(Path(__file__).with_name("sweep.py")))
    print(", ".join(f"{part} {seconds[part]:.3f} s" for part in PARTS))
