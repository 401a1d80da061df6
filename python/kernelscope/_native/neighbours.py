"""Shares CUPTI with the frameworks' own profilers.

PyTorch's Kineto keeps its subscription even when idle, so we take that over by finalizing CUPTI.
Finalizing ends every other client too, so each of them is looked for first. Nothing is imported
for that: a profiler whose module isn't loaded can't be running.
"""

import gc
import sys
from types import ModuleType
from typing import Any

from kernelscope._native.library import checked
from kernelscope.exceptions import BusyError

_prepare = checked("ks_prepare")
_detach = checked("ks_detach")

# Proton numbers its sessions from 0, and can't list them. Asking about one takes 5 us.
_PROTON_SESSIONS_SEARCHED = 4096


def _find(module: str, *attributes: str) -> Any:
    """Gives None if the module isn't loaded, or is of a version that lacks an attribute."""
    found: Any = sys.modules.get(module)
    for attribute in attributes:
        found = getattr(found, attribute, None)
    return found


def _is_torch_profiler_warming_up(profiler: ModuleType) -> bool:
    """In a schedule's warm-up steps it is already using CUPTI, and no flag says so."""
    scheduled = _find("torch.profiler", "profile")
    # The search is slow. A profiler has this entry from its making until its `with` block ends.
    steps = getattr(getattr(profiler, "KinetoStepTracker", None), "_step_dict", ())
    if scheduled is None or "ProfilerStep" not in steps:
        return False
    found = (each for each in gc.get_referrers(scheduled) if type(each) is scheduled)
    traces = (getattr(each, "profiler", None) for each in found)
    return any(
        getattr(trace, "entered", False) and getattr(trace, "kineto_results", True) is None
        for trace in traces
    )


def _is_torch_profiler_recording() -> bool:
    profiler = sys.modules.get("torch.autograd.profiler")
    profiler_type = _find("torch", "_C", "_autograd", "_profiler_type")
    if profiler_type and profiler_type().name == "NVTX":  # it only marks ranges, as for a trace
        return False
    # The first is true on every thread; the second also covers profilers started from C++.
    return profiler is not None and (
        getattr(profiler, "_is_profiler_enabled", False)
        or sys.modules["torch"].autograd._profiler_enabled()
        or _is_torch_profiler_warming_up(profiler)
    )


def _is_cuspy_active() -> bool:
    """It also runs outside torch.profiler. Before PyTorch 2.15 it was called the CUPTI monitor."""
    cuspy = "torch.profiler._cuspy"
    monitor = "torch.profiler._cupti"
    return any(
        (
            _find(f"{cuspy}.core", "Cuspy", "_instance", "_subscriber"),
            _find(f"{cuspy}.pm_sampling", "PmSampler", "_active"),
            _find(f"{monitor}.monitor", "CuptiMonitor", "_instance", "_subscriber"),
            _find(f"{monitor}.pm_sampling", "PmSampler", "_active"),
            _find(f"{monitor}_monitor", "_monitor_singleton", "_started"),
        )
    )


def _has_proton_session() -> bool:
    """A session holds CUPTI from `start` to `finalize`, even while it is deactivated."""
    flags = _find("triton.profiler.flags", "flags") or _find("triton.profiler.flags")
    if not getattr(flags, "profiling_on", False):
        return False
    # The flag stays on after `finalize(session)`, which is how Triton's own timers end theirs.
    depth_of = _find("triton.profiler.profile", "libproton", "get_context_depth")
    if depth_of is None:
        return True
    for session in range(_PROTON_SESSIONS_SEARCHED):
        try:
            depth_of(session)
        except (IndexError, RuntimeError):
            continue
        return True
    return False


def _refuse_beside_pytorch() -> None:
    """These use CUPTI in ways that subscribing doesn't always reveal."""
    if _is_torch_profiler_recording():
        raise BusyError(
            "torch.profiler is recording, and CUPTI serves one profiler at a time. Measure before "
            "or after its `with` block."
        )
    if _is_cuspy_active():
        raise BusyError(
            "PyTorch's Cuspy (its CUPTI monitor) is using CUPTI, and measuring would end its "
            "records. Measure before it starts, or after its trace is exported and its observers "
            "are closed."
        )


def _other_subscriber() -> str | None:
    """Names a profiler that may be subscribed, and the call that ends it."""
    if _has_proton_session():
        return "Triton's Proton, until proton.finalize()"
    if _find("jax._src.profiler", "_profile_state", "profile_session"):
        return "JAX's profiler, until jax.profiler.stop_trace()"
    return None


def may_take_over_cupti() -> bool:
    """Whether a subscriber, if there is one, can only be PyTorch's idle profiler."""
    _refuse_beside_pytorch()
    return "torch.autograd.profiler" in sys.modules and _other_subscriber() is None


def prepare() -> None:
    """Starts CUPTI ahead of a first measurement. Other threads run meanwhile."""
    _refuse_beside_pytorch()
    _prepare()


def detach() -> None:
    """Takes CUPTI out of the process, which removes its last cost from kernel launches.

    No other thread may be using CUDA meanwhile. The next measurement attaches again.
    """
    _refuse_beside_pytorch()
    if subscriber := _other_subscriber():
        raise BusyError(
            f"CUPTI is in use by {subscriber}, and detaching would end its records. Detach after "
            "that call."
        )
    _detach()
