from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from summarizer import InputError, Summarizer
from summarizer.labels.groups import GroupLabel
from summarizer.labels.prepared import Example
from summarizer.models.bundle import Bundle
from summarizer.models.fusion.grouping import Group, Grouper
from summarizer.models.fusion.pointer import Pointer
from summarizer.models.fusion.requests import RewriteRequest
from summarizer.models.fusion.rewriter import Rewriter
from summarizer.models.fusion.seq2seq import RewriterModel
from summarizer.models.fusion.settings import GroupsRecipe, read_rewriter_settings
from summarizer.models.fusion.tokenizing import LineTokenizer
from summarizer.runtime.network import TorchEngine, to_tensors
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from summarizer.training.recipe import load_recipe
from summarizer.training.tasks.groups import GroupsTask
from tests.samples import EXAMPLE_TEXTS, make_articles, write_base

CPU = torch.device("cpu")
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def splitter():
    """The lead model needs no base model, so these tests run without the hub."""
    return Summarizer.load("lead").splitter


def build_groups_recipe(name, base, **model):
    recipe = load_recipe(name)
    tables = recipe["groups"]
    tables["encoder"] = (tables["encoder"] or recipe["facts"]["model"]) | {
        "base": str(base),
        "layers": 2,
    }
    tables["model"] |= {"width": 16} | model
    return tables


def test_pointer_matches_the_paper_equations(tiny_base):
    settings = GroupsRecipe.from_recipe(build_groups_recipe("paper", tiny_base)).pointer
    pointer = Pointer(settings, use_word_head=False)
    h, [z] = pointer.encode_candidates(torch.randn(5, 16)), torch.randn(1, 16)
    g, p = pointer.glimpse, pointer.pointer
    a = torch.cat([g.output(torch.tanh(g.keys(h_j) + g.query(z))) for h_j in h])
    c = sum(weight * g.keys(h_j) for weight, h_j in zip(a.softmax(0), h, strict=True))
    u = torch.cat([p.output(torch.tanh(p.keys(h_j) + p.query(c))) for h_j in h])
    torch.testing.assert_close(pointer.score_heads(h, z[None], torch.zeros(1, 5), None, None)[0], u)


def test_paper_recipe_targets_and_squared_error(tiny_base, splitter):
    task = GroupsTask(build_groups_recipe("paper", tiny_base))
    document = splitter.split(["One fell.", "Two ran.", "Three hid.", "Four slept."])
    example = Example(document, "", [], [GroupLabel("", [2, 0, 3], 2), GroupLabel("", [1], 1)])
    [targets] = task.collate_batch([example], RNG)[1].values()
    assert targets.tolist() == [[1.5, 0, 2, 1, 0], [0, 2, 0, 0, 0], [0, 0, 0, 0, 2]]
    assert (
        task.compute_loss([torch.zeros(3, 5)], {"steps": torch.tensor(targets)})
        == (targets**2).sum()
    )


@pytest.mark.parametrize("name", ["default", "paper"])
def test_greedy_decoding_matches_teacher_forced_scores(tiny_base, splitter, name):
    torch.manual_seed(0)
    tables = build_groups_recipe(name, tiny_base, loss="kl")
    task, document = GroupsTask(tables), splitter.split(EXAMPLE_TEXTS[0])
    engine = TorchEngine(task.network.eval(), CPU, "fp32")
    settings = replace(GroupsRecipe.from_recipe(tables).grouping, member_threshold=0.01)
    tokenizer, pointer = task.model.facts.section_tokenizer, task.model.copy_pointer_to_cpu()
    groups = list(
        islice(
            Grouper(tokenizer, engine, pointer, settings).generate_groups(SegmentGraph(document)),
            4,
        )
    )
    assert all(len(group.sentences) == 3 for group in groups)

    # The second example in the batch has no labels.
    labels = [GroupLabel("", group.sentences, 0) for group in groups]
    examples = [Example(document, "", [], labels), Example(document, "", [], [])]
    probabilities = torch.tensor(engine(task.collate_batch(examples, RNG)[0])[0]).softmax(dim=1)
    expected = [probabilities[step, group.sentences[0]].item() for step, group in enumerate(groups)]
    assert [group.score for group in groups] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "cross_entropy", "kl"])
@pytest.mark.slow
def test_each_loss_learns_groups_and_stop(tiny_base, splitter, loss):
    torch.manual_seed(0)
    tables = build_groups_recipe("default", tiny_base, loss=loss)
    tables["selection"] |= {"member_threshold": 0.5, "density_weight": 0.0}
    task = GroupsTask(tables)
    document = splitter.split(make_articles(1)[0]["article"])
    example = Example(document, "", [], [GroupLabel("", [5, 1], 5), GroupLabel("", [3], 3)])
    inputs, targets = (to_tensors(arrays, CPU) for arrays in task.collate_batch([example], RNG))
    optimizer = torch.optim.Adam(task.network.get_trainable_parameters().values(), 0.004)
    for _ in range(400):
        optimizer.zero_grad()
        task.compute_loss(task.network(inputs), targets).backward()
        optimizer.step()
    # Correct, selected and labelled sentences; groups; groups with several sentences.
    assert task.compute_metrics(TorchEngine(task.network, CPU, "fp32"), example) == [
        3,
        3,
        3,
        2,
        1,
    ]


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_batched_decoding_matches_transformers_generate(tmp_path, splitter, kind):
    base = PretrainedResolver().resolve(str(write_base(tmp_path, kind)))
    settings, decoding = read_rewriter_settings(load_recipe("paper")["rewriter"])
    settings = replace(settings, max_line_tokens=12)
    tokenizer = LineTokenizer(base.read_tokenizer_json(), settings)
    documents = [splitter.split(row["article"]) for row in make_articles(3)]
    groups = [(document, [n, 8][: 1 + n % 2]) for document in documents for n in range(7)]
    network = RewriterModel(base, settings).merge_adapter()
    # Train briefly on varied lengths, so that sequences finish at different steps, or never.
    sources = [tokenizer.encode_source(*group) for group in groups]
    optimizer = torch.optim.Adam(network.requires_grad_().parameters(), 0.003)
    for source in 10 * sources:
        optimizer.zero_grad()
        line = torch.tensor([[*source[-2 - len(source) % 13 :]]])
        network(input_ids=torch.tensor([source]), labels=line).loss.backward()
        optimizer.step()

    expected = []
    for source in sources:
        [[_, *tokens]] = network.generate(torch.tensor([source]), max_new_tokens=12).tolist()
        expected.append(tokenizer.decode(tokens) if tokens[-1] == 3 else None)
    assert len(set(expected)) > 2
    requests = [
        RewriteRequest.from_group(SegmentGraph(document), Group(group, 1.0))
        for document, group in groups
    ]
    assert Rewriter(network, tokenizer, settings, decoding)(requests) == expected


def test_rewriter_rejects_encoder_only_model(prepared, tiny_base, tmp_path):
    (tmp_path / "recipe.toml").write_text(f'rewriter.model.base = "{tiny_base}"')
    with pytest.raises(InputError, match="Use a seq2seq model"):
        plan_training("rewriter", [prepared], f"{tmp_path}/run", recipe=f"{tmp_path}/recipe.toml")


def test_default_recipe_freezes_the_fact_model(prepared, tiny_recipe, tmp_path):
    plan = plan_training("groups", [prepared], str(tmp_path), recipe=tiny_recipe, steps=2)
    before = {
        name: value.clone() for name, value in plan.task.model.facts.get_saved_parameters().items()
    }
    train(plan, CPU)
    bundle = Bundle.load(tmp_path / "bundle")
    assert bundle.kind == "fusion"
    loaded = GroupsTask(bundle.get_component("groups").recipe).model.load_weights(
        bundle.get_component("groups").weights
    )
    torch.testing.assert_close(loaded.facts.get_saved_parameters(), before, atol=1e-4, rtol=0)
    assert before["word_head.term_prior.weight"].any()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.slow
def test_paper_recipe_trains_a_working_model(prepared, tiny_base, tmp_path, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    (tmp_path / "bart").mkdir()
    recipe, bart = tmp_path / "recipe.toml", write_base(tmp_path / "bart", "bart")
    recipe.write_text(
        f'extends = "paper"\ngroups.encoder = {{base = "{tiny_base}", layers = 2}}\n'
        "rewriter.training = {encoder_learning_rate = 0.01, warmup_steps = 1, batch_size = 8}\n"
        f'rewriter.model.base = "{bart}"'
    )
    start, reports = None, []
    for part, steps in (("groups", 1), ("rewriter", 60)):
        run = f"{tmp_path}/{part}"
        plan = plan_training(
            part,
            [prepared],
            run,
            recipe=str(recipe),
            steps=steps,
            start_from=start,
            from_scratch=True,
        )
        train(plan, torch.device(device), reports.append)
        start = f"{run}/bundle"
    assert reports[-1]["token_loss"] < 2
    model = Summarizer.load(start, device=device, base=[bart, tiny_base], guard=False)
    assert "grant" in model.summarize(make_articles(1)[0]["article"], facts=1).text
