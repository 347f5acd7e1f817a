"""Binocular energy cells that learn a receptive field in each eye, and their read-out.

energy[cell] = mean over positions of Σ_subunits (field_left · left + field_right · right)²
response     = energy / (semisaturation + Σ_cells energy)
estimate     = c + v · tanh(W response + b)
"""

from math import pi, sqrt
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from stereodev.config.cells import CellSettings
from stereodev.config.config import Config
from stereodev.data.batch import GREY
from stereodev.models.paper import compute_matrix_product

SUBUNITS = EYES = 2


class Cells(nn.Module):
    """A module that maps images of shape (items, retina) to disparities of shape (items,).

    The weights and the images may all have a leading axis of runs, so that many runs can be trained
    as one batch.
    """

    def __init__(self, retina: int, settings: CellSettings | None = None) -> None:
        super().__init__()
        self.settings = settings = settings or CellSettings()
        self.stride = max((retina - settings.width) // max(settings.positions - 1, 1), 1)
        fields = (
            _create_gabor_fields(settings)
            if settings.start == "gabor"
            else _create_random_fields(settings)
        )
        length = torch.linalg.vector_norm(fields, dim=(2, 3), keepdim=True)
        self.fields = nn.Parameter(settings.init_scale * fields / length)
        self.hidden = _create_uniform_weights(settings.units, settings.count)
        self.hidden_bias = nn.Parameter(torch.zeros(settings.units, 1))
        self.output = _create_uniform_weights(1, settings.units)
        self.output_bias = nn.Parameter(torch.zeros(1))

    def compute_energy(self, left: Tensor, right: Tensor) -> Tensor:
        """Return the cells' energies before normalisation, of shape (cells, items)."""
        cell_count, position_count = self.settings.count, self.settings.positions
        patches = torch.cat(
            [self._extract_patches(left), self._extract_patches(right)], dim=-1
        ).sub_(GREY)
        drive = _MatrixProduct.apply(
            self.fields.flatten(-4, -3).flatten(-2), patches.flatten(-3, -2).mT
        )
        terms = drive.square().view(*drive.shape[:-2], cell_count, SUBUNITS * position_count, -1)
        return terms.sum(-2) / position_count

    def compute_responses(self, left: Tensor, right: Tensor) -> Tensor:
        """Return the cells' normalised energies, of shape (cells, items)."""
        energy = self.compute_energy(left, right)
        return energy / (self.settings.semisaturation + energy.sum(-2, keepdim=True))

    def compute_activations(self, left: Tensor, right: Tensor) -> Tensor:
        """Return the activations of the read-out's tanh units, of shape (units, items)."""
        drive = _MatrixProduct.apply(self.hidden, self.compute_responses(left, right))
        return torch.tanh(drive + self.hidden_bias)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return (self.output.mT * self.compute_activations(left, right)).sum(-2) + self.output_bias

    def _extract_patches(self, image: Tensor) -> Tensor:
        """Return the cells' input windows of `image`, of shape (positions, items, width)."""
        windows = image.unfold(-1, self.settings.width, self.stride)
        return windows[..., : self.settings.positions, :].transpose(-3, -2)


def create_cells(config: Config) -> Cells:
    return Cells(config.stimuli.retina, config.network.cells)


class _MatrixProduct(torch.autograd.Function):
    """A differentiable matrix product that uses NumPy on a CPU.

    The rounding of torch's matrix product depends on memory alignment. With that product, a run's
    result would depend on the run's index in the batch.
    """

    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor) -> Tensor:
        context.save_for_backward(a, b)
        return _multiply_matrices(a, b)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (a, b), (needs_a, needs_b) = context.saved_tensors, context.needs_input_grad
        gradient_a = _multiply_matrices(gradient, b.mT) if needs_a else None
        gradient_b = _multiply_matrices(a.mT, gradient) if needs_b else None
        return gradient_a, gradient_b


@np.errstate(all="ignore")  # a run that overflows is reported as diverged
def _multiply_matrices(a: Tensor, b: Tensor) -> Tensor:
    return compute_matrix_product(a.detach(), b.detach())


def _create_uniform_weights(output_count: int, input_count: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(output_count, input_count).uniform_(-1, 1) / sqrt(input_count))


def _create_random_fields(settings: CellSettings) -> Tensor:
    return torch.randn(settings.count, SUBUNITS, EYES, settings.width)


def _create_gabor_fields(settings: CellSettings) -> Tensor:
    """Return Gabor quadrature pairs that differ in wavelength and in interocular phase."""
    x = torch.arange(settings.width) - (settings.width - 1) / 2
    cell = torch.arange(settings.count).view(-1, 1, 1, 1)
    wavelength = settings.width / 2 ** (cell % 2)
    offset = 2 * pi * (cell + 0.5) / settings.count
    subunit, eye = torch.tensor([0, pi / 2]).view(-1, 1, 1), torch.tensor([[0.5], [-0.5]])
    envelope = torch.exp(-(x**2) / (2 * (settings.width / 4) ** 2))
    return envelope * torch.cos(2 * pi * x / wavelength + subunit + eye * offset)
