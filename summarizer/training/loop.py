"""The training loop. It runs in one process, or as a rank of the initialized process group."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import batched, chain, cycle
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from summarizer.errors import InputError
from summarizer.models.bundle import Bundle, Component
from summarizer.runtime.engine import Precision
from summarizer.runtime.network import TorchEngine, enable_mixed_precision, to_tensors
from summarizer.training.checkpoints import History, rank_history
from summarizer.training.data import get_batch_indices
from summarizer.training.plan import TrainingPlan
from summarizer.training.tasks.protocol import Task
from summarizer.training.weights import use_serialized_weights


def train(
    plan: TrainingPlan,
    device: torch.device,
    report: Callable[[dict[str, Any]], None] = lambda _: None,
) -> None:
    """Train from the run's last checkpoint to its end, and write the best bundle.

    Args:
        plan: The result of `plan_training`.
        device: This process's device.
        report: Called on every rank with the metrics of each checkpoint. Those of step 0, which
            a fine-tuning run validates, have no `loss`.
    """
    trainer, settings = Trainer(plan, device), plan.settings
    last_step = trainer.load_state()
    if baseline_metrics := trainer.validate_baseline(last_step):
        report({"step": 0, "steps": trainer.total_steps} | baseline_metrics)
    losses, start_time = [], time.monotonic()
    for step in range(last_step + 1, trainer.total_steps + 1):
        losses.append(trainer.train_step(step))
        should_validate = step == trainer.total_steps or (
            step >= settings.validate_after and step % settings.validate_every == 0
        )
        if not should_validate and step % settings.checkpoint_every:
            continue
        document_count = len(losses) * settings.batch_size
        metrics = {
            "step": step,
            "steps": trainer.total_steps,
            "loss": sum(trainer.gather_objects(sum(losses))) / len(losses),
            "documents_a_second": document_count / (time.monotonic() - start_time),
        }
        if not math.isfinite(metrics["loss"]):
            raise InputError(
                f"The loss is {metrics['loss']} at step {step}. Decrease the learning rate."
            )
        if should_validate:
            metrics |= trainer.validate_step(step)
        trainer.save_state(step)
        report(metrics)
        losses, start_time = [], time.monotonic()
    if trainer.rank == 0:
        plan.checkpoints.publish_best(trainer.history)


class Trainer:
    """One rank's network, optimizer and validation history, for `plan` on `device`.

    Every rank must call the same methods in the same order. Only rank 0 writes.
    """

    def __init__(self, plan: TrainingPlan, device: torch.device) -> None:
        self._plan, self._settings, self._device = plan, plan.settings, device
        self._training, self._validation = plan.read_examples()
        self.total_steps = plan.settings.compute_total_steps(len(self._training))
        self.history: History = []

        self._network = plan.task.network.to(device)
        self.rank, self._world_size, self._ddp = 0, 1, None
        if dist.is_initialized():
            self.rank, self._world_size = dist.get_rank(), dist.get_world_size()
            self._ddp = DistributedDataParallel(self._network, gradient_as_bucket_view=True)
        trainable = self._network.get_trainable_parameters()
        pretrained = self._network.get_pretrained_parameters()
        parameter_groups = [
            {
                "params": [value for name, value in trainable.items() if name in pretrained],
                "peak_lr": plan.settings.encoder_learning_rate,
            },
            {
                "params": [value for name, value in trainable.items() if name not in pretrained],
                "peak_lr": plan.settings.learning_rate,
            },
        ]
        self._optimizer = torch.optim.Adam(parameter_groups, fused=True)

    def train_step(self, step: int) -> float:
        """Run `step`, counted from 1. Return this rank's part of the mean loss per document."""
        settings, task = self._settings, self._plan.task
        # Seeded by the step, so that a resumed run equals an uninterrupted one.
        rng = np.random.default_rng([settings.seed, step, self.rank])
        torch.manual_seed(int(rng.integers(1 << 62)))
        batch = get_batch_indices(
            step, batch_size=settings.batch_size, documents=len(self._training), seed=settings.seed
        )
        # Sort by text length and assign to ranks in serpentine order, to balance load and reduce
        # padding.
        ranks = cycle([*range(self._world_size), *reversed(range(self._world_size))])
        shard = [
            index for index in self._training.sort_by_length(batch) if next(ranks) == self.rank
        ]
        micro_batches = list(batched(shard, settings.micro_batch_size))
        self._network.train()
        total_loss = 0.0
        for micro_step, indices in enumerate(micro_batches, 1):
            inputs, targets = task.collate_batch(self._training.take(indices), rng)
            is_last = micro_step == len(micro_batches)
            with self._ddp.no_sync() if self._ddp and not is_last else nullcontext():
                with enable_mixed_precision(self._device, settings.mixed_precision):
                    outputs = (self._ddp or self._network)(to_tensors(inputs, self._device))
                loss = task.compute_loss(outputs, to_tensors(targets, self._device))
                loss = loss / settings.batch_size
                (loss * self._world_size).backward()  # Turns DDP's mean over ranks into a sum.
            total_loss += loss.item()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), settings.max_gradient_norm)
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak_lr"] * settings.get_lr_multiplier(step, self.total_steps)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return total_loss

    def validate_step(self, step: int) -> dict[str, Any]:
        """Validate the network as a bundle stores it, and save it as the bundle of `step`."""
        plan = self._plan
        return self._validate_component(step, plan.build_component(), plan.task, plan.base_weights)

    def validate_baseline(self, last_step: int) -> dict[str, Any] | None:
        """Enter the component that fine-tuning starts from as step 0, unless that was done.

        Args:
            last_step: The step of the loaded state.

        Returns:
            Its metrics, if the run is at step 0 and they are new.
        """
        plan, baseline = self._plan, self._plan.baseline
        if baseline is None or any(entry["step"] == 0 for entry in self.history):
            return None
        # An earlier release scored its checkpoints before rounding them to int8.
        retained, self.history = rank_history(self.history)[: self._settings.keep_best], []
        for step in sorted(entry["step"] for entry in retained):
            bundle = Bundle.load(plan.checkpoints.get_bundle_uri(step))
            component = bundle.get_component(plan.component_name)
            self._validate_component(step, component, plan.task, plan.base_weights)
        component = Component(
            baseline.component.weights, baseline.component.metadata | baseline.task.metadata
        )
        baseline.task.network.to(self._device)
        metrics = self._validate_component(0, component, baseline.task, baseline.base_weights)
        if baseline.task is not plan.task:
            baseline.task.network.cpu()
        self.save_state(last_step)
        return None if last_step else metrics

    def load_state(self) -> int:
        """Restore the run's last saved state, if any, and return its step."""
        step, self.history = self._plan.checkpoints.load_state(self._network, self._optimizer)
        return step

    def save_state(self, step: int) -> None:
        """Save the state after `step`, and then delete the bundles that are no longer the best."""
        if self.rank == 0:
            checkpoints = self._plan.checkpoints
            checkpoints.register_step(step)
            checkpoints.save_state(self._network, self._optimizer, step, self.history)
            checkpoints.prune_bundles(self.history, self._settings.keep_best)

    def gather_objects[T](self, value: T) -> list[T]:
        """Return the `value` of every rank."""
        values = [value] * self._world_size
        if self._ddp:
            dist.all_gather_object(values, value)
        return values

    def _validate_component(
        self, step: int, component: Component, task: Task, base_weights: dict[str, Tensor]
    ) -> dict[str, Any]:
        precision: Precision = "bf16" if self._settings.mixed_precision else "fp32"
        shard = self._validation.take(range(self.rank, len(self._validation), self._world_size))
        with use_serialized_weights(task.network, base_weights, component.weights):
            engine = TorchEngine(task.network.eval(), self._device, precision)
            statistics = [task.compute_metrics(engine, example) for example in shard]
        means = np.mean(list(chain.from_iterable(self.gather_objects(statistics))), axis=0)
        metrics = task.aggregate_metrics(means.tolist())
        entry = {"step": step} | {name: round(value, 5) for name, value in metrics.items()}
        self.history.append(entry)
        if self.rank == 0:
            checkpoints = self._plan.checkpoints
            checkpoints.register_step(step)
            self._plan.build_bundle(component, entry).save(checkpoints.get_bundle_uri(step))
        return entry
