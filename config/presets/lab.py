"""Stimuli and a network of one's own, for own.yaml."""

import numpy as np
import torch


def stripes(rng: np.random.Generator, disparity: np.ndarray, retina: int) -> tuple[np.ndarray, ...]:
    """A grating of 3 to 6 cycles at a random phase. The right one lies further right."""
    cycles = rng.integers(3, 7, (len(disparity), 1))
    x = np.arange(retina) - rng.uniform(0, retina, (len(disparity), 1))
    left = 0.5 + 0.4 * np.sin(2 * np.pi * cycles * x / retina)
    right = 0.5 + 0.4 * np.sin(2 * np.pi * cycles * (x - disparity[:, None]) / retina)
    return left, right


class Net(torch.nn.Module):
    """Binocular filters, squared and averaged over the retina, under a small read-out."""

    def __init__(self, retina: int) -> None:
        super().__init__()
        self.filters = torch.nn.Conv1d(2, 8, kernel_size=9, stride=3)
        self.read_out = torch.nn.Sequential(
            torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)
        )

    def forward(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        eyes = 4 * (torch.stack([left, right], dim=1) - 0.5)
        return self.read_out(self.filters(eyes).square().mean(dim=2))[:, 0]
