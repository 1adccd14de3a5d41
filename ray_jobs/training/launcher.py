"""Runs the library's training loop on Ray Train workers."""

import os
import signal
import tempfile
from typing import Any

import psutil
import ray
import ray.train
import torch
import torch.distributed as dist
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from ray_jobs.execution.cluster import (
    CPU_NODE_SELECTOR,
    get_resource_count,
    should_use_gpus,
    wait_for_gpu,
)
from ray_jobs.startup import has_cluster_address
from ray_jobs.training.monitor import TrainingMonitor
from summarizer.errors import InputError, JobError
from summarizer.runtime.network import get_torch_device
from summarizer.training.loop import train
from summarizer.training.plan import TrainingPlan

_MAX_FAILURES = 3
_WORKER_ENVIRONMENT = {
    # Retain freed memory, in huge pages. Page faults at every step otherwise cost 10% on a CPU.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.trim_threshold=4000000000:"
    "glibc.malloc.mmap_threshold=33554432:glibc.malloc.top_pad=67108864",
    # Large enough for the kernels of all padded input shapes.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "8192",
}


def train_on_ray(plan: TrainingPlan, *, workers: int | None, gpus: int | None) -> None:
    """Run `plan` with DDP: NCCL on GPUs, gloo on CPUs.

    Ray Train starts the workers, and restarts them if one is lost or the cluster has grown. The
    checkpoints are the library's, so a run resumes with or without Ray, and without its driver.

    Args:
        plan: The result of `plan_training`.
        workers: The maximum number of workers, or None for no limit.
        gpus: The maximum number of GPUs. 0 trains on CPUs, and None uses GPUs if Ray has any.
    """
    use_gpus = should_use_gpus(gpus)
    max_workers = min(filter(None, [plan.settings.batch_size, workers, gpus]))
    if not use_gpus:
        max_workers = limit_cpu_workers(max_workers, ray.nodes())
    worker_count: Any = (
        (1, max_workers)
        if has_cluster_address()
        else min(max_workers, get_resource_count("GPU" if use_gpus else "CPU"))
    )
    scaling_config = ray.train.ScalingConfig(  # type: ignore[call-arg]  # The hints are V1's.
        num_workers=worker_count,
        use_gpu=use_gpus,
        resources_per_worker={"CPU": 1},
        label_selector=None if use_gpus else CPU_NODE_SELECTOR,
    )
    while True:
        if use_gpus:
            wait_for_gpu()
        monitor = TrainingMonitor(plan, use_gpus=use_gpus)
        try:
            with monitor:
                _run_trainer(plan, scaling_config, monitor)
            return
        except ray.train.TrainingFailedError as error:
            for cause in getattr(error, "worker_failures", {}).values():
                if isinstance(cause, InputError):
                    raise cause from None
            # `max_failures` counts over a whole run, and a long one may lose many spot nodes.
            if not monitor.checkpoint_count:
                raise JobError(f"Training failed: {error}") from error


def limit_cpu_workers(max_workers: int, nodes: list[dict[str, Any]]) -> int:
    """Return `max_workers`, limited to the CPU nodes' cores if `nodes` include a live GPU node.

    Ray Train sizes an elastic group by the cores of all nodes, whatever its label selector. It
    would retry indefinitely to place a group that the CPU nodes cannot hold.
    """
    [(label, selector)] = CPU_NODE_SELECTOR.items()
    live_nodes = [node for node in nodes if node["Alive"]]
    cpu_nodes = [node for node in live_nodes if f"!{node['Labels'].get(label)}" != selector]
    if len(cpu_nodes) == len(live_nodes):
        return max_workers
    core_count = sum(int(node["Resources"].get("CPU", 0)) for node in cpu_nodes)
    return min(max_workers, max(core_count, 1))


def _run_trainer(
    plan: TrainingPlan, scaling_config: ray.train.ScalingConfig, monitor: TrainingMonitor
) -> None:
    use_gpus = bool(scaling_config.use_gpu)
    sigint_handler = signal.getsignal(signal.SIGINT)
    # No checkpoint goes through Ray Train, so only its controller, which runs on this node, uses
    # its storage. On S3 it would send HeadBucket and write a marker for each parent prefix, and a
    # policy for one prefix denies both.
    with tempfile.TemporaryDirectory(prefix="factsum-train-") as ray_directory:
        trainer = TorchTrainer(
            _run_worker,
            train_loop_config={"plan": ray.put(plan), "queue": monitor.queue, "gpu": use_gpus},
            scaling_config=scaling_config,
            torch_config=_NodeInterfaceConfig(backend="nccl" if use_gpus else "gloo"),
            run_config=ray.train.RunConfig(  # type: ignore[call-arg]  # The hints are V1's.
                storage_path=ray_directory,
                failure_config=ray.train.FailureConfig(max_failures=_MAX_FAILURES),
                worker_runtime_env={"env_vars": _WORKER_ENVIRONMENT},
            ),
        )
        try:
            trainer.fit()
        except SystemExit:  # Ray Train's SIGINT handler aborts the run and calls `sys.exit(0)`.
            raise monitor.timeout_error or KeyboardInterrupt from None
        finally:
            signal.signal(signal.SIGINT, sigint_handler)


class _NodeInterfaceBackend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_select_gloo_interface)
        super().on_start(worker_group, backend_config)


class _NodeInterfaceConfig(TorchConfig):
    backend_cls = _NodeInterfaceBackend


def _select_gloo_interface() -> None:
    """Bind gloo to the Ray node's address. Its default, the host name, is often loopback."""
    for interface, addresses in psutil.net_if_addrs().items():
        if ray.util.get_node_ip_address() in (entry.address for entry in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)


def _run_worker(config: dict[str, Any]) -> None:
    # Not `ray.train.report`, which blocks every worker until the controller's next poll.
    def send_report(report: dict[str, Any]) -> None:
        if ray.train.get_context().get_world_rank() == 0:
            config["queue"].put(report)

    plan: TrainingPlan = ray.get(config["plan"])
    device = get_device() if get_torch_device(config["gpu"], None).type == "cuda" else "cpu"
    node_ids: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(node_ids, ray.get_runtime_context().get_node_id())
    send_report({"node_ids": node_ids})
    train(plan, torch.device(device), send_report)
