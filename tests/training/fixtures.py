"""Modules and factories for the tests of minibatch training."""

import torch
from torch import nn

from stereodev.config.config import Config
from stereodev.config.stimuli import StimulusSettings
from stereodev.config.training import NetworkSettings
from stereodev.data.datasets import open_dataset
from stereodev.models.modules import create_module_factory


class LinearModule(nn.Module):
    def __init__(self, retina):
        super().__init__()
        self.layer = nn.Linear(2 * retina, 1)

    def forward(self, left, right):
        return self.layer(torch.cat([left, right], 1))[:, 0]


class IrregularModule(nn.Module):
    """A module with batch normalisation, a data-dependent branch and unusual weights.

    It has frozen, shared and unused parameters, and a tensor attribute that is not registered.
    """

    def __init__(self, retina):
        super().__init__()
        self.gain = torch.rand(retina)
        self.frozen = nn.Parameter(torch.rand(retina), requires_grad=False)
        self.left_eye = self.right_eye = nn.Conv1d(1, 2, 3)
        self.unused = nn.Linear(2, 2)
        self.norm, self.memory = nn.BatchNorm1d(2), nn.GRU(2, 3, batch_first=True)

    def forward(self, left, right):
        left -= self.frozen
        both = self.left_eye(left[:, None]) * self.right_eye((self.gain * right)[:, None])
        both = self.norm(both if both.mean() > 0 else -both)
        return self.memory(both[..., :4].mT)[0][:, -1].sum(1)


class NoisyModule(LinearModule):
    def forward(self, left, right):
        return super().forward(nn.functional.dropout(left, 0.5, self.training), right)


def create_faulty_class(forward=LinearModule.forward, modify=lambda module: None):
    """Return a subclass of `LinearModule`, named Net, that calls `modify` on each new instance."""

    def initialize_instance(self, retina):
        LinearModule.__init__(self, retina)
        modify(self)

    return type("Net", (LinearModule,), {"__init__": initialize_instance, "forward": forward})


def create_cells_factory(retina, settings):
    return _create_factory(retina, NetworkSettings(kind="cells", cells=settings))


def create_user_factory(module_class, retina):
    return _create_factory(retina, NetworkSettings(kind=module_class))


def _create_factory(retina, network):
    stimuli = StimulusSettings.model_construct(retina=retina)
    return create_module_factory(Config.model_construct(stimuli=stimuli, network=network))


def get_weights(state, row):
    return state.save_run(row).weights[-1]


def sample_training_rows(config, seed, iteration):
    """Return the pairs that `seed` trains on in `iteration`, on the first data set of `config`."""
    dataset = open_dataset(config.datasets[0], config, {})
    return dataset.sample_batch(
        config.training.autograd.items_per_iteration, seed, iteration
    ).to_rows()
