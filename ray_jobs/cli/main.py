"""The `factsum` command: its streams, signals and exit status."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Self

from ray_jobs.cli.dispatch import run_command
from ray_jobs.cli.parser import parse_command
from ray_jobs.commands.configs import CommandConfig
from ray_jobs.terminal import EscapingFormatter, StdoutClosedError
from summarizer.errors import InputError, JobError

log = logging.getLogger(__name__)
EXIT_FAILED, EXIT_INVALID_INPUT = 1, 2
EXIT_INTERRUPTED, EXIT_TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM


class _SigtermHandler:
    """Turns SIGTERM into `KeyboardInterrupt`, so that it unwinds exactly as Ctrl-C does.

    The signal is recorded here and not in the exception's type, because Ray's blocking calls
    replace the exception by a new `KeyboardInterrupt`.
    """

    def __init__(self) -> None:
        self.was_signalled = False

    def __enter__(self) -> Self:
        self._previous_handler = signal.signal(signal.SIGTERM, self._handle_signal)
        return self

    def __exit__(self, *_: object) -> None:
        # After a SIGTERM the handler stays, so that a repeated one cannot abort the cleanup.
        if not self.was_signalled:
            signal.signal(signal.SIGTERM, self._previous_handler)

    def _handle_signal(self, *_: object) -> None:
        if not self.was_signalled:
            self.was_signalled = True
            raise KeyboardInterrupt


def main(
    argv: Sequence[str] | None = None, run: Callable[[CommandConfig], int | None] = run_command
) -> int:
    """Run a command and return its exit status, as docs/commands.md lists them.

    Args:
        argv: The arguments after `factsum`. By default, the process's.
        run: Runs the parsed config and returns an exit status, or None for 0.
    """
    _configure_streams()
    resume_hint = "Repeat the command to resume."
    sigterm = _SigtermHandler()
    try:
        with sigterm:
            config = parse_command(argv)
            if getattr(config, "overwrite", False):
                resume_hint = "To resume, repeat the command without --overwrite."
            status = run(config) or 0
    except StdoutClosedError:
        # Otherwise the interpreter's final flush would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, PermissionError, NotADirectoryError) as error:
        log.error("factsum: %s", error)
        return EXIT_INVALID_INPUT
    except (JobError, OSError) as error:
        log.error("factsum: %s", error)
        log.error("%s", resume_hint)
        return EXIT_FAILED
    except KeyboardInterrupt:
        cause = "terminated" if sigterm.was_signalled else "interrupted"
        log.error("factsum: %s. %s", cause, resume_hint)
        status = EXIT_INTERRUPTED
    return EXIT_TERMINATED if sigterm.was_signalled and status == EXIT_INTERRUPTED else status


def _configure_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # In any locale.
    handler = logging.StreamHandler()
    handler.setFormatter(EscapingFormatter())
    for logger in map(logging.getLogger, ("ray_jobs", "summarizer")):
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
