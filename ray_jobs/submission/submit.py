"""`factsum submit`, and `status` and `stop` for the jobs that it starts."""

import logging
import os
import re
import shlex
import shutil
import sys
import tempfile
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from ray.job_submission import JobDetails, JobStatus

import ray_jobs
import summarizer
from ray_jobs.commands.configs import PipelineConfig, StepConfig, SubmitConfig, TrainConfig
from ray_jobs.execution.cluster import GPU_TIMEOUT_VARIABLE
from ray_jobs.pipeline.preflight import get_input_paths
from ray_jobs.pipeline.steps import Pipeline
from ray_jobs.submission.entrypoint import STDOUT_PREFIX
from ray_jobs.submission.jobs_api import JobsApi
from ray_jobs.terminal import print_text
from summarizer.errors import InputError, JobError
from summarizer.io import storage

log = logging.getLogger(__name__)
_ENTRYPOINT_MODULE = "ray_jobs.cli.submitted_job"
_STAGED_PIPELINE_NAME = "_pipeline.toml"
_STATUS_LOG_LINE_COUNT = 10
_PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
# This runs before any of factsum is imported, so it is written for any Python 3.
_ENVIRONMENT_CHECK_SCRIPT = """\
import importlib.metadata, re, runpy, sys
module, expected, required = sys.argv.pop(1), sys.argv.pop(1), sys.argv.pop(1).split()
actual = "%d.%d" % sys.version_info[:2]
installed = {re.sub("[_.]", "-", distribution.metadata["Name"] or "").lower()
             for distribution in importlib.metadata.distributions()}
missing = [name for name in required if name not in installed]
if actual != expected:
    print("factsum: The cluster runs Python %s, and this machine %s." % (actual, expected), end=" ")
elif missing:
    print("factsum: The cluster lacks %s." % ", ".join(missing), end=" ")
else:
    runpy.run_module(module, run_name="__main__")
print("Give its nodes the packages of cluster/Dockerfile.")
sys.exit(2)
"""


def submit_job(config: SubmitConfig, command: StepConfig | PipelineConfig) -> int:
    """Check and start a job on the cluster, and return its exit status (0 if it is detached).

    Args:
        config: the options of `submit`.
        command: the result of parsing `config.argv`.
    """
    with tempfile.TemporaryDirectory() as staging_directory:
        argv = _stage_files(list(config.argv), command, Path(staging_directory))
        api = JobsApi(config.address)
        api.check_ray_version()
        runtime_env: dict[str, Any] = {
            "py_modules": [*summarizer.__path__, *ray_jobs.__path__],
            "excludes": ["__pycache__"],
        }
        if gpu_timeout := os.environ.get(GPU_TIMEOUT_VARIABLE):
            runtime_env["env_vars"] = {GPU_TIMEOUT_VARIABLE: gpu_timeout}
        if any(Path(staging_directory).iterdir()):
            runtime_env["working_dir"] = staging_directory
        if exit_status := _run_check_job(api, argv, runtime_env):
            return exit_status
        job_id = api.start_job(["python", "-m", _ENTRYPOINT_MODULE, "run", *argv], runtime_env)

    arguments = shlex.join([job_id, "--address", api.address])
    hints = [
        f"To see its status: factsum status {arguments}",
        f"To stop it: factsum stop {arguments}",
    ]
    if config.detach:
        print_text(job_id)
        for hint in hints:
            log.info("%s", hint)
        return 0
    try:
        log.info("Submitted %s.", job_id)
        return _follow_job(api, job_id)
    except KeyboardInterrupt:
        message, exit_status = "detached. The job keeps running.", 130
    except JobError as error:
        message, exit_status = f"{error} The job may still be running.", 1
    for line in (f"factsum: {message}", *hints):
        log.error("%s", line)
    return exit_status


def get_job_status(job_id: str, address: str | None) -> str:
    """Return the state of `job_id` on the cluster at `address`, and the end of its log."""
    api = JobsApi(address)
    state = _describe_job(job_id, api.get_details(job_id))
    lines = api.get_logs(job_id).splitlines()[-_STATUS_LOG_LINE_COUNT:]
    return "\n".join([state, *(line.removeprefix(STDOUT_PREFIX) for line in lines)])


def stop_job(job_id: str, address: str | None) -> str:
    """Stop `job_id` on the cluster at `address`, wait for it to end, and return its state."""
    api = JobsApi(address)
    was_running = api.stop_job(job_id)
    state = _describe_job(job_id, api.follow_job(job_id, lambda chunk: None))
    return f"{state} Submit its command again to resume it." if was_running else state


def _stage_files(
    argv: list[str], command: StepConfig | PipelineConfig, staging_directory: Path
) -> list[str]:
    """Copy a local pipeline file and relative recipes to the job's working directory.

    Returns:
        `argv`, with the pipeline file's path replaced by that of its copy.
    """
    steps: list[StepConfig] = []
    if not isinstance(command, PipelineConfig):
        steps = [command]
    elif not storage.is_s3(pipeline_uri := storage.resolve_uri(command.pipeline)):
        steps = Pipeline.read(command).steps
        shutil.copyfile(pipeline_uri, staging_directory / _STAGED_PIPELINE_NAME)
        argv = [_STAGED_PIPELINE_NAME if item == command.pipeline else item for item in argv]
    for step in steps:
        # `resolve_uri` refuses a URI with credentials, which the cluster's dashboard would show.
        for path in filter(None, [*get_input_paths(step), getattr(step, "out", None)]):
            storage.resolve_uri(path)
        if "-" in getattr(step, "inputs", ()):
            raise InputError("A job has no standard input (-). Pass file paths.")
        if isinstance(step, TrainConfig) and step.recipe:
            _stage_recipe(Path(step.recipe), staging_directory)
    return argv


def _stage_recipe(path: Path, staging_directory: Path) -> None:
    if path.is_file() and not path.is_absolute() and ".." not in path.parts:
        (staging_directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, staging_directory / path)


def _run_check_job(api: JobsApi, argv: list[str], runtime_env: dict[str, Any]) -> int:
    """Check the cluster's Python, packages and paths, which the Jobs API does not report."""
    package_names = " ".join(
        re.split(r"[^\w-]", requirement)[0]
        for requirement in requires("factsum") or []
        if ";" not in requirement
    )
    script = [_ENVIRONMENT_CHECK_SCRIPT, _ENTRYPOINT_MODULE, _PYTHON_VERSION, package_names]
    job_id = api.start_job(["python", "-c", *script, "check", *argv], runtime_env)
    exit_status = _follow_job(api, job_id)
    api.delete_job(job_id)
    return exit_status


def _follow_job(api: JobsApi, job_id: str) -> int:
    printer = _LogPrinter(job_id, api.get_details(job_id).entrypoint)
    details = api.follow_job(job_id, printer.write)
    if details.driver_exit_code in (0, 1, 2):
        return details.driver_exit_code
    log.error("factsum: %s", _describe_job(job_id, details))
    return 1


class _LogPrinter:
    """Separates a job's log into stdout and stderr, and drops the lines that Ray adds."""

    def __init__(self, job_id: str, entrypoint: str) -> None:
        self._ray_lines = set(f"Running entrypoint for job {job_id}: {entrypoint}".split("\n"))
        self._partial_line = ""

    def write(self, chunk: str) -> None:
        *lines, self._partial_line = (self._partial_line + chunk).split("\n")
        for line in lines:
            if line.startswith(STDOUT_PREFIX):
                print_text(line.removeprefix(STDOUT_PREFIX))
            elif line not in self._ray_lines and "Runtime env is setting up." not in line:
                log.info("%s", line)


def _describe_job(job_id: str, details: JobDetails) -> str:
    state = f"{job_id}: {details.status.value.lower()}"
    if details.driver_exit_code:
        return f"{state}, with exit status {details.driver_exit_code}."
    return f"{state}. {details.message}" if details.status == JobStatus.FAILED else f"{state}."
