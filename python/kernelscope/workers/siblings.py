"""Counts the workers' children that have a context on one GPU. All but one of them are idle."""

import fcntl

from kernelscope.gpu_lock import open_shared

_SEATS = 64


class Siblings:
    """Each child locks one byte of a file until it dies. Use it only under the GPU's lock."""

    def __init__(self, uuid: str) -> None:
        self._descriptor = open_shared(uuid, "workers")
        self._seat = next((seat for seat in range(_SEATS) if self._is_free(seat)), None)
        if self._seat is not None:
            self._take(self._seat)

    def count(self) -> int:
        if self._seat is None:
            return 0
        return sum(not self._is_free(seat) for seat in range(_SEATS) if seat != self._seat)

    def _is_free(self, seat: int) -> bool:
        try:
            self._take(seat)
        except OSError:
            return False
        fcntl.lockf(self._descriptor, fcntl.LOCK_UN, 1, seat)
        return True

    def _take(self, seat: int) -> None:
        fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, seat)
