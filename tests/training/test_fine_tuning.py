"""Runs with `start_from`: their data, their baseline, and weights that do not fit."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from summarizer import InputError
from summarizer.models.bundle import Bundle
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.training.data import get_batch_indices
from summarizer.training.loop import Trainer, train
from summarizer.training.plan import plan_training
from summarizer.training.tasks.facts import FactsTask
from tests.samples import write_base

CPU = torch.device("cpu")
# One such step destroys what the network has learned, and the loss stays finite.
DIVERGING = "learning_rate = 3.0, encoder_learning_rate = 3.0, mixed_precision = false"


@pytest.fixture(scope="module")
def start(prepared, tiny_recipe, tmp_path_factory):
    """A bundle with a tiny fact model that has learned the task."""
    run = tmp_path_factory.mktemp("start")
    train(plan_training("facts", [prepared], str(run), recipe=tiny_recipe, steps=40), CPU)
    return f"{run}/bundle"


@pytest.fixture
def plan_run(start, prepared, tiny_base, tmp_path):
    """Plans 3 steps from `start`. The positional arguments are lines to add to its recipe."""

    def create_plan(*recipe_lines, model="word_head_width = 16", training="seed = 0", **options):
        recipe = tmp_path / "recipe.toml"
        recipe.write_text(
            f'facts.model = {{base = "{tiny_base}", {model}}}\n'
            f"facts.training = {{batch_size = 4, steps = 3, validate_every = 1, "
            f"validation_documents = 8, keep_best = 2, {training}}}\n" + "\n".join(recipe_lines)
        )
        options = {"start_from": start, "recipe": str(recipe), "validation": prepared} | options
        return plan_training("facts", [prepared], f"{tmp_path}/run", **options)

    return create_plan


def run_training(plan):
    reports = []
    train(plan, CPU, reports.append)
    bundle = Bundle.load(f"{plan.checkpoints.directory}/bundle")
    return reports, bundle.get_component(plan.component_name)


def downgrade_manifest(run, **fingerprint_changes):
    """Make `_train.json` what format 2 wrote."""
    path = Path(run, "_train.json")
    fingerprint = json.loads(path.read_text())["fingerprint"] | fingerprint_changes
    fingerprint = {
        name: value
        for name, value in fingerprint.items()
        if not name.endswith("_sha256") and name != "from_scratch"
    }
    path.write_text(json.dumps({"format_version": 2, "fingerprint": fingerprint}))


@pytest.mark.parametrize("recipe", [None, "default"])
@pytest.mark.parametrize("part", ["facts", "groups", "rewriter", "splitter"])
def test_fine_tuning_reads_every_document(prepared, tmp_path, part, recipe):
    plan = plan_training(part, [prepared], str(tmp_path), start_from="fusion", recipe=recipe)
    settings, document_count = plan.settings, 1000
    indices = {
        index
        for step in range(1, settings.compute_total_steps(document_count) + 1)
        for index in get_batch_indices(
            step, batch_size=settings.batch_size, documents=document_count, seed=settings.seed
        )
    }
    assert len(indices) == document_count


def test_old_run_resumes_with_its_saved_epochs(prepared, tmp_path):
    arguments, options = ("groups", [prepared], str(tmp_path)), {"start_from": "fusion"}
    plan_training(*arguments, **options)
    downgrade_manifest(tmp_path, epochs=0.2)
    assert plan_training(*arguments, **options).settings.epochs == 0.2
    assert plan_training(*arguments, **options, overwrite=True).settings.epochs == 1


def test_start_is_published_when_training_makes_it_worse(start, plan_run):
    reports, published = run_training(plan_run(training=DIVERGING))
    assert [report["step"] for report in reports] == [0, 1, 2, 3]
    assert max(report["score"] for report in reports[1:]) < reports[0]["score"]
    original = Bundle.load(start).get_component("facts")
    assert published.fingerprint == original.fingerprint
    assert published.metadata["data"] == original.metadata["data"]
    assert published.metadata["scores"]["score"] == reports[0]["score"]


def test_later_checkpoint_is_published_when_it_is_not_worse(plan_run):
    plan = plan_run(training="learning_rate = 1e-9, encoder_learning_rate = 1e-9")
    assert run_training(plan)[1].metadata["scores"]["step"] == 3


def test_baseline_is_scored_with_its_saved_selection_settings(start, plan_run):
    expected_score = run_training(plan_run())[0][0]["score"]
    selection = 'facts.selection = {rule = "top_facts", top_facts = 9}'
    reports, published = run_training(plan_run(selection, overwrite=True))
    assert reports[0]["score"] == expected_score
    assert published.recipe == Bundle.load(start).get_component("facts").recipe


def test_validation_scores_the_quantized_weights(plan_run, monkeypatch):
    monkeypatch.setattr(Network, "min_quantized_size", 1)
    plan = plan_run(training="mixed_precision = false")
    trainer, network = Trainer(plan, CPU), plan.task.network
    trainer.train_step(1)
    trained = {name: value.clone() for name, value in network.state_dict().items()}
    validated = {}
    network.register_forward_hook(
        lambda *_: validated.update({n: v.clone() for n, v in network.state_dict().items()})
    )
    trainer.validate_step(1)

    torch.testing.assert_close(network.state_dict(), trained, rtol=0, atol=0)
    assert any(not torch.equal(validated[name], trained[name]) for name in trained)
    saved = Bundle.load(plan.checkpoints.get_bundle_uri(1)).get_component("facts")
    loaded = FactsTask(saved.recipe, PretrainedResolver()).network.load_weights(saved.weights)
    torch.testing.assert_close(validated, loaded.state_dict(), rtol=0, atol=0)


def test_old_checkpoint_gets_a_baseline_and_new_scores_on_resume(start, plan_run, tmp_path):
    # As an earlier release left it: no step 0, and a score that the stored weights do not reach.
    trainer = Trainer(replace(plan_run(training=DIVERGING), baseline=None), CPU)
    trainer.train_step(1)
    trainer.validate_step(1)["score"] = 100.0
    trainer.save_state(1)
    downgrade_manifest(tmp_path / "run")

    reports, published = run_training(plan_run(training=DIVERGING))
    assert [report["step"] for report in reports] == [2, 3]
    assert published.weights == Bundle.load(start).get_component("facts").weights


def test_weights_of_another_shape_are_refused(plan_run, tmp_path):
    with pytest.raises(InputError, match=r"word_head_width was 16, is now 8.*--from-scratch"):
        plan_run(model="word_head_width = 8")
    assert not (tmp_path / "run").exists()


def test_weights_for_another_base_model_are_refused(start, prepared, tmp_path):
    other_base = write_base(tmp_path, "electra")
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f'facts.model = {{base = "{other_base}", word_head_width = 16}}')
    with pytest.raises(InputError, match="trained on another base model"):
        plan_training("facts", [prepared], f"{tmp_path}/run", start_from=start, recipe=str(recipe))


def test_from_scratch_takes_only_the_other_components(start, prepared, tiny_recipe, tmp_path):
    options = {"start_from": start, "recipe": tiny_recipe, "steps": 1, "from_scratch": True}
    reports, _ = run_training(plan_training("splitter", [prepared], str(tmp_path), **options))
    assert [report["step"] for report in reports] == [1]
    expected = Bundle.load(start).get_component("facts")
    assert Bundle.load(tmp_path / "bundle").get_component("facts") == expected


def test_from_scratch_ignores_weights_that_fit(plan_run):
    actual = plan_run(from_scratch=True).task.network.state_dict()
    with pytest.raises(InputError, match="from_scratch was True"):
        plan_run()
    expected = plan_run(start_from=None, overwrite=True).task.network.state_dict()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_run_cannot_overwrite_the_bundle_that_it_starts_from(start, prepared):
    with pytest.raises(InputError, match="which would replace it"):
        plan_training(
            "facts", [prepared], start.removesuffix("/bundle"), start_from=start, overwrite=True
        )
    assert Bundle.load(start)


def test_new_bundle_pins_its_base_model(prepared, tmp_path):
    plan = plan_training("facts", [prepared], str(tmp_path), steps=1)
    actual, shipped = plan.build_component().metadata, Bundle.load("facts").get_component("facts")
    for key in ("base_revision", "base_sha256", "base_config_sha256", "base_tokenizer_sha256"):
        assert actual[key] == shipped.metadata[key]
