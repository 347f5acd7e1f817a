"""Torch modules whose state is not a fixed set of float32 parameters."""

from types import SimpleNamespace

import numpy as np
import torch
from torch import nn


class Energy(nn.Module):
    def __init__(self, retina):
        super().__init__()
        self.filters, self.read_out = nn.Conv1d(2, 8, 9, stride=3), nn.Linear(8, 1)

    def forward(self, left, right):
        return self.read_out(self.compute_energy(torch.stack([left, right], 1) - 0.5))[:, 0]

    def compute_energy(self, eyes):
        return self.filters(eyes).square().mean(2)


class MaxNorm(Energy):
    def forward(self, left, right):
        self.filters.weight.data = self.filters.weight.data.renorm(2, 0, 0.5)
        return super().forward(left, right)


class ClampedView(Energy):
    def __init__(self, retina):
        super().__init__(retina)
        self.flat_weights = self.filters.weight.data.view(-1)

    def forward(self, left, right):
        self.flat_weights.clamp_(-0.1, 0.1)
        return super().forward(left, right)


class ComplexBuffer(Energy):
    def __init__(self, retina):
        super().__init__(retina)
        phase = torch.arange(retina)[:, None] * torch.linspace(0.3, 1.2, 8)
        self.register_buffer("gabors", torch.exp(1j * phase) / retina**0.5)

    def compute_energy(self, eyes):
        left, right = (eyes.to(torch.complex64) @ self.gabors).unbind(1)
        return (left * right.conj()).imag


class ComplexParameter(ComplexBuffer):
    def __init__(self, retina):
        super().__init__(retina)
        self.gabors = nn.Parameter(self.gabors)


class Unfreezing(Energy):
    """A module that unfreezes a layer at its sixth call, and doubles its output afterwards.

    The call counter is a Python attribute rather than a buffer.
    """

    def __init__(self, retina):
        super().__init__(retina)
        self.filters.requires_grad_(False)
        self.step_count = 0

    def forward(self, left, right):
        self.step_count += 1  # also incremented in evaluation mode
        if self.step_count == 6:
            self.filters.requires_grad_(True)
        return super().forward(left, right) * (2 if self.step_count > 6 else 1)


class Freezing(Energy):
    """A module that freezes one layer at step 6 and all layers at step 14.

    The step counter is an integer buffer.
    """

    def __init__(self, retina):
        super().__init__(retina)
        self.register_buffer("step_count", torch.tensor(2**40))

    def forward(self, left, right):
        self.step_count += self.training
        self.filters.requires_grad_(bool(self.step_count < 2**40 + 6))
        self.read_out.requires_grad_(bool(self.step_count < 2**40 + 14))
        return super().forward(left, right)


class Lazy(Energy):
    def __init__(self, retina):
        super().__init__(retina)
        self.filters = nn.Sequential(
            nn.LazyConv1d(8, 9, stride=3, bias=False), nn.LazyBatchNorm1d()
        )
        self.read_out, self.unused = nn.LazyLinear(1), nn.LazyLinear(1)


class LateBuffer(Energy):
    is_persistent = True

    def __init__(self, retina):
        super().__init__(retina)
        self.register_buffer("mean", None, self.is_persistent)

    def compute_energy(self, eyes):
        energy = super().compute_energy(eyes)
        if self.training:
            mean = energy.detach().mean(0)
            self.mean = mean if self.mean is None else 0.9 * self.mean + 0.1 * mean
        return energy if self.mean is None else energy / self.mean


class NonPersistentBuffer(LateBuffer):
    is_persistent = False


class TrainReturnsNone(Energy):
    def train(self, mode=True):
        super().train(mode)


class CachedForEvaluation(Energy):
    """A module that caches its evaluation weights in each call of `train`."""

    def train(self, mode=True):
        self.cached_weight = self.filters.weight.detach().clone()
        return super().train(mode)

    def compute_energy(self, eyes):
        weight = self.filters.weight if self.training else self.cached_weight
        return nn.functional.conv1d(eyes, weight, self.filters.bias, stride=3).square().mean(2)


class Hooked(Energy):
    """A module with a gradient hook, a closure over `self`, and a non-leaf tensor attribute."""

    def __init__(self, retina):
        super().__init__(retina)
        self.gain = nn.Parameter(torch.ones(1))
        self.filters.weight.register_hook(
            lambda gradient: gradient * (torch.arange(9).to(gradient) < 5)
        )
        self.filters.register_forward_hook(lambda _, __, output: self.gain * output)

    def compute_energy(self, eyes):
        self.energy = super().compute_energy(eyes)
        return self.energy


class Recurrent(Energy):
    def __init__(self, retina):
        super().__init__(retina)
        self.memory = nn.GRU(8, 8, batch_first=True)

    def compute_energy(self, eyes):
        return self.memory(self.filters(eyes)[..., :3].square().mT)[0][:, -1]


class Growing(Energy):
    """A module that creates a layer in its first call, and enlarges a parameter at step 12."""

    def __init__(self, retina):
        super().__init__(retina)
        self.offsets, self.step_count = nn.Parameter(torch.zeros(1)), 0

    def forward(self, left, right):
        if not hasattr(self, "shortcut"):
            self.shortcut = nn.Linear(left.shape[1], 1)
        self.step_count += self.training
        if self.training and self.step_count == 12:
            self.offsets = nn.Parameter(torch.zeros(3))
        return super().forward(left, right) + self.shortcut(left)[:, 0] + self.offsets.sum()


class BuiltOnFirstCall(Energy):
    def __init__(self, retina):
        super().__init__(retina)
        self.is_built = False

    def compute_energy(self, eyes):
        if not self.is_built:
            self.activation, self.is_built = nn.Tanh(), True
        return self.activation(super().compute_energy(eyes))


class ContainerState(Energy):
    """A module with state in a list, a tuple of tensors, a NumPy array and `get_extra_state`."""

    def __init__(self, retina):
        super().__init__(retina)
        self.history, self.pair, self.counts = [], (torch.zeros(1),) * 2, np.zeros(2)
        self.settings = SimpleNamespace(offset=np.zeros(1))

    def forward(self, left, right):
        estimates = super().forward(left, right)
        if self.training:
            self.history.append(0.01)
            self.pair = self.pair[1], estimates.detach().mean()
            self.counts += 0.01
            self.settings.offset += 0.01
        offset = sum(self.history) + self.counts[0] + self.settings.offset[0]
        return estimates + offset + 0.1 * self.pair[0].item()

    def get_extra_state(self):
        return {"offset": self.settings.offset}

    def set_extra_state(self, state):
        self.settings.offset = state["offset"]


class ObjectState(Energy):
    def __init__(self, retina):
        super().__init__(retina)
        self.counter = SimpleNamespace(step_count=0)

    def forward(self, left, right):
        self.counter.step_count += self.training
        return super().forward(left, right) + self.counter.step_count


class UnseededNoise(Energy):
    def forward(self, left, right):
        return super().forward(left, right) + self.training * np.random.default_rng().normal()


class SparseEmbedding(Energy):
    def __init__(self, retina):
        super().__init__(retina)
        self.offsets = nn.Embedding(2, 1, sparse=True)

    def forward(self, left, right):
        return super().forward(left, right) + self.offsets((left[:, 0] > 0.5).long())[:, 0]
