import json
import logging
import signal
import subprocess
from urllib.parse import parse_qs

import psutil
import pytest
import safetensors.torch
import torch
from moto.moto_server.werkzeug_app import DomainDispatcherApplication
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from summarizer import InputError, Summarizer
from summarizer.errors import JobError
from summarizer.io import storage
from summarizer.models.bundle import Bundle
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from tests.samples import EXAMPLE_TEXTS, find_actor_processes, start_command_process, wait_until

STEPS = 64


def read_state(run):
    return safetensors.torch.load(storage.read_bytes(f"{run}/checkpoints/last.safetensors"))


def read_step(run):
    try:
        return json.loads(read_state(run)["progress"].numpy().tobytes())["step"]
    except FileNotFoundError:
        return 0


class PrefixPolicy:
    """Makes the mock S3 enforce an IAM policy for the objects and listings under `prefix`."""

    def __init__(self, bucket, prefix, monkeypatch):
        self.denied_requests = []
        self._bucket_path, self._prefix = f"/{bucket.removeprefix('s3://')}", prefix
        handle_request = DomainDispatcherApplication.__call__

        def enforce_policy(application, environ, start_response):
            if self._is_allowed(environ):
                return handle_request(application, environ, start_response)
            self.denied_requests.append((environ["REQUEST_METHOD"], environ["PATH_INFO"]))
            start_response("403 Forbidden", [("Content-Type", "application/xml")])
            return [b"<Error><Code>AccessDenied</Code><Message>Denied</Message></Error>"]

        monkeypatch.setattr(DomainDispatcherApplication, "__call__", enforce_policy)

    def _is_allowed(self, environ):
        path = environ["PATH_INFO"]
        if path.rstrip("/") == self._bucket_path:
            [listed_prefix] = parse_qs(environ["QUERY_STRING"]).get("prefix", [""])
            return environ["REQUEST_METHOD"] == "GET" and listed_prefix.startswith(self._prefix)
        return path.startswith(f"{self._bucket_path}/{self._prefix}")


@pytest.mark.slow
def test_run_survives_worker_kill_and_sigterm_with_identical_weights(
    ray, factsum, prepared, tiny_recipe, tmp_path
):
    command = ["train", "facts", prepared, "--recipe", tiny_recipe, "--workers", 2]
    command += ["--steps", STEPS]
    baseline, interrupted = tmp_path / "baseline", tmp_path / "interrupted"
    assert "on 2 CPU workers" in factsum(*command, "-o", baseline)[2]

    with start_command_process(*command, "-o", interrupted, stderr=subprocess.PIPE) as driver:
        wait_until(lambda: read_step(interrupted) >= 4, driver)
        find_actor_processes(driver, "RayTrainW")[0].kill()
        step_after_restart = read_step(interrupted) + 12
        wait_until(lambda: read_step(interrupted) >= step_after_restart, driver)
        workers = find_actor_processes(driver, "RayTrainW")
        driver.send_signal(signal.SIGTERM)
        messages = driver.communicate(timeout=120)[1]
        assert driver.returncode == 128 + signal.SIGTERM
        assert "Traceback" not in messages
        assert messages.endswith("Repeat the command to resume.\n")
        wait_until(lambda: not any(map(is_running, workers)))
    last_step = read_step(interrupted)
    assert 0 < last_step < STEPS

    status, _, messages = factsum(*command, "-o", interrupted)
    assert status == 0
    assert f"Step {last_step + 4} " in messages
    assert f"Step {last_step} " not in messages
    torch.testing.assert_close(read_state(interrupted), read_state(baseline), rtol=0, atol=0)
    assert Bundle.load(interrupted / "bundle") == Bundle.load(baseline / "bundle")


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_two_workers_compute_the_gradient_of_one_process(
    ray, factsum, prepared, tiny_base, tmp_path
):
    # Clipping is off: it would rescale a mean over ranks and a sum to the same norm.
    recipe = tmp_path / "exact.toml"
    recipe.write_text(
        f'facts.model = {{base = "{tiny_base}", layers = 1, frozen_layers = 0}}\n'
        "facts.training = {batch_size = 5, mixed_precision = false, max_gradient_norm = 1e30}"
    )
    options = ("--recipe", recipe, "--steps", 1, "--workers", 2)
    status, _, messages = factsum("train", "facts", prepared, "-o", tmp_path / "ddp", *options)
    assert status == 0
    assert "on 2 CPU workers" in messages
    plan = plan_training("facts", [prepared], f"{tmp_path}/single", recipe=str(recipe), steps=1)
    train(plan, torch.device("cpu"))
    # After one step, Adam's first moment is proportional to the gradient.
    expected, actual = (
        {name: value for name, value in state.items() if name.startswith("exp_avg/")}
        for state in map(read_state, (tmp_path / "single", tmp_path / "ddp"))
    )
    assert any(value.any() for value in expected.values())
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-5)


def test_training_works_under_an_s3_policy_for_one_prefix(
    ray, factsum, prepared, bucket, tmp_path, monkeypatch
):
    policy = PrefixPolicy(bucket, "team/project/", monkeypatch)
    data, run = f"{bucket}/team/project/prepared", f"{bucket}/team/project/run"
    for file in storage.list_files(prepared):
        storage.write_atomic(file.uri.replace(prepared, data), storage.read_bytes(file.uri))
    recipe = tmp_path / "recipe.toml"
    recipe.write_text("splitter.training = {validation_documents = 3, learning_rate = 1.0}")
    options = ("--from", "facts", "--recipe", recipe, "--steps", 2, "--workers", 1)
    status, output, messages = factsum("train", "splitter", data, "-o", run, *options)
    assert status == 0, messages
    assert policy.denied_requests == []
    assert "Every checkpoint scored below facts" in output

    for file in storage.list_files(f"{run}/tensorboard"):
        (tmp_path / file.uri.rpartition("/")[2]).write_bytes(storage.read_bytes(file.uri))
    events = EventAccumulator(str(tmp_path)).Reload()
    assert [event.step for event in events.Scalars("loss")] == [2]
    assert [event.step for event in events.Scalars("cut_f1")] == [0, 2]
    assert f"cut_f1 {events.Scalars('cut_f1')[0].value:g}" in output
    assert Summarizer.load(f"{run}/bundle").summarize(EXAMPLE_TEXTS[0]).units
    with pytest.raises(InputError, match="refused access"):
        storage.write_atomic(f"{bucket}/team/other", b"")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a cluster without GPUs")
@pytest.mark.parametrize("lost_after_start", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_wait_for_gpus_is_logged_and_times_out(
    ray, prepared, tiny_recipe, tmp_path, monkeypatch, caplog, lost_after_start
):
    from ray_jobs.training import launcher

    monkeypatch.setenv("FACTSUM_GPU_TIMEOUT_SECONDS", "5")
    monkeypatch.setattr(launcher, "has_cluster_address", lambda: True)
    if lost_after_start:
        monkeypatch.setattr(launcher, "wait_for_gpu", lambda: None)
    logger = logging.getLogger("ray_jobs.execution.cluster")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, logger.name)
    plan = plan_training("splitter", [prepared], str(tmp_path), recipe=tiny_recipe)
    sigint_handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(JobError, match="No GPU became available within 5 seconds"):
        launcher.train_on_ray(plan, workers=None, gpus=2)
    assert "Waiting for a free GPU" in caplog.text
    assert signal.getsignal(signal.SIGINT) == sigint_handler


def test_mismatched_weights_are_refused_before_preparing(factsum, corpus, tiny_recipe, tmp_path):
    options = ("--from", "facts", "--recipe", tiny_recipe)
    status, _, message = factsum("train", "facts", corpus, "-o", tmp_path / "run", *options)
    assert status == 2
    assert "--from-scratch" in message
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("core_count", "gpu_node_is_alive", "expected"), [(4, False, 12), (4, True, 4), (0, True, 1)]
)
def test_cpu_worker_count_excludes_gpu_nodes(ray, core_count, gpu_node_is_alive, expected):
    from ray_jobs.training.launcher import limit_cpu_workers

    cpu_node = ray.nodes()[0] | {"Resources": {"CPU": core_count}}
    gpu_node = cpu_node | {"Alive": gpu_node_is_alive, "Labels": {"factsum/node-type": "gpu"}}
    assert limit_cpu_workers(12, [cpu_node, gpu_node]) == expected
