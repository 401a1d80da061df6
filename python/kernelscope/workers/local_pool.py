"""The executor that `devices=` makes."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from kernelscope._native.devices import list_devices
from kernelscope.workers.supervisor import Post, assign


class LocalPool(ThreadPoolExecutor):
    """A worker for each GPU. Threads will do, as each measures in a child process."""

    def __init__(self, devices: Sequence[int] | str, on_long_wait: Callable[[], None]) -> None:
        found = list_devices()
        ordinals = range(len(found)) if isinstance(devices, str) else devices
        if missing := [ordinal for ordinal in ordinals if ordinal >= len(found)]:
            raise ValueError(
                f"There is no CUDA device {missing[0]}. devices counts from 0, among the "
                f"{len(found)} that this process sees."
            )
        self.kinds_of_card = frozenset(found[at].name for at in ordinals)
        # A lone device needs no choosing, and may be a MIG instance, whose UUID is spelt otherwise.
        free = [found[at].uuid if len(found) > 1 else None for at in reversed(ordinals)]
        say_once = functools.cache(on_long_wait)
        super().__init__(len(free), "kernelscope", lambda: assign(Post(free.pop(), say_once)))

    def __exit__(self, *_: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)
