"""The default recipes on a GPU. Nothing here needs Ray."""

import pytest
import safetensors.torch
import torch
import torch.distributed as dist

from summarizer import Summarizer
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from tests.samples import EXAMPLE_TEXTS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
COMPONENTS = ["splitter", "facts", "groups", "rewriter"]


@pytest.fixture(scope="module")
def bundle(prepared, tiny_recipe, tmp_path_factory):
    """All four components, trained on the GPU."""
    start = None
    for part in COMPONENTS:
        run = tmp_path_factory.mktemp(part)
        options = {"recipe": tiny_recipe, "steps": 40, "start_from": start, "from_scratch": True}
        train(plan_training(part, [prepared], str(run), **options), torch.device("cuda"))
        start = f"{run}/bundle"
    return start


def test_fusion_in_fp32_matches_the_cpu(bundle):
    on_cpu, on_gpu = (
        Summarizer.load(bundle, device=device, precision="fp32") for device in ("cpu", "cuda")
    )
    for text in EXAMPLE_TEXTS:
        assert on_gpu.summarize(text, facts=3).text == on_cpu.summarize(text, facts=3).text


def test_fusion_in_bf16_reaches_the_length_limit(bundle):
    summaries = Summarizer.load(bundle, device="cuda").summarize_many(EXAMPLE_TEXTS, facts=3)
    assert [len(summary.units) for summary in summaries] == [3, 3, 3]


def train_rank(rank, backend, world_size, directory, arguments, options):
    dist.init_process_group(
        backend, f"file://{directory}/rendezvous", world_size=world_size, rank=rank
    )
    train(plan_training(*arguments, **options), torch.device("cuda"))
    dist.destroy_process_group()


@pytest.mark.parametrize("part", COMPONENTS[1:])
@pytest.mark.parametrize(("backend", "ranks"), [("nccl", 1), ("gloo", 2)])  # NCCL: a GPU a rank.
def test_ranks_compute_the_gradient_of_one_process(
    bundle, prepared, tiny_recipe, tmp_path, part, backend, ranks
):
    recipe = tmp_path / "exact.toml"
    with open(tiny_recipe) as tiny:
        exact = tiny.read().replace("dropout = 0.1", "dropout = 0.0")
    recipe.write_text(
        exact.replace(
            "batch_size = 5", "batch_size = 5\nmixed_precision = false\nmax_gradient_norm = 1e30"
        )
    )
    options = {"recipe": str(recipe), "steps": 1, "start_from": bundle}
    train(plan_training(part, [prepared], f"{tmp_path}/one", **options), torch.device("cuda"))
    arguments = (part, [prepared], f"{tmp_path}/ranks")
    plan_training(*arguments, **options)  # Initializes the directory, as a driver does.
    torch.multiprocessing.spawn(train_rank, (backend, ranks, tmp_path, arguments, options), ranks)

    # After one step, Adam's first moment is proportional to the gradient.
    states = (tmp_path / run / "checkpoints/last.safetensors" for run in ("one", "ranks"))
    expected, actual = (
        {name: value for name, value in state.items() if name.startswith("exp_avg/")}
        for state in map(safetensors.torch.load_file, states)
    )
    assert any(value.any() for value in expected.values())
    torch.testing.assert_close(actual, expected, rtol=1e-2, atol=1e-4)
