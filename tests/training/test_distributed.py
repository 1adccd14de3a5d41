"""The training loop in a gloo process group on CPUs, without Ray."""

import pytest
import safetensors.torch
import torch
import torch.distributed as dist

from summarizer.models.bundle import Bundle
from summarizer.training.loop import train
from summarizer.training.plan import plan_training

CPU = torch.device("cpu")


def interrupt_at_step_4(report):
    if report["step"] == 4:
        dist.barrier()  # Rank 0 has saved.
        raise InterruptedError


def run_rank(rank, rendezvous_path, runs):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{rendezvous_path}", world_size=2, rank=rank)
    for part, prepared, directory, recipe in runs:
        options = {"recipe": recipe, "steps": 8}
        train(plan_training(part, [prepared], f"{directory}/baseline", **options), CPU)
        arguments = (part, [prepared], f"{directory}/resumed")
        with pytest.raises(InterruptedError):
            train(plan_training(*arguments, **options), CPU, interrupt_at_step_4)
        reports = []
        train(plan_training(*arguments, **options), CPU, reports.append)
        assert [report["step"] for report in reports] == [8]
    dist.destroy_process_group()


@pytest.mark.slow
def test_fusion_components_resume_exactly_on_two_ranks(
    prepared, tiny_recipe, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    runs = [(part, prepared, tmp_path / part, tiny_recipe) for part in ("groups", "rewriter")]
    for part, _, directory, recipe in runs:
        for name in ("baseline", "resumed"):  # Initializes the directory, as the driver does.
            plan_training(part, [prepared], f"{directory}/{name}", recipe=recipe, steps=8)
    torch.multiprocessing.spawn(run_rank, (tmp_path / "rendezvous", runs), nprocs=2)
    for _, _, directory, _ in runs:
        baseline, resumed = directory / "baseline", directory / "resumed"
        expected, actual = (
            safetensors.torch.load_file(run / "checkpoints/last.safetensors")
            for run in (baseline, resumed)
        )
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)
        assert Bundle.load(resumed / "bundle") == Bundle.load(baseline / "bundle")
