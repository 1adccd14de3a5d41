"""The driver's view of a training run: its log lines, TensorBoard events and GPU timeout."""

import logging
import signal
from threading import Event, Thread
from typing import Any, Self

import ray
from ray.util.queue import Empty, Queue

from ray_jobs.execution.cluster import (
    GpuWait,
    get_driver_node_options,
    get_gpu_timeout_seconds,
    get_resource_count,
)
from ray_jobs.training.tensorboard import log_scalars
from summarizer.errors import InputError, JobError
from summarizer.training.plan import TrainingPlan

log = logging.getLogger(__name__)
_POLL_INTERVAL_SECONDS = 0.5
_INTERRUPT_TIMEOUT_SECONDS = 3


class TrainingMonitor:
    """A context manager whose thread consumes the reports that rank 0 of `plan` puts in `queue`.

    Ray Train waits indefinitely if the cluster loses all its GPUs. With `use_gpus`, the monitor
    logs that wait. On its timeout it sets `timeout_error` and raises SIGINT, which is Ray Train's
    only public way to abort a run.
    """

    def __init__(self, plan: TrainingPlan, *, use_gpus: bool) -> None:
        self._plan, self._use_gpus = plan, use_gpus
        self.queue = Queue(actor_options=get_driver_node_options())
        self.checkpoint_count = 0
        self.timeout_error: JobError | None = None
        self._gpu_wait: GpuWait | None = None
        self._stop_requested = Event()
        self._thread = Thread(target=self._consume_reports, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._stop_requested.set()
        # The signal that ends the driver may have ended the queue's actor too.
        self._thread.join(_INTERRUPT_TIMEOUT_SECONDS if error_type is KeyboardInterrupt else None)

    def _consume_reports(self) -> None:
        while True:
            is_last_poll = self._stop_requested.is_set()
            try:
                self._log_report(self.queue.get(not is_last_poll, _POLL_INTERVAL_SECONDS))
            except Empty:
                if is_last_poll:
                    return
                self._check_gpus()
            except ray.exceptions.RayError:  # Ray is shutting down.
                return

    def _check_gpus(self) -> None:
        if not self._use_gpus or self.timeout_error or get_resource_count("GPU"):
            self._gpu_wait = None
            return
        self._gpu_wait = self._gpu_wait or GpuWait(get_gpu_timeout_seconds())
        try:
            self._gpu_wait.check_timeout()
        except JobError as error:
            self.timeout_error = error
            signal.raise_signal(signal.SIGINT)

    def _log_report(self, report: dict[str, Any]) -> None:
        if node_ids := report.get("node_ids"):
            log.info(
                "Training %s on %d %s workers (nodes: %d).",
                self._plan.component_name,
                len(node_ids),
                "GPU" if self._use_gpus else "CPU",
                len(set(node_ids)),
            )
            return
        self.checkpoint_count += 1
        step, total_steps = report.pop("step"), report.pop("steps")
        values = (f"{name.replace('_', ' ')} {value:.4g}" for name, value in report.items())
        log.info("Step %s of %s: %s", f"{step:,}", f"{total_steps:,}", ", ".join(values))
        try:
            log_scalars(self._plan.checkpoints.get_events_uri(step), step, report)
        except (InputError, JobError, OSError) as error:  # Training does not depend on them.
            log.warning("Cannot write the TensorBoard events of step %d: %s", step, error)
