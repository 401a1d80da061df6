"""Gets the fixed cost of a first frame over with, while C keeps the caller waiting."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def _make_a_frame() -> None:
    import pandas as pd

    import kernelscope.frames.processed  # noqa: F401

    pd.DataFrame({"Annotation": [""]})  # pandas loads more for its first texts


@contextmanager
def preloading_frames() -> Iterator[None]:
    """Only for a program that has pandas, as one without it may never ask for a frame."""
    if "pandas" not in sys.modules or "kernelscope.frames.processed" in sys.modules:
        yield
        return
    loader = threading.Thread(target=_make_a_frame)
    loader.start()
    try:
        yield
    finally:
        loader.join()
