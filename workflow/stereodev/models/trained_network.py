"""The paper's network after training."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from stereodev.config.config import Config
from stereodev.config.filters import FilterSettings
from stereodev.config.training import NetworkSettings
from stereodev.models.paper import (
    compute_net_input,
    compute_weight_batch_size,
    estimate_disparities,
    gather_group_inputs,
    split_weights,
)
from stereodev.plugins.loading import PluginSource
from stereodev.transforms.energy import compute_features
from stereodev.transforms.filter_masks import Bands, create_filter_mask


@dataclass(frozen=True)
class TrainedNetwork:
    """The paper's network, with its weights after each phase of training.

    Attributes
    ----------
    dataset : str
        The data set that it was trained on.
    model : str
        The name of its schedule.
    seed : int
        The seed of its stimuli and initial weights.
    weights : numpy.ndarray
        The weights after each phase, of shape (phases, parameters).
    visible : numpy.ndarray
        Whether each filter was visible, of shape (phases, bands, offsets, locations).
    retina : int
        The width of its images, in pixels.
    filters : FilterSettings
        The settings of its energy filters.
    network : NetworkSettings
        The settings of its architecture.
    """

    dataset: str
    model: str
    seed: int
    weights: np.ndarray
    visible: np.ndarray
    retina: int
    filters: FilterSettings
    network: NetworkSettings

    def predict(
        self, left: ArrayLike, right: ArrayLike, stage: int = -1, bands: Bands = None
    ) -> np.ndarray:
        """Estimate the disparity of each stereo pair.

        Parameters
        ----------
        left, right : array_like
            The luminances, of shape (items, retina).
        stage : int, default -1
            The index of the phase whose final weights are used.
        bands : str or sequence of str, optional
            The visible bands, such as ``["low"]``. The default is the bands of phase `stage`.

        Returns
        -------
        numpy.ndarray
            The disparities in pixels, of shape (items,).

        Raises
        ------
        ValueError
            If `left` or `right` has the wrong shape or contains a non-finite value.
        """
        return self.compute_batched_predictions(
            [self], self.encode_images(left, right), stage, bands
        )[0]

    def inputs(
        self, left: ArrayLike, right: ArrayLike, stage: int = -1, bands: Bands = None
    ) -> np.ndarray:
        """Compute the normalised energies that the network receives.

        Parameters
        ----------
        left, right : array_like
            The luminances, of shape (items, retina).
        stage : int, default -1
            The index of the phase whose final weights are used.
        bands : str or sequence of str, optional
            The visible bands, such as ``["low"]``. The default is the bands of phase `stage`.

        Returns
        -------
        numpy.ndarray
            The energies, of shape (items, locations, bands, offsets). Masked energies are zero.

        Raises
        ------
        ValueError
            If `left` or `right` has the wrong shape or contains a non-finite value.
        """
        masked = self.encode_images(left, right) * self.get_input_mask(stage, bands)[..., None]
        return masked.transpose(3, 2, 0, 1)

    def hidden(
        self, left: ArrayLike, right: ArrayLike, stage: int = -1, bands: Bands = None
    ) -> np.ndarray:
        """Compute the activations of the logistic units.

        Parameters
        ----------
        left, right : array_like
            The luminances, of shape (items, retina).
        stage : int, default -1
            The index of the phase whose final weights are used.
        bands : str or sequence of str, optional
            The visible bands, such as ``["low"]``. The default is the bands of phase `stage`.

        Returns
        -------
        numpy.ndarray
            The activations, from 0 to 1, of shape (items, groups, units).

        Raises
        ------
        ValueError
            If `left` or `right` has the wrong shape or contains a non-finite value.
        """
        encoded = self.encode_images(left, right)
        inputs = self._gather_inputs(encoded, stage, bands)
        incoming, _, _ = split_weights(torch.tensor(self.weights[stage][None]), inputs.shape[2])
        activations = compute_net_input(incoming, inputs).sigmoid_()[0, ..., : encoded.shape[-1]]
        return activations.permute(2, 0, 1).numpy()

    def get_input_mask(self, stage: int = -1, bands: Bands = None) -> np.ndarray:
        """Return a boolean mask of the visible filters, of shape (bands, offsets, locations)."""
        if bands is None:
            return self.visible[stage]
        return create_filter_mask(
            tuple(map(str, np.atleast_1d(bands))), self.filters.shape, self.seed
        )

    def encode_images(self, left: ArrayLike, right: ArrayLike) -> np.ndarray:
        """Return the normalised energies, of shape (bands, offsets, locations, items)."""
        if np.shape(left)[1:] != (self.retina,):
            raise ValueError(f"left must have shape (items, {self.retina}), got {np.shape(left)}")
        return compute_features(left, right, self.filters)

    def ablate_band(self, band_index: int, encoded: np.ndarray) -> np.ndarray:
        ablated = encoded.copy()
        ablated[band_index] = 0
        return ablated

    @classmethod
    def compute_batched_predictions(
        cls, models: Sequence[TrainedNetwork], encoded: np.ndarray, stage: int, bands: Bands
    ) -> np.ndarray:
        indices_by_mask = defaultdict(list)  # networks with equal input masks share their inputs
        for index, model in enumerate(models):
            indices_by_mask[model.get_input_mask(stage, bands).tobytes()].append(index)
        item_count = encoded.shape[-1]
        predictions = np.empty((len(models), item_count))
        for indices in indices_by_mask.values():
            inputs = models[indices[0]]._gather_inputs(encoded, stage, bands)
            weights = torch.from_numpy(np.stack([models[i].weights[stage] for i in indices]))
            chunks = weights[None].split(
                compute_weight_batch_size(weights, inputs, len(weights)), dim=1
            )
            outputs = [estimate_disparities(chunk, inputs)[0, :, :item_count] for chunk in chunks]
            predictions[indices] = torch.cat(outputs).numpy()
        return predictions

    def _gather_inputs(self, encoded: np.ndarray, stage: int, bands: Bands) -> torch.Tensor:
        mask = self.get_input_mask(stage, bands)
        factors = None if mask.all() else torch.tensor(mask[None], dtype=torch.float32)
        return gather_group_inputs([torch.from_numpy(encoded)], self.network, factors)


def load_trained_networks(
    rows: Iterable[Any], config: Config, plugin_source: PluginSource
) -> Iterator[TrainedNetwork]:
    for row in rows:
        yield TrainedNetwork(
            dataset=row.dataset,
            model=row.model,
            seed=row.seed,
            weights=np.stack(row.weights),
            visible=np.stack(row.visible).reshape(-1, *config.filters.shape),
            retina=config.stimuli.retina,
            filters=config.filters,
            network=config.network,
        )
