"""Full-batch training of the paper's network through the phases of a schedule."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stereodev.config.config import Config
from stereodev.config.filters import FilterSettings
from stereodev.config.schedules import Schedule
from stereodev.config.training import NetworkSettings, TrainingSettings
from stereodev.config.viewing import Phase
from stereodev.data.batch import EncodedBatch, create_random_stream
from stereodev.data.datasets import Dataset, SeedData
from stereodev.models.paper import (
    Subnetwork,
    compute_weight_batch_size,
    estimate_disparities,
    gather_group_inputs,
    initialize_weights,
    select_subnetwork,
)
from stereodev.training.objective import LossEvaluation, Objective
from stereodev.training.optimisers import OPTIMISERS
from stereodev.training.trainer import Scores, TrainingResult
from stereodev.transforms.energy import compute_features
from stereodev.transforms.filter_masks import Bands, create_filter_mask, list_complete_bands
from stereodev.transforms.schedules import get_phase_lengths
from stereodev.transforms.viewing import apply_viewing_condition

# On a CPU, the arrays of one iteration must fit in the CPU cache. A GPU needs larger batches.
MAX_ITERATION_BYTES = {"cpu": 8.5e6, "cuda": 256e6}
MAX_FEATURE_BYTES = 100e6
MAX_SEED_BATCH_SIZE = {"cpu": 20, "cuda": 48}
MAX_VALIDATION_BATCH_SIZE = 16  # weight vectors of each run in one forward pass

# Maps a phase and its ramp progress (from 0 to 1) to each run's training features.
EncodeTrainingSplits = Callable[[Phase, float], list[np.ndarray]]


class FullBatchTrainer:
    """The `Trainer` of the paper's network. It minimises the squared error on the train split."""

    def __init__(
        self, config: Config, data: Sequence[SeedData], get_dataset: Callable[[], Dataset]
    ) -> None:
        self.optimisation = FullBatchOptimisation(
            {seed_data.seed: seed_data.encoded for seed_data in data},
            config.network,
            config.training,
            partial(_encode_training_splits, data, config.filters),
        )

    @staticmethod
    def get_seed_batch_size(config: Config) -> int:
        split_sizes, device = config.stimuli.split_sizes.values(), config.training.device
        return compute_seed_batch_size(config.network, config.filters.shape, split_sizes, device)

    def train_schedule(self, schedule: Schedule) -> TrainingResult:
        return self.optimisation.train_schedule(schedule)


def _encode_training_splits(
    data: Sequence[SeedData], filters: FilterSettings, phase: Phase, progress: float
) -> list[np.ndarray]:
    """Return each seed's training features under the viewing condition of `phase`."""
    features = []
    for seed_data in data:
        # Each call recreates the same random stream, so an item always has one shift and noise.
        rng = create_random_stream(seed_data.seed, seed_data.dataset, "viewing")
        batch = seed_data.splits["train"]
        left, right = apply_viewing_condition(batch.left, batch.right, phase, rng, progress)
        features.append(compute_features(left, right, filters))
    return features


def compute_seed_batch_size(
    network: NetworkSettings, shape: Sequence[int], split_sizes: Collection[int], device: str
) -> int:
    """Return the number of seeds to train together on `device`, which doesn't affect results."""
    values_per_item = (network.count_inputs(shape) + 5 * network.units) * network.groups
    size = min(
        MAX_ITERATION_BYTES[device] // (4 * values_per_item * max(split_sizes)),
        MAX_FEATURE_BYTES // (4 * prod(shape) * sum(split_sizes)),
    )
    return int(np.clip(size, 1, MAX_SEED_BATCH_SIZE[device]))


class PhaseHistory(NamedTuple):
    """The weights and learning curves of one phase. The weights cover only its subnetwork."""

    final_weights: Tensor
    best_weights: Tensor  # at the minimum of `validation_curve`
    train_curve: Tensor
    validation_curve: Tensor


class FullBatchOptimisation:
    """Full-batch training of one network for each seed in `data`.

    `data[seed]` holds the train, validation and test splits. The network inputs and the results of
    common schedule prefixes are cached across calls. A phase with abnormal viewing trains on
    features from `encode_training_splits`. Validation always uses normal viewing.
    """

    def __init__(
        self,
        data: dict[int, dict[str, EncodedBatch]],
        network: NetworkSettings,
        training: TrainingSettings,
        encode_training_splits: EncodeTrainingSplits | None = None,
    ) -> None:
        self.seeds, self.network, self.training = list(data), network, training
        self.encode_training_splits = encode_training_splits
        runs = list(data.values())
        self.shape = runs[0]["train"].features.shape[:3]
        self.features = {
            split: [self._to_tensor(run[split].features) for run in runs] for split in runs[0]
        }
        self.labels = {
            split: self._to_tensor([run[split].disparity for run in runs]) for split in runs[0]
        }
        self.initial_weights = self._to_tensor(
            [initialize_weights(network, self.shape, seed) for seed in self.seeds]
        )
        self._unmasked_inputs: dict[str, Tensor] = {}  # by split
        self._masks: dict[Bands, np.ndarray] = {}
        self._histories: dict[Schedule, PhaseHistory] = {}  # of each prefix's last phase

    @torch.inference_mode()
    @np.errstate(all="ignore")  # a run that overflows is reported as diverged
    def train_schedule(self, schedule: Schedule) -> TrainingResult:
        """Train one network per seed from its initial weights through `schedule`."""
        weights, phase_weights, histories = self.initial_weights, [], []
        for phase_count, phase in enumerate(schedule, 1):
            trainable = self._select_subnetwork(phase).weight_indices
            if (prefix := tuple(schedule[:phase_count])) not in self._histories:
                create_objective = partial(self._create_objective, phase)
                iterates = _run_phase(weights[:, trainable], create_objective, phase, self.training)
                validation_inputs = self._gather_inputs("validation", phase)
                self._histories[prefix] = _record_history(iterates, validation_inputs, self.labels)
            histories.append(self._histories[prefix])
            weights = weights.index_copy(1, trainable, histories[-1].final_weights)
            phase_weights.append(weights)
        return self._build_result(schedule, histories, torch.stack(phase_weights, dim=1))

    def _build_result(
        self, schedule: Schedule, histories: list[PhaseHistory], weights: Tensor
    ) -> TrainingResult:
        labels = self.labels

        @cache
        def predict_test_split(phase_index: int) -> Tensor:
            """Return the test predictions of the phase's final weights and best weights.

            The result has shape (runs, 2, items).
            """
            history = histories[phase_index]
            vectors = torch.stack([history.final_weights, history.best_weights], dim=1)
            inputs = self._gather_inputs("test", schedule[phase_index])
            return estimate_disparities(vectors, inputs)[..., : labels["test"].shape[1]]

        train_curve = torch.cat([h.train_curve for h in histories], 1).cpu().numpy()
        validation_curve = torch.cat([h.validation_curve for h in histories], 1).cpu().numpy()
        curve_phase = np.repeat(np.arange(len(schedule)), np.add(get_phase_lengths(schedule), 1))
        curve_iteration = (np.arange(len(curve_phase)) - curve_phase).astype(np.int32)
        best_indices = np.nan_to_num(validation_curve, nan=np.inf).argmin(1)
        final = predict_test_split(len(schedule) - 1)[:, 0]
        early_stopping = torch.stack(
            [predict_test_split(i)[run, 1] for run, i in enumerate(curve_phase[best_indices])]
        )
        mean_baseline = labels["train"].mean(1, keepdim=True).expand_as(final)
        predictions = torch.stack([final, early_stopping, mean_baseline], dim=1)
        test_errors = _compute_rmse(predictions, labels["test"]).cpu().numpy()

        return TrainingResult(
            seed=np.array(self.seeds),
            scores={"rmse": Scores(train_curve[:, -1], *test_errors.T)},
            early_stopping_iteration=curve_iteration[best_indices],
            diverged=self._detect_divergence(schedule, train_curve),
            weights=weights.cpu().numpy(),
            input_mask=np.stack([self._get_masks(phase) for phase in schedule], axis=1),
            test_predictions=final.cpu().numpy(),
            curve_iteration=np.tile(curve_iteration, (len(self.seeds), 1)),
            train_curve=train_curve,
            validation_curve=validation_curve,
        )

    def _detect_divergence(self, schedule: Schedule, train_curve: np.ndarray) -> np.ndarray:
        """Return whether each run's final training RMSE is NaN or exceeds its initial RMSE."""
        initial_rmse = train_curve[:, 0]
        if not all(phase.is_normal for phase in schedule):
            # The last phase's data may be harder, so evaluate the initial weights on them too.
            weights = self.initial_weights[:, self._select_subnetwork(schedule[-1]).weight_indices]
            loss = self._create_objective(schedule[-1], 1).evaluate_loss(weights).loss[:, 0]
            rmse = (loss / self.labels["train"].shape[1]).sqrt()
            initial_rmse = np.maximum(initial_rmse, rmse.cpu().numpy())
        return ~(train_curve[:, -1] <= initial_rmse)

    def _create_objective(self, phase: Phase, progress: float) -> Objective:
        features = None
        if self.encode_training_splits and not phase.is_normal:
            features = list(map(self._to_tensor, self.encode_training_splits(phase, progress)))
        return Objective(self._gather_inputs("train", phase, features), self.labels["train"])

    def _gather_inputs(
        self, split: str, phase: Phase, features: list[Tensor] | None = None
    ) -> Tensor:
        """Return the inputs of the subnetwork that `phase` trains.

        They are computed from `features` if it is given, and otherwise from the features of
        `split`.
        """
        bands = list_complete_bands(phase.bands, self.shape[0])
        if not bands:
            masks = self._to_tensor(self._get_masks(phase))
            return gather_group_inputs(features or self.features[split], self.network, masks)
        if features:
            inputs = gather_group_inputs(features, self.network)
        elif split in self._unmasked_inputs:
            inputs = self._unmasked_inputs[split]
        else:
            inputs = gather_group_inputs(self.features[split], self.network)
            self._unmasked_inputs[split] = inputs
        if len(bands) == self.shape[0]:
            return inputs
        return inputs.index_select(2, self._select_subnetwork(phase).input_indices)

    def _select_subnetwork(self, phase: Phase) -> Subnetwork:
        """Return the subnetwork without the bands that `phase` masks, whose gradients are zero."""
        bands = list_complete_bands(phase.bands, self.shape[0]) or range(self.shape[0])
        return select_subnetwork(tuple(bands), self.network, self.shape, self.training.device)

    def _get_masks(self, phase: Phase) -> np.ndarray:
        """Return the filter masks of `phase`, of shape (runs, bands, offsets, locations)."""
        if phase.bands not in self._masks:
            masks = [create_filter_mask(phase.bands, self.shape, seed) for seed in self.seeds]
            self._masks[phase.bands] = np.array(masks)
        return self._masks[phase.bands]

    def _to_tensor(self, array: np.ndarray | list[np.ndarray]) -> Tensor:
        return torch.as_tensor(np.asarray(array, np.float32), device=self.training.device)


def _run_phase(
    weights: Tensor,
    create_objective: Callable[[float], Objective],
    phase: Phase,
    training: TrainingSettings,
) -> Iterator[LossEvaluation]:
    """Yield the loss evaluation at the initial `weights` and after each iteration of `phase`.

    If the phase has a viewing ramp, the objective is recreated for each iteration.
    """
    current, is_ramped = create_objective(0).evaluate_loss(weights), phase.is_ramped
    optimiser = OPTIMISERS[training.optimiser](current, training)
    yield current
    for iteration in range(phase.iterations or 0):
        reevaluation = None
        if iteration and is_ramped:
            reevaluation = create_objective(phase.get_progress(iteration)).evaluate_loss(
                current.weights
            )
        current = optimiser.send(reevaluation)
        yield current


def _record_history(
    iterates: Iterator[LossEvaluation], validation_inputs: Tensor, labels: dict[str, Tensor]
) -> PhaseHistory:
    """Consume `iterates`, and return the phase's learning curves and its final and best weights.

    The validation errors are computed after the last iteration, so they can't affect training.
    """
    losses, vectors = zip(*((iterate.loss, iterate.weights) for iterate in iterates), strict=True)
    weights = torch.stack(vectors, dim=1)
    batch_size = compute_weight_batch_size(weights, validation_inputs, MAX_VALIDATION_BATCH_SIZE)
    validation_curve = torch.cat(
        [
            _compute_rmse(estimate_disparities(batch, validation_inputs), labels["validation"])
            for batch in weights.split(batch_size, dim=1)
        ],
        dim=1,
    )
    best_indices = validation_curve.nan_to_num(torch.inf).argmin(1)
    best_weights = weights[torch.arange(len(weights)), best_indices]
    train_curve = (torch.cat(losses, dim=1) / labels["train"].shape[1]).sqrt()
    return PhaseHistory(vectors[-1], best_weights, train_curve, validation_curve)


def _compute_rmse(predictions: Tensor, labels: Tensor) -> Tensor:
    """Return the RMSE of each weight vector of each run, of shape (runs, vectors).

    `predictions` has shape (runs, vectors, padded items), and `labels` has shape (runs, items).
    """
    return (predictions[..., : labels.shape[1]] - labels[:, None]).square().mean(2).sqrt()
