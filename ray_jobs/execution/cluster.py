"""The cluster's resources, and whether its nodes can access a job's files.

Ray is imported inside the functions, because `start_ray` must run before that import.
"""

import logging
import math
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ray_jobs.startup import has_cluster_address, is_local_ray, start_ray
from summarizer.errors import InputError, JobError
from summarizer.io import storage

log = logging.getLogger(__name__)

CPU_NODE_SELECTOR = {"factsum/node-type": "!gpu"}
"""Matches every node except those that the files in `cluster/` label as GPU nodes.

Without it, Ray's autoscaler starts GPU nodes for their cores once the CPU group is at its maximum.
"""

GPU_TIMEOUT_VARIABLE = "FACTSUM_GPU_TIMEOUT_SECONDS"
_DEFAULT_GPU_TIMEOUT_SECONDS = 1200  # A new node boots and pulls an image of several gigabytes.
_GPU_LOG_INTERVAL_SECONDS = 60
_ACTOR_STARTUP_SECONDS = 15  # A shorter wait on a cluster that has GPUs is not logged.
_NODE_TIMEOUT_SECONDS = 30


def get_resource_count(resource: str) -> int:
    """Return the current total of `resource` ("CPU" or "GPU") over the cluster's live nodes."""
    import ray

    return int(ray.cluster_resources().get(resource, 0))


def should_use_gpus(requested_gpus: int | None) -> bool:
    """Return whether a job uses GPUs. If `requested_gpus` is None, it does if Ray has any now."""
    return bool(get_resource_count("GPU") if requested_gpus is None else requested_gpus)


def get_node_affinity_options(node_id: str) -> dict[str, Any]:
    """Return the options of a task or an actor that runs on `node_id`, however busy that is."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"num_cpus": 0, "scheduling_strategy": strategy}


def get_driver_node_options() -> dict[str, Any]:
    """Return the options of an actor that must not be lost: it fails only with the driver."""
    import ray

    return get_node_affinity_options(ray.get_runtime_context().get_node_id())


def is_node_alive(node_id: str) -> bool:
    """Return whether `node_id` runs a task. `ray.nodes()` lists a lost node as alive at first."""
    import ray

    task = ray.remote(lambda: True).options(max_retries=0, **get_node_affinity_options(node_id))
    try:
        return ray.get(task.remote(), timeout=_NODE_TIMEOUT_SECONDS)
    except ray.exceptions.RayError:
        return False


def get_gpu_timeout_seconds() -> float:
    """Return the timeout of a wait for a GPU, which `FACTSUM_GPU_TIMEOUT_SECONDS` overrides."""
    value = os.environ.get(GPU_TIMEOUT_VARIABLE) or _DEFAULT_GPU_TIMEOUT_SECONDS
    try:
        timeout_seconds = float(value)
    except ValueError:
        timeout_seconds = math.nan
    if not timeout_seconds > 0:
        raise InputError(f"{GPU_TIMEOUT_VARIABLE}={value!r} must be a positive number.")
    return timeout_seconds


class GpuWait:
    """Logs a wait for a GPU at intervals, and limits it to `timeout_seconds`."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._start_time = self._next_log_time = time.monotonic()

    def check_timeout(self) -> None:
        """Call this on each unsuccessful poll. Raises JobError once the timeout has passed."""
        now = time.monotonic()
        elapsed_seconds = now - self._start_time
        if elapsed_seconds > self._timeout_seconds:
            raise JobError(
                f"No GPU became available within {self._timeout_seconds:g} seconds (the cluster "
                f"has {get_resource_count('GPU')}). Check its GPU node group and quota, increase "
                f"{GPU_TIMEOUT_VARIABLE}, or use --gpus 0."
            )
        is_starting = elapsed_seconds < _ACTOR_STARTUP_SECONDS and get_resource_count("GPU")
        if now >= self._next_log_time and not is_starting:
            self._next_log_time = now + _GPU_LOG_INTERVAL_SECONDS
            log.warning(
                "Waiting for a free GPU (%.0f s elapsed, timeout %g s).",
                elapsed_seconds,
                self._timeout_seconds,
            )


def wait_for_gpu() -> None:
    """Block until the cluster has a free GPU, which an autoscaler is asked to add.

    Raises:
        JobError: after `get_gpu_timeout_seconds()`.
    """
    import ray

    gpu_wait = GpuWait(get_gpu_timeout_seconds())
    # A pending placement group is demand that the autoscaler acts on. It starts no process.
    group = ray.util.placement_group([{"GPU": 1}])
    try:
        while not group.wait(timeout_seconds=2):
            gpu_wait.check_timeout()
    finally:
        ray.util.remove_placement_group(group)


def check_cluster(*, reads: Iterable[str], writes: Iterable[str] = (), gpus: int | None) -> None:
    """Refuse a job that cannot get its GPUs, or whose local paths the nodes do not share.

    Args:
        reads: the paths and URIs that workers read.
        writes: the directories and URIs that workers write to.
        gpus: the value of `--gpus`.
    """
    if not (gpus or has_cluster_address()):
        return
    start_ray()
    if gpus:
        check_gpu_count(gpus)
    _check_paths_shared(_resolve_local_paths(reads), _resolve_local_paths(writes))


def check_gpu_count(requested_gpus: int) -> None:
    """Raise InputError if `requested_gpus` is more than a private Ray has.

    Ray does not report how far an autoscaler can grow a cluster, so there the job waits instead.
    """
    get_gpu_timeout_seconds()  # Validates the variable before any work.
    if is_local_ray() and requested_gpus > (gpu_count := get_resource_count("GPU")):
        raise InputError(
            f"--gpus {requested_gpus} cannot be met: Ray has {gpu_count}. Decrease --gpus."
        )


def _resolve_local_paths(uris: Iterable[str]) -> list[str]:
    return [storage.resolve_uri(uri) for uri in uris if not storage.is_s3(uri)]


def _check_paths_shared(input_paths: list[str], output_directories: list[str]) -> None:
    import ray

    driver_node_id = ray.get_runtime_context().get_node_id()
    nodes = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != driver_node_id]
    if not nodes or not (input_paths or output_directories):
        return
    with ExitStack() as stack:
        # Each node may have its own directory of that name. Only a shared one shows a new file.
        user_paths = {path: path for path in input_paths}
        for directory in map(Path, output_directories):
            ancestor = next(path for path in (directory, *directory.parents) if path.is_dir())
            probe_file = tempfile.NamedTemporaryFile(dir=ancestor, prefix=".factsum")  # noqa: SIM115
            user_paths[stack.enter_context(probe_file).name] = str(directory)
        # A lambda is pickled by value, so the nodes need not import this module.
        find_missing_paths = ray.remote(
            lambda: [user_paths[path] for path in user_paths if not os.path.exists(path)]
        )
        node_addresses = {
            find_missing_paths.options(
                max_retries=0, **get_node_affinity_options(node["NodeID"])
            ).remote(): node["NodeManagerAddress"]
            for node in nodes
        }
        finished, _ = ray.wait(
            list(node_addresses), num_returns=len(nodes), timeout=2 * _NODE_TIMEOUT_SECONDS
        )
        for result_ref in finished:
            try:
                missing_paths = ray.get(result_ref)
            except ray.exceptions.RayError:  # A lost node gets no work.
                continue
            if missing_paths:
                raise InputError(
                    f"{missing_paths[0]} is not shared with the node {node_addresses[result_ref]}. "
                    "Use s3://, or a directory that every node mounts."
                )
