"""A pool of Ray Data actors that each set up a `Worker` once and then process items."""

import logging
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import batched
from typing import Any, Protocol

import ray
import ray.data

from ray_jobs.execution.cluster import CPU_NODE_SELECTOR, get_resource_count
from summarizer.errors import InputError, JobError

# Ray Data holds 10 kB on the driver for each item until its dataset is exhausted.
_MAX_ITEMS_PER_DATASET = 40_000


class Worker[Item, Result](Protocol):
    """The picklable object that each actor of an `ActorPool` runs."""

    def setup(self) -> None:
        """Initialize the state that is not pickled. Called once in each actor."""

    def process_item(self, item: Item, /) -> Result:
        """Process `item`. Called again in another actor if this one dies."""


@dataclass(frozen=True, slots=True)
class ActorPool[Item, Result]:
    """Runs a worker on each core of the cluster, and follows the cluster as it scales.

    Items are descriptions of work. Actors do their own reading and writing, so no other task needs
    a core and no text passes through the driver.

    Args:
        worker: copied to each actor.
        max_workers: the maximum number of actors, or None for one per item.
        use_gpu_nodes: whether actors may run on, and so start, nodes labelled as GPU nodes.
    """

    worker: Worker[Item, Result]
    _: KW_ONLY
    max_workers: int | None = None
    use_gpu_nodes: bool = False

    def map_unordered(self, items: Sequence[Item]) -> Iterator[Result]:
        """Yield the worker's result for each of `items`, in order of completion."""
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        for chunk in batched(items, _MAX_ITEMS_PER_DATASET, strict=False):
            try:
                yield from _iterate_results(self._build_dataset(chunk))
            except ray.exceptions.RayError as error:
                raise JobError(f"A worker failed: {error}") from error

    def _build_dataset(self, items: Sequence[Item]) -> ray.data.Dataset:
        max_size = min(self.max_workers or len(items), len(items))
        strategy = ray.data.ActorPoolStrategy(
            min_size=1,
            initial_size=min(max(get_resource_count("CPU"), 1), max_size),
            max_size=max_size,
            # Two in flight hide the driver's latency; more would leave workers idle at the end.
            max_tasks_in_flight_per_actor=2,
        )
        rows = [{"item": pickle.dumps(item)} for item in items]
        dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
        if not self.use_gpu_nodes:
            # Unlike `map_batches(label_selector=)`, this also covers Ray Data's scale-up requests.
            dataset.context.execution_options.label_selector = CPU_NODE_SELECTOR
        return dataset.map_batches(
            _WorkerActor,
            batch_size=None,
            # In a list, so that Ray passes the reference and stores the worker only once.
            fn_constructor_args=([ray.put(self.worker)],),
            compute=strategy,
            num_cpus=1,
        )


def _iterate_results(dataset: ray.data.Dataset) -> Iterator[Any]:
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        for result in map(pickle.loads, batch["result"]):
            if isinstance(result, Exception):
                raise result
            yield result


class _WorkerActor:
    """Adapts a `Worker` to Ray Data's batch interface."""

    def __init__(self, worker_refs: list[ray.ObjectRef]) -> None:
        self._worker: Worker[Any, Any] = ray.get(worker_refs[0])
        self._worker.setup()

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        results = (self._process_item(pickle.loads(item)) for item in batch["item"])
        return {"result": [pickle.dumps(result) for result in results]}

    def _process_item(self, item: Any) -> Any:
        try:
            return self._worker.process_item(item)
        except (InputError, JobError, OSError) as error:  # The driver re-raises it, unwrapped.
            return error
