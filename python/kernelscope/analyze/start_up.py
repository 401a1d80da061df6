"""Shortens a process's first sweep: Python loads its modules while C starts CUPTI."""

import functools
import sys
import threading
from contextlib import suppress

from kernelscope._native.library import library
from kernelscope._native.neighbours import prepare
from kernelscope.exceptions import ProfilerException


def _load_modules() -> None:
    import kernelscope.analyze.call

    # A program without pandas may never ask for a frame.
    if pandas := sys.modules.get("pandas"):
        import kernelscope.frames.processed  # noqa: F401

        pandas.DataFrame({"Annotation": [""]})  # it loads more for its first texts


@functools.cache
def start_up() -> None:
    library()  # now, as each of its many steps would wait for the loader's GIL
    loader = threading.Thread(target=_load_modules)
    try:
        loader.start()
    except RuntimeError:  # Python starts no thread once it is shutting down
        return
    with suppress(ProfilerException):  # the sweep meets it again, after its own checks
        prepare()
    loader.join()
