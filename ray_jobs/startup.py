"""The only module that starts Ray. A private Ray contacts nothing beyond loopback.

The private Ray attributes used here have no public equivalent, which is why `pyproject.toml`
bounds Ray to one minor version.
"""

import atexit
import logging
import os
import secrets
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from summarizer.errors import InputError

WORKER_ENVIRONMENT = {
    # Each actor has one core, and these libraries default to a thread per core of the machine.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # Makes Ray set CUDA_VISIBLE_DEVICES="" in an actor that it assigned no GPU.
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",
}
"""The environment variables of every actor and task."""

# A Unix socket path holds 103 bytes on macOS. `/factsum-XXXXXXXX` takes 17, and Ray's
# `/session_<timestamp>_<pid>/sockets/plasma_store` up to 64.
_MAX_TEMPORARY_ROOT_BYTES = 103 - 17 - 64


def has_cluster_address() -> bool:
    """Return whether `RAY_ADDRESS` names a cluster, as it does in a submitted job."""
    return os.environ.get("RAY_ADDRESS", "local") not in ("local", "")


def is_local_ray() -> bool:
    """Return whether this process started the running Ray, which therefore cannot scale."""
    from ray._private.worker import global_worker

    return global_worker.node is not None and global_worker.node.is_head()


def start_ray() -> None:
    """Use the running Ray, or join the cluster at `RAY_ADDRESS`, or start a private Ray.

    A private Ray is shut down, and its temporary directory removed, when the interpreter exits.
    The caller's SIGTERM handler stays in effect.

    Raises:
        InputError: if the cluster at `RAY_ADDRESS` cannot be joined.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        return
    # Ray's core warns on stderr about how Ray Data starts actors. It also announces this setting
    # there, hence `_discard_stderr`.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    with _preserve_sigterm_handler():
        if has_cluster_address():
            _join_cluster()
        else:
            _start_private_ray()
    # Ray prints each lost worker to stdout, even with `log_to_driver=False`.
    sys.modules["ray._private.worker"]._worker_logs_enabled = False  # type: ignore[attr-defined]


def _join_cluster() -> None:
    import ray

    try:
        with _discard_stderr():
            ray.init(
                logging_level=logging.ERROR,
                log_to_driver=False,
                runtime_env={"env_vars": WORKER_ENVIRONMENT},
            )
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise InputError(
            f"Cannot join the cluster at RAY_ADDRESS={os.environ['RAY_ADDRESS']}: {error}\n"
            "From outside the cluster, use `factsum submit`."
        ) from None


def _start_private_ray() -> None:
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # Binds loopback only, on Linux too.
        # Only a dashboard would read these, and they take 3% of a core.
        RAY_enable_metrics_collection="0",
        RAY_task_events_report_interval_ms="0",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
    )
    import ray
    from ray._private import ray_constants

    # Ray reads RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER on import, which the caller may have done already.
    ray_constants.ENABLE_RAY_CLUSTER = False

    directory = Path(tempfile.mkdtemp(prefix="factsum-", dir=_choose_temporary_root()))
    atexit.register(_stop_private_ray, directory)
    # Ray probes the cloud metadata addresses unless its HOME contains this file.
    (directory / "ray_bootstrap_config.yaml").write_text("{}")
    # Workers need the real HOME for `~/.aws` and the model cache.
    worker_environment = WORKER_ENVIRONMENT | {"HOME": str(Path.home())}
    with _override_home(directory), _discard_stderr(), _kill_new_processes_on_error():
        ray.init(
            address="local",
            include_dashboard=False,
            dashboard_port=_find_free_port(),
            logging_level=logging.ERROR,
            log_to_driver=False,
            runtime_env={"env_vars": worker_environment},
            _temp_dir=str(directory),
        )


def _stop_private_ray(directory: Path) -> None:
    import ray

    try:
        ray.shutdown(wait_for_processes=True)
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _choose_temporary_root() -> str:
    """Return `RAY_TMPDIR` or `TMPDIR`, or /tmp if that is too long for Ray's socket paths."""
    root = os.path.abspath(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir())
    if len(os.fsencode(root)) > _MAX_TEMPORARY_ROOT_BYTES:
        return "/tmp"
    os.makedirs(root, exist_ok=True)
    return root


@contextmanager
def _preserve_sigterm_handler() -> Iterator[None]:
    """Undo `ray.init`'s replacement of the SIGTERM handler, and forward a signal that it took.

    Ray's handler calls `sys.exit(SIGTERM)`. It stays if the caller had none, because the default
    action would skip the exit hooks.
    """
    handler = signal.getsignal(signal.SIGTERM)

    def restore_handler() -> None:
        if handler not in (None, signal.SIG_DFL, signal.getsignal(signal.SIGTERM)):
            signal.signal(signal.SIGTERM, handler)

    try:
        yield
    except SystemExit as error:
        if error.code == signal.SIGTERM and callable(handler):
            restore_handler()
            signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        restore_handler()


@contextmanager
def _kill_new_processes_on_error() -> Iterator[None]:
    """`ray.shutdown` does not know the processes of an interrupted `ray.init`."""
    import psutil

    existing_children = set(psutil.Process().children(recursive=True))
    try:
        yield
    except BaseException:
        for child in set(psutil.Process().children(recursive=True)) - existing_children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        raise


@contextmanager
def _override_home(directory: Path) -> Iterator[None]:
    home = str(Path.home())
    os.environ["HOME"] = str(directory)
    try:
        yield
    finally:
        os.environ["HOME"] = home


@contextmanager
def _discard_stderr() -> Iterator[None]:
    saved_descriptor = os.dup(2)
    try:
        with open(os.devnull, "wb") as null_file:
            os.dup2(null_file.fileno(), 2)
        yield
    finally:
        os.dup2(saved_descriptor, 2)
        os.close(saved_descriptor)


def _find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
