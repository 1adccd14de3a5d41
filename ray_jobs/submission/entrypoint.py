"""The parts of a submitted job that run on the head node."""

import io
import os
import sys
from typing import cast

from ray_jobs.commands.configs import CommandConfig, PipelineConfig, StepConfig
from ray_jobs.pipeline.preflight import MissingPathError, check_steps
from ray_jobs.pipeline.steps import Pipeline
from summarizer.errors import InputError
from summarizer.io import storage

STDOUT_PREFIX = "result| "
"""Marks the lines of stdout in a job's log, in which Ray merges both streams."""


class PrefixedStdout(io.TextIOBase):
    """Writes each line to the current stdout with `STDOUT_PREFIX`."""

    def __init__(self) -> None:
        self._stdout, self._partial_line = sys.stdout, ""

    def write(self, text: str) -> int:
        *lines, self._partial_line = (self._partial_line + text).split("\n")
        output = "".join(f"{STDOUT_PREFIX}{line}\n" for line in lines)
        self._stdout.buffer.write(output.encode(errors="backslashreplace"))
        self._stdout.flush()
        return len(text)


def check_command(config: CommandConfig) -> None:
    """Raise InputError unless the cluster can read the inputs and keep the output of `config`."""
    steps: list[StepConfig]
    output_directory: str | None
    if isinstance(config, PipelineConfig):
        pipeline = Pipeline.read(config)
        steps, output_directory = pipeline.steps, pipeline.out
    else:  # `submit` accepts no other commands than these.
        steps, output_directory = [cast(StepConfig, config)], getattr(config, "out", None)
    if output_directory and _is_relative_path(output_directory):
        raise InputError(
            f"{output_directory} would be in the job's temporary directory on the cluster, and "
            "lost. Use s3://, or the absolute path of a directory that every node mounts."
        )
    try:
        check_steps(steps, output_directory)
    except MissingPathError as error:
        raise InputError(
            f"{error.args[0]} is not on the cluster, and a job cannot read the files of the "
            "machine that submits it. Copy it to S3, or to a directory that every node mounts."
        ) from None


def _is_relative_path(uri: str) -> bool:
    return not storage.is_s3(uri) and not os.path.isabs(os.path.expanduser(uri))
