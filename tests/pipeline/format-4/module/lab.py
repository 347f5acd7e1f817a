"""The module of the stored study beside this file. Never edit it."""

import torch


class Net(torch.nn.Module):
    def __init__(self, retina):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.rand(2, 1) + 1, requires_grad=False)
        self.filters = torch.nn.Conv1d(2, 3, kernel_size=5, stride=3)
        self.norm, self.read_out = torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 1)

    def forward(self, left, right):
        eyes = self.gain * (torch.stack([left, right], dim=1) - 0.5)
        return self.read_out(self.norm(self.filters(eyes).square().mean(dim=2)))[:, 0]
