import shutil

import pytest
import torch

from summarizer import InputError, Summarizer
from summarizer.models.bundle import Bundle
from summarizer.settings import build_settings
from summarizer.training.data import get_batch_indices
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from summarizer.training.recipe import TrainingSettings, load_recipe
from summarizer.training.tasks.facts import FactsTask
from summarizer.training.tasks.groups import GroupsTask
from tests.samples import EXAMPLE_TEXTS, make_articles, write_base

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def run(prepared, tiny_recipe, tmp_path_factory):
    directory, reports = tmp_path_factory.mktemp("run"), []
    plan = plan_training("facts", [prepared], str(directory), recipe=tiny_recipe, steps=80)
    train(plan, CPU, reports.append)
    return directory, reports, plan


def test_model_learns_to_select_the_reference_sentence_at_any_position(run):
    model = Summarizer.load(run[0] / "bundle")
    rows = make_articles(20, seed=1)
    matches = [row["highlights"] in model.summarize(row["article"], facts=1).text for row in rows]
    assert sum(matches) >= 18


def test_best_checkpoints_are_kept_and_the_best_is_published(run):
    directory, reports, _ = run
    ranked = sorted((report["score"], report["step"]) for report in reports if "score" in report)
    assert len(ranked) == 10
    kept_names = {path.name for path in (directory / "checkpoints").glob("step-*")}
    assert kept_names == {f"step-{step:06d}" for _, step in ranked[-2:]}
    assert (
        Bundle.load(directory / "bundle").get_component("facts").metadata["scores"]["step"]
        == ranked[-1][1]
    )


def test_from_starts_with_the_weights_of_a_bundle(run, prepared, tiny_recipe, tmp_path):
    directory, _, finished = run
    finished.build_bundle(finished.build_component(), {}).save(f"{tmp_path}/last")
    plan = plan_training(
        "facts", [prepared], f"{tmp_path}/run", recipe=tiny_recipe, start_from=f"{tmp_path}/last"
    )
    actual, expected = plan.task.network.state_dict(), finished.task.network.state_dict()
    torch.testing.assert_close(actual, expected, atol=2e-3, rtol=0)
    assert plan.parent.get_component("splitter") == Bundle.load(directory / "bundle").get_component(
        "splitter"
    )


def test_from_uses_the_bundle_recipe_and_resolves_its_base(run, prepared, tiny_base, tmp_path):
    other = write_base(tmp_path, "roberta")
    options = {"start_from": f"{run[0]}/bundle", "bases": [str(other), str(tiny_base)]}
    plan = plan_training("facts", [prepared], f"{tmp_path}/run", **options)
    assert plan.recipe["model"] == run[2].recipe["model"]
    assert plan.settings.steps is None
    assert plan.task.metadata == run[2].task.metadata
    assert plan.task.network.level_offsets.weight.any()


@pytest.mark.parametrize("recipe", [None, "default"])
def test_groups_fine_tuning_uses_its_saved_encoder_or_the_fact_model(prepared, tmp_path, recipe):
    plan = plan_training("groups", [prepared], str(tmp_path), start_from="fusion", recipe=recipe)
    groups, facts = map(Bundle.load("fusion").get_component, ("groups", "facts"))
    expected = GroupsTask(groups.recipe).model.load_weights(groups.weights)
    if recipe:
        facts_network = FactsTask(facts.recipe).network.load_weights(facts.weights)
        expected.facts.load_state_dict(facts_network.state_dict())
    torch.testing.assert_close(
        plan.task.network.state_dict(), expected.state_dict(), atol=2e-3, rtol=0
    )


def test_a_run_is_not_resumed_with_other_settings(run, prepared, tiny_recipe):
    with pytest.raises(InputError, match="steps was 80, is now 90"):
        plan_training("facts", [prepared], str(run[0]), recipe=tiny_recipe, steps=90)


def test_another_base_model_is_refused(run, tiny_base, tmp_path, monkeypatch):
    monkeypatch.setenv("FACTSUM_CACHE", str(tmp_path / "cache"))
    other = shutil.copytree(tiny_base, tmp_path / "other")
    with (other / "model.safetensors").open("ab") as weights:
        weights.write(b" ")
    with pytest.raises(InputError, match="not the base model"):
        Summarizer.load(run[0] / "bundle", base=str(other))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_paper_recipe_trains_a_top_facts_model(prepared, tiny_base, tmp_path, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f'extends = "paper"\nfacts.model = {{base = "{tiny_base}", layers = 2}}')
    plan = plan_training("facts", [prepared], f"{tmp_path}/run", recipe=str(recipe), steps=2)
    train(plan, torch.device(device))
    model = Summarizer.load(tmp_path / "run/bundle", device=device)
    summary = model.summarize(EXAMPLE_TEXTS[0])
    assert summary.text.split("\n") == [unit.text for unit in summary.units]
    assert len(summary.units) == 4


@pytest.mark.parametrize("step", [1, 500, 10_000, 50_000])
def test_paper_learning_rate_schedule(step):
    settings = build_settings(TrainingSettings, load_recipe("paper")["facts"]["training"])
    rate = settings.encoder_learning_rate * settings.get_lr_multiplier(step, 50_000)
    assert rate == pytest.approx(2e-3 * min(step**-0.5, step * 10_000**-1.5))


def test_each_epoch_is_a_permutation_of_the_documents():
    indices = [
        index
        for step in range(1, 8)
        for index in get_batch_indices(step, batch_size=4, documents=14, seed=0)
    ]
    assert sorted(indices[:14]) == sorted(indices[14:]) == list(range(14))
    assert indices[:14] != indices[14:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("facts.training.batchsize = 4", "no setting batchsize"),
        ('facts.training.batch_size = "4"', "batch_size cannot be '4'. Expected `int`"),
        ("facts.training.batch_size = 0", "must be above 0"),
        ('facts.model.classifier = "f"', r"Expected 'd\+f'"),
        ("facts.model.layer = 2", "no setting layer"),
        ("layers = 2", "Its tables are"),
        ("layers =", "not valid TOML"),
    ],
)
def test_invalid_recipe_is_refused(prepared, tmp_path, content, cause):
    (tmp_path / "recipe.toml").write_text(content)
    with pytest.raises(InputError, match=cause):
        plan_training("facts", [prepared], f"{tmp_path}/run", recipe=f"{tmp_path}/recipe.toml")


def test_data_must_be_prepared(corpus, tmp_path):
    with pytest.raises(InputError, match="not the output of `factsum prepare`"):
        plan_training("facts", [str(corpus)], str(tmp_path))
