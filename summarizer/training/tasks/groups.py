"""Training the grouping extractor on keyword-driven group labels."""

from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div, mse_loss

from summarizer.labels.prepared import Example
from summarizer.models.fusion.grouping import Grouper
from summarizer.models.fusion.inputs import build_sentence_inputs, build_word_links
from summarizer.models.fusion.model import GroupModel
from summarizer.models.fusion.settings import GroupsRecipe
from summarizer.runtime.engine import Arrays, Engine
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.text.constraints.dependencies import SegmentGraph

_TARGETS = (2.0, 1.5, 1.0)
"""The target scores of a group's head, second and third sentence. The stop has a head's."""


class GroupsTask:
    """The `Task` of the `groups` component, built from the tables of its `recipe`."""

    def __init__(self, recipe: dict[str, Any], resolver: PretrainedResolver | None = None) -> None:
        self._recipe = GroupsRecipe.from_recipe(recipe)
        base = (resolver or PretrainedResolver()).resolve(self._recipe.encoder.base)
        self.model = GroupModel(base, self._recipe)
        self.network: Network = self.model
        self.metadata: dict[str, Any] = base.pin.to_metadata()

    def collate_batch(
        self, examples: list[Example], rng: np.random.Generator
    ) -> tuple[Arrays, Arrays]:
        sections, sizes = [], []
        pointer_inputs: dict[str, list[np.ndarray]] = {
            "word_links": [],
            "members": [],
            "head_indices": [],
        }
        targets: Arrays = {}
        for example_index, example in enumerate(examples):
            document_sections = self.model.facts.section_tokenizer.tokenize(example.document)
            links = build_word_links(example.document, document_sections)
            sentence_count = (
                example.document.sentence_indices[document_sections[-1].fact_range.stop - 1] + 1
            )
            groups = [
                label.sentences for label in example.groups if max(label.sentences) < sentence_count
            ]
            target_matrix = np.zeros((len(groups), sentence_count), np.float32)
            for group_targets, group in zip(target_matrix, groups, strict=True):
                group_targets[group] = _TARGETS[: len(group)]
            sections += document_sections
            sizes.append((sentence_count, len(links), len(groups)))
            pointer_inputs["word_links"].append(links)
            pointer_inputs["members"].append(np.sign(target_matrix).ravel())
            pointer_inputs["head_indices"].append(target_matrix.argmax(axis=1))
            targets |= {
                f"{name} {example_index}": target
                for name, target in self._build_targets(target_matrix).items()
            }
        inputs = {name: np.concatenate(arrays) for name, arrays in pointer_inputs.items()}
        inputs["sizes"] = np.array(sizes)
        return build_sentence_inputs(sections, pad_to_multiple=True) | inputs, targets

    def _build_targets(self, target_matrix: np.ndarray) -> Arrays:
        settings = self._recipe.pointer
        is_head = target_matrix == _TARGETS[0]
        steps = np.pad(target_matrix * is_head if settings.partner_head else target_matrix, (0, 1))
        is_later_head = is_head[::-1].cumsum(axis=0)[::-1] > 0
        steps[:-1, :-1] = np.maximum(steps[:-1, :-1], settings.later_target * is_later_head)
        steps[-1, -1] = _TARGETS[0]
        partners = {"partners": np.sign(target_matrix) * ~is_head} if settings.partner_head else {}
        return {"steps": steps} | partners

    def compute_loss(self, outputs: list[Tensor], targets: dict[str, Tensor]) -> Tensor:
        loss_name = self._recipe.pointer.loss
        first_loss, *other_losses = (
            _compute_pointer_loss(
                loss_name if name.startswith("steps") else "cross_entropy", scores, target
            )
            for scores, (name, target) in zip(outputs, targets.items(), strict=True)
        )
        return sum(other_losses, first_loss)

    def compute_metrics(self, engine: Engine, example: Example) -> list[float]:
        pointer = self.model.copy_pointer_to_cpu()
        grouper = Grouper(
            self.model.facts.section_tokenizer, engine, pointer, self._recipe.grouping
        )
        groups = grouper.select_groups(SegmentGraph(example.document))
        selected = {index for group in groups for index in group.sentences}
        labelled = {index for group in example.groups for index in group.sentences}
        multi_sentence_count = sum(len(group.sentences) > 1 for group in groups)
        return [
            len(selected & labelled),
            len(selected),
            len(labelled),
            len(groups),
            multi_sentence_count,
        ]

    def aggregate_metrics(self, means: list[float]) -> dict[str, float]:
        matched, selected, labelled, groups, multi_sentence_count = means
        f1 = 2 * matched / (selected + labelled)
        return {
            "score": f1,
            "f1": f1,
            "groups": groups,
            "several_sentences": multi_sentence_count / groups,
        }


def _compute_pointer_loss(loss_name: str, scores: Tensor, targets: Tensor) -> Tensor:
    match loss_name:
        case "kl":
            distribution = targets / targets.sum(dim=1, keepdim=True)
            return kl_div(scores.log_softmax(dim=1), distribution, reduction="sum")
        case "cross_entropy":
            return binary_cross_entropy_with_logits(scores, targets.clamp(max=1), reduction="sum")
    return mse_loss(scores, targets, reduction="sum")
