"""Running networks in GPU actors that the CPU workers call.

A GPU runs a network many times faster than a core reads, segments, tokenizes and selects. So each
GPU actor runs only networks, and all the workers share it through a `RemoteEngine`.
"""

import logging
import pickle
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import Any

import ray

from ray_jobs.execution.cluster import (
    GpuWait,
    get_driver_node_options,
    get_gpu_timeout_seconds,
    get_resource_count,
)
from summarizer.errors import InputError, JobError
from summarizer.runtime.factories import DevicePlacement, Factory

log = logging.getLogger(__name__)
_REFRESH_INTERVAL_SECONDS = 10
_POLL_INTERVAL_SECONDS = 1
_MAX_ATTEMPTS_PER_CALL = 5


class _GpuActor:
    """Creates each factory's engine on first use, and runs it."""

    def __init__(self) -> None:
        self._engines: dict[ray.ObjectRef, Callable[[Any], Any]] = {}

    def run_engine(self, factory_refs: list[ray.ObjectRef], payload: bytes | None) -> bytes | None:
        """Run the engine on the pickled `payload`, or only create the engine if that is None.

        Arguments and results are pickled, because arrays from Ray's object store are read-only.
        The factory's reference is in a list, so that Ray does not fetch it for every call.
        """
        [factory_ref] = factory_refs
        if factory_ref not in self._engines:
            try:
                self._engines[factory_ref] = ray.get(factory_ref).create(1)
            except InputError as error:
                raise InputError(f"On the node {ray.util.get_node_ip_address()}: {error}") from None
        if payload is None:
            return None
        return pickle.dumps(self._engines[factory_ref](pickle.loads(payload)))


class GpuActorPool:
    """The actor that keeps one GPU actor on each GPU, as nodes join and leave.

    Args:
        requested_gpus: the number of GPU actors, or None for one per GPU of the cluster.
        max_actors: an upper bound on that number, or None.
    """

    def __init__(self, requested_gpus: int | None, max_actors: int | None) -> None:
        self._requested_gpus, self._max_actors = requested_gpus, max_actors
        self._actors_by_ready_ref: dict[ray.ObjectRef, Any] = {}

    def get_ready_actors(self, dead_actor: Any = None) -> list[Any]:
        """Replace `dead_actor`, create any missing actors, and return those that have started."""
        actors = {ref: a for ref, a in self._actors_by_ready_ref.items() if a != dead_actor}
        # A pending actor is the demand that makes an autoscaler add a GPU.
        target_count = self._requested_gpus or max(get_resource_count("GPU"), 1)
        while len(actors) < min(target_count, self._max_actors or target_count):
            # It requests no CPU, because the workers may already hold every core of a new node.
            actor: Any = ray.remote(_GpuActor).options(num_cpus=0, num_gpus=1).remote()
            actors[actor.__ray_ready__.remote()] = actor
        self._actors_by_ready_ref = actors
        ready_refs, _ = ray.wait(list(actors), num_returns=len(actors), timeout=0)
        return [actors[ref] for ref in ready_refs]

    def count_actors(self) -> tuple[int, int]:
        """Return the number of started actors, and that number including the pending ones."""
        return len(self.get_ready_actors()), len(self._actors_by_ready_ref)


@dataclass(frozen=True, slots=True)
class GpuPoolClient:
    """A picklable client of a `GpuActorPool`, and the `DevicePlacement` that uses it.

    Args:
        handle: the pool's actor handle.
        timeout_seconds: how long to wait while the pool has no GPU.
    """

    handle: Any
    timeout_seconds: float

    def wrap_factory(self, factory: Factory[Callable[[Any], Any]]) -> Factory[RemoteEngine]:
        """Return a factory of clients for the engine that `factory` creates on each GPU."""
        return _RemoteEngineFactory(self, ray.put(factory))

    def wait_for_actors(self, dead_actor: Any = None) -> list[Any]:
        """Report `dead_actor`, and return the started GPU actors once there is at least one."""
        gpu_wait = GpuWait(self.timeout_seconds)
        while not (actors := ray.get(self.handle.get_ready_actors.remote(dead_actor))):
            gpu_wait.check_timeout()
            time.sleep(_POLL_INTERVAL_SECONDS)
        return actors


class RemoteEngine:
    """A worker's client of an engine in the GPU actors. Each call goes to a random actor.

    Args:
        pool: the pool to call.
        factory_ref: the reference of the engine's factory.

    Raises:
        InputError: if the engine cannot be created, so that no row is rejected for that.
    """

    def __init__(self, pool: GpuPoolClient, factory_ref: ray.ObjectRef) -> None:
        self._pool, self._factory_ref = pool, factory_ref
        self._actors: list[Any] = []
        self._next_refresh_time = 0.0
        try:
            self._call_with_retries(None)
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, InputError) else error from None

    def __call__(self, inputs: Any) -> Any:
        try:
            return pickle.loads(self._call_with_retries(pickle.dumps(inputs)))
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, InputError):  # Another actor cannot create the engine.
                raise JobError(str(error.cause)) from None
            raise

    def _call_with_retries(self, payload: bytes | None) -> Any:
        dead_actor = None
        for _ in range(_MAX_ATTEMPTS_PER_CALL):
            actor = self._choose_actor(dead_actor)
            try:
                return ray.get(actor.run_engine.remote([self._factory_ref], payload))
            except ray.exceptions.RayActorError, ray.exceptions.ObjectLostError:
                dead_actor = actor
        raise JobError(
            f"{_MAX_ATTEMPTS_PER_CALL} GPU actors died during one call. They may be out of memory: "
            "decrease --workers."
        )

    def _choose_actor(self, dead_actor: Any) -> Any:
        if dead_actor is not None or time.monotonic() >= self._next_refresh_time:
            self._actors = self._pool.wait_for_actors(dead_actor)
            self._next_refresh_time = time.monotonic() + _REFRESH_INTERVAL_SECONDS
        return random.choice(self._actors)


@dataclass(frozen=True, slots=True)
class _RemoteEngineFactory:
    pool: GpuPoolClient
    factory_ref: ray.ObjectRef

    def create(self, threads: int | None) -> RemoteEngine:
        return RemoteEngine(self.pool, self.factory_ref)


@contextmanager
def create_gpu_pool(
    requested_gpus: int | None, max_actors: int | None
) -> Iterator[DevicePlacement]:
    """Start a `GpuActorPool` with these arguments, and wait for its first GPU.

    Raises:
        JobError: if no GPU becomes available within `get_gpu_timeout_seconds()`.
    """
    pool_class = ray.remote(GpuActorPool).options(**get_driver_node_options())
    pool: Any = pool_class.remote(requested_gpus, max_actors)
    closed = Event()
    monitor = Thread(target=_log_pending_actors, args=(pool, closed), daemon=True)
    try:
        client = GpuPoolClient(pool, get_gpu_timeout_seconds())
        client.wait_for_actors()
        monitor.start()
        yield client
    finally:
        closed.set()
        ray.kill(pool)  # Ray also kills the actors that it owns.
        if monitor.is_alive():
            monitor.join()


def _log_pending_actors(pool: Any, closed: Event) -> None:
    """Log on the driver whenever the number of missing GPUs changes. Workers' logs are hidden."""
    previous_pending_count = 0
    with suppress(ray.exceptions.RayError):  # The pool has been killed.
        while not closed.wait(_REFRESH_INTERVAL_SECONDS):
            ready_count, total_count = ray.get(pool.count_actors.remote())
            if (pending_count := total_count - ready_count) != previous_pending_count:
                log.info("GPUs: %d in use, waiting for %d more.", ready_count, pending_count)
            previous_pending_count = pending_count
