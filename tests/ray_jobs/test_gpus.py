"""The GPU pool on two of Ray's logical GPUs. The networks are real, and compute on the CPU.

A Ray with GPUs needs its own process, so one driver (this module's `__main__`) runs every scenario
and reports what it observed.
"""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest

from summarizer import Summarizer
from tests.samples import make_articles, read_rejects, read_rows, wait_until

pytestmark = pytest.mark.slow
ROW_COUNT = 3


class ProbeEngine:
    """Its own factory. Returns the GPU and the process that ran the call."""

    def create(self, threads):
        return self

    def __call__(self, inputs):
        return os.environ["CUDA_VISIBLE_DEVICES"], os.getpid()


@dataclass
class ProbeWorker:
    engine_factory: object
    barrier_directory: Path

    def setup(self):
        self._engine = self.engine_factory.create(1)

    def process_item(self, item):
        (self.barrier_directory / str(os.getpid())).touch()
        wait_until(lambda: len(os.listdir(self.barrier_directory)) == 2)
        return {
            "pid": os.getpid(),
            "visible_gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
            "gpus_used": sorted({self._engine(item)[0] for _ in range(40)}),
        }


def observe_sharing(directory):
    from ray_jobs.execution.actor_pool import ActorPool
    from ray_jobs.execution.gpu_pool import create_gpu_pool

    directory.mkdir()
    with create_gpu_pool(None, None) as pool:
        wait_until(lambda: len(pool.wait_for_actors()) == 2)
        worker = ProbeWorker(pool.wrap_factory(ProbeEngine()), directory)
        return list(ActorPool(worker, max_workers=2, use_gpu_nodes=True).map_unordered(range(4)))


def observe_actor_replacement():
    import ray

    from ray_jobs.execution.gpu_pool import create_gpu_pool

    with create_gpu_pool(1, None) as pool:
        engine = pool.wrap_factory(ProbeEngine()).create(1)
        _, first_pid = engine(0)
        os.kill(first_pid, signal.SIGKILL)
        _, second_pid = engine(0)
        actor_counts = ray.get(pool.handle.count_actors.remote())
    return {"pids": [first_pid, second_pid], "actor_counts": actor_counts}


@dataclass
class CpuFallbackFactory:
    """Creates the engine of `factory` without CUDA, and logs the GPU of each call."""

    factory: object
    log_path: Path

    def create(self, threads):
        import torch

        options = {"return_value": torch.device("cpu")}
        with (
            patch("summarizer.runtime.network.get_torch_device", **options),
            patch("summarizer.models.fusion.loading.get_torch_device", **options),
        ):
            self._engine = self.factory.create(threads)
        return self

    def __call__(self, inputs):
        with self.log_path.open("a") as log:
            print(os.environ["CUDA_VISIBLE_DEVICES"], file=log)
        return self._engine(inputs)


@contextmanager
def replace_cuda_by_cpu(log_path):
    from ray_jobs.execution.gpu_pool import GpuPoolClient

    def wrap_factory(self, factory, original=GpuPoolClient.wrap_factory):
        return original(self, CpuFallbackFactory(factory, log_path))

    with patch.object(GpuPoolClient, "wrap_factory", wrap_factory):
        yield


def run_command(*arguments):
    from ray_jobs.cli.main import main

    with redirect_stderr(io.StringIO()) as stderr:
        return main(list(map(str, arguments))), stderr.getvalue()


def observe_scenarios(corpus, directory):
    from ray_jobs.startup import start_ray

    start_ray()
    import ray

    observed = {
        "sharing": observe_sharing(directory / "barrier"),
        "replacement": observe_actor_replacement(),
    }
    command = ("summarize", corpus, "--precision", "fp32", "--limit", ROW_COUNT, "--workers", 1)
    for model, options in [("facts", []), ("fusion", ["--gpus", 1])]:
        with replace_cuda_by_cpu(directory / f"{model}.log"):
            arguments = ("-o", directory / model, "--model", model, *options)
            observed[model] = run_command(*command, *arguments)
    observed["too_many"] = run_command(*command, "-o", directory / "refused", "--gpus", 3)
    assert ray.util.placement_group([{"GPU": 2}]).wait(60)
    os.environ["FACTSUM_GPU_TIMEOUT_SECONDS"] = "1"
    observed["timeout"] = run_command(*command, "-o", directory / "timeout", "--gpus", 1)
    return observed


@pytest.fixture(scope="module")
def observed(corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("gpus")
    subprocess.run(
        [sys.executable, "-m", "tests.ray_jobs.test_gpus", corpus, directory],
        env=os.environ | {"RAY_OVERRIDE_RESOURCES": '{"CPU": 2, "GPU": 2}', "RAY_ADDRESS": "local"},
        cwd=Path(__file__).parents[2],
        check=True,
    )
    return json.loads((directory / "observed.json").read_text()) | {"directory": directory}


def test_each_cpu_worker_uses_both_gpus_and_sees_neither(observed):
    assert len({result["pid"] for result in observed["sharing"]}) == 2
    for result in observed["sharing"]:
        assert (result["gpus_used"], result["visible_gpus"]) == (["0", "1"], "")


def test_call_succeeds_after_its_gpu_actor_is_killed(observed):
    first_pid, second_pid = observed["replacement"]["pids"]
    assert first_pid != second_pid


def test_pool_uses_only_the_requested_number_of_gpus(observed):
    assert observed["replacement"]["actor_counts"] == [1, 1]


@pytest.mark.parametrize("model", ["facts", "fusion"])
def test_summaries_through_the_gpu_pool_match_in_process_summaries(observed, model):
    status, messages = observed[model]
    assert status == 0, messages
    texts = [row["article"] for row in make_articles(ROW_COUNT)]
    expected = Summarizer.load(model, precision="fp32").summarize_many(texts)
    output_directory = observed["directory"] / model
    assert [row["summary"] for row in read_rows(output_directory)] == [s.text for s in expected]
    assert read_rejects(output_directory) == []
    assert set((observed["directory"] / f"{model}.log").read_text().splitlines()) in ({"0"}, {"1"})


def test_private_ray_refuses_more_gpus_than_it_has(observed):
    status, message = observed["too_many"]
    assert status == 2
    assert "--gpus 3 cannot be met: Ray has 2" in message


def test_wait_for_a_busy_gpu_times_out(observed):
    status, message = observed["timeout"]
    assert status == 1
    assert "No GPU became available within 1 seconds (the cluster has 2)" in message


if __name__ == "__main__":
    corpus_path, results_directory = map(Path, sys.argv[1:])
    results = observe_scenarios(corpus_path, results_directory)
    (results_directory / "observed.json").write_text(json.dumps(results))
