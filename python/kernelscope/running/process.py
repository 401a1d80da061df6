"""Runs a command as if the shell had: with our files, our signals and our process group."""

import functools
import os
import resource
import signal
import sys
from collections.abc import Mapping

_RELAYED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_SI_KERNEL = 0x80
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127


def ending_with(code: int, error: Exception) -> Exception:
    """Marks an error, so that the command line ends as a shell would have after the program."""
    error.__dict__["exit_code"] = code if code >= 0 else 128 - code
    return error


def run_to_end(command: list[str], environment: Mapping[str, str]) -> int:
    """Gives the exit code, or minus the signal that ended the command.

    The relayed signals stay blocked afterwards, so that a second Ctrl-C can't cost the profile.
    """
    awaited = {*_RELAYED, signal.SIGCHLD}
    # Blocking covers only this thread, and numpy and CUDA start others.
    for number in _RELAYED:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = _inherited_mask()
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        child = os.posix_spawnp(
            command[0], command, environment, setsigmask=mask, setsigdef=_IGNORED_BY_PYTHON
        )
    except (OSError, ValueError) as error:
        cause = OSError(f"Can't run {command[0]!r}: {getattr(error, 'strerror', error)}.")
        is_missing = isinstance(error, FileNotFoundError)
        raise ending_with(_NOT_FOUND if is_missing else _NOT_EXECUTABLE, cause) from None
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        received = signal.sigtimedwait(awaited, 0.2)
        if received and _needs_relaying(received, child):
            os.kill(child, received.si_signo)


@functools.cache
def _inherited_mask() -> frozenset[int]:
    """As it was before any command, so that a second one can be interrupted too."""
    return frozenset(signal.pthread_sigmask(signal.SIG_BLOCK, ()))


def _needs_relaying(received: signal.struct_siginfo, child: int) -> bool:
    if received.si_signo == signal.SIGCHLD or received.si_pid == child:
        return False
    # The terminal signals the whole group, except that only a session's leader hears of a hang-up.
    is_hang_up = received.si_signo == signal.SIGHUP and os.getsid(0) == os.getpid()
    return received.si_code != _SI_KERNEL or is_hang_up


def end_like(code: int) -> int:
    """Dies of the command's signal, if it died of one: a shell stops its loop only for that."""
    if code >= 0:
        return code
    sys.stdout.flush()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the command's core file
    if -code != signal.SIGKILL:
        signal.signal(-code, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [-code])
    signal.raise_signal(-code)
    return 128 - code


def programs(command: list[str]) -> list[str]:
    """The words of a command that are surely not its outputs."""
    return command[:1] + [word for word in command[1:] if word.endswith((".py", ".sh"))]
