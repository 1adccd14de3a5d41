"""Measure the driver's overhead per work unit.

    python -m benchmarks.driver

The job has one input file per work unit. The files do not exist, and the workers do not read them.
"""

import argparse
import resource
import tempfile
import time
from typing import TYPE_CHECKING
from unittest.mock import patch

from ray_jobs.startup import start_ray
from summarizer.corpus.fields import Fields
from summarizer.corpus.plan import MAX_UNIT_BYTES, WorkUnit
from summarizer.io.storage import File
from summarizer.output.manifest import JobOutput

if TYPE_CHECKING:
    from ray_jobs.execution.worker import UnitResult


class NoOpWorker:
    """An `ActorPool` worker that returns an empty result for each work unit."""

    def setup(self) -> None:
        pass

    def process_item(self, unit: WorkUnit) -> UnitResult:
        from ray_jobs.execution.worker import UnitResult

        return UnitResult(unit.size)


def time_driver(unit_count: int, directory: str) -> None:
    """Plan and schedule a job of `unit_count` work units in `directory`, and print the costs."""
    from ray_jobs.execution.actor_pool import ActorPool

    files = [
        File(f"{directory}/articles/{index:08d}.jsonl", MAX_UNIT_BYTES, f"{index:032x}")
        for index in range(unit_count)
    ]
    fingerprint = {"stage": "summarize", "format": "parquet", "limit": None}
    start_time = time.process_time()
    with patch("summarizer.output.manifest.check_fields"):
        output = JobOutput(f"{directory}/driver", files, Fields(), fingerprint)
    output.acquire_lease()
    planned_time = time.process_time()

    for result in ActorPool(NoOpWorker(), max_workers=2).map_unordered(output.pending_units):
        output.counts.add(result.counts)
    milliseconds_per_unit = 1000 * (time.process_time() - planned_time) / unit_count
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"driver: {len(output.units):,} work units planned in {planned_time - start_time:.1f} s, "
        f"then {milliseconds_per_unit:.1f} ms of CPU time each; peak {peak_megabytes:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=100_000)
    args = parser.parse_args()
    if args.units < 1000:
        parser.error("--units must be at least 1000, or the planner opens the files to split them")
    start_ray()
    with tempfile.TemporaryDirectory() as directory:
        time_driver(args.units, directory)


if __name__ == "__main__":
    main()
