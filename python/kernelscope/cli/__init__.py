"""The command line. Each public module here is a subcommand: its docstring is its help, and it
has `configure(parser)` and `run(arguments) -> int`."""

import argparse
import contextlib
import importlib
import io
import os
import pkgutil
import re
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import NoReturn

from kernelscope._base import __version__
from kernelscope.cli._formats import answer_with_error
from kernelscope.exceptions import ProfilerException


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        try:
            super().error(message)
        except SystemExit as ending:
            raise ending from ValueError(message)


def _parser() -> argparse.ArgumentParser:
    # A script that abbreviated a flag would break when a later version adds a similar one.
    parser = _Parser(prog="kernelscope", description="A GPU kernel profiler.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"kernelscope {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(__path__):
        if found.name.startswith("_"):
            continue
        module = importlib.import_module(f"{__name__}.{found.name}")
        description = module.__doc__ or ""
        command = commands.add_parser(
            found.name,
            help=description.partition("\n")[0],
            description=description,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def _parse(words: Sequence[str], arguments: argparse.Namespace) -> None:
    try:
        _parser().parse_args(words, arguments)
    except SystemExit as ending:
        # The parser gives nothing back when it fails, so the format is read from the words.
        if ending.__cause__ and re.search(r"\0--format[\0=]json(\0|$)", "\0".join(words)):
            answer_with_error(ending.__cause__, argparse.Namespace(format="json"))
        raise


def _run(words: Sequence[str], arguments: argparse.Namespace) -> int:
    if not words:
        _parser().print_help(sys.stderr)
        return 2
    _parse(words, arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the locale lacks
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        status: int = arguments.run(arguments)
    sys.stdout.flush()
    return status


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Python would add a file and a line, which mean nothing to the user of a command."""
    print(f"Warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """No error escapes: Python would exit with 1, which a build takes for a regression."""
    arguments = argparse.Namespace(format=None)
    try:
        return _run(sys.argv[1:] if argv is None else argv, arguments)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        with contextlib.suppress(Exception):  # there may be no memory or disk to say it with
            _explain(error)
            answer_with_error(error, arguments)
        return getattr(error, "exit_code", 0) or 2
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """Python flushes again at exit, where a closed pipe or a full disk makes the status 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _explain(error: Exception) -> None:
    if isinstance(error, MemoryError):
        traceback.clear_frames(error.__traceback__)
        message = "Out of memory. Allow this command more, or record fewer launches."
    elif isinstance(error, ProfilerException | OSError | ValueError):
        message = str(error)
    else:
        traceback.print_exception(error)
        message = "The command failed unexpectedly. The traceback above shows where."
    print(f"kernelscope: {message}", file=sys.stderr)
