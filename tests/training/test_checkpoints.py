"""A run deletes only the files that it wrote."""

import json

import pytest
import torch

from summarizer import InputError
from summarizer.training.loop import train
from summarizer.training.plan import plan_training

USER_FILES = {
    "notes.txt",
    "bundle/README.md",
    "bundle/merged.safetensors",
    "checkpoints/step-1/bundle.json",
    "checkpoints/step-000001/notes.txt",
    "checkpoints/step-000002/merged.safetensors",
    "tensorboard/events.out.tfevents.1700000000",
    "_ray/notes.txt",
}


@pytest.fixture
def plan_run(prepared, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        "splitter.model = {embedding_width = 2, width = 4, layers = 1}\n"
        "splitter.training = {steps = 3, validate_every = 1, keep_best = 1}"
    )
    return lambda **options: plan_training(
        "splitter", [prepared], f"{tmp_path}/run", recipe=str(recipe), **options
    )


def write_files(directory, names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("user data")


def list_names(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format_version", [2, 3])
def test_pruning_and_overwrite_keep_user_files(plan_run, tmp_path, format_version):
    run = tmp_path / "run"
    write_files(run, USER_FILES)
    plan = plan_run()
    train(plan, torch.device("cpu"))
    write_files(run, ["tensorboard/events.out.tfevents.000000003"])  # As the Ray driver does.
    assert len(list(run.glob("checkpoints/step-00*/bundle.json"))) == 1
    if format_version == 2:
        (run / "_train.json").write_text(json.dumps({"format_version": 2, "fingerprint": {}}))
    plan_run(overwrite=True)
    assert list_names(run) == USER_FILES | {"_train.json"}


def test_overwrite_refuses_a_checkpoint_that_the_run_did_not_write(plan_run, tmp_path):
    run = tmp_path / "run"
    train(plan_run(), torch.device("cpu"))
    write_files(run, ["checkpoints/step-000500/bundle.json"])
    expected_names = list_names(run)
    with pytest.raises(InputError, match=r"step-000500/bundle\.json, which factsum did not write"):
        plan_run(overwrite=True)
    assert list_names(run) == expected_names
