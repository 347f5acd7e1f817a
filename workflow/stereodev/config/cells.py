"""Settings of the `cells` network and of the autograd trainer for PyTorch modules."""

from typing import Annotated

from stereodev.config.base import Float, Int, Section, define_setting, require_choice


class CellSettings(Section):
    """Settings of the `cells` network, which consists of trainable energy cells and a read-out."""

    count: Int = define_setting(12, "Number of energy cells", ge=1, le=512)
    width: Int = define_setting(
        16, "Width of a receptive field in each eye", unit="pixels", ge=2, le=256
    )
    positions: Int = define_setting(
        5,
        "Number of evenly spaced positions over which a cell's response is averaged",
        ge=1,
        le=256,
    )
    semisaturation: Float = define_setting(
        0.001,
        "Each cell's energy is divided by this constant plus the summed energy of all cells",
        gt=0,
        le=1e6,
    )
    units: Int = define_setting(16, "Number of tanh units in the read-out", ge=1, le=1024)
    start: Annotated[str, require_choice("start", "random", "gabor")] = define_setting(
        "random",
        "Initial receptive fields: `random` weights, or `gabor` functions tuned to disparity",
    )
    init_scale: Float = define_setting(
        1.0, "Norm of a subunit's initial weights, over both eyes", gt=0, le=1000
    )

    @property
    def parameter_count(self) -> int:
        return self.count * (4 * self.width + self.units) + 2 * self.units + 1


class AutogradSettings(Section):
    """Settings of minibatch gradient descent, which trains `cells` and user-defined modules."""

    optimiser: Annotated[str, require_choice("optimiser", "adam", "sgd")] = define_setting(
        "adam", "`adam`, or `sgd` with momentum"
    )
    learning_rate: Float = define_setting(
        0.005, "Learning rate for the mean squared error", gt=0, le=1e6
    )
    momentum: Float = define_setting(0.9, "Momentum of `sgd`, and β₁ of `adam`", ge=0, lt=1)
    weight_decay: Float = define_setting(
        0.0, "Fraction of each weight that is added to its gradient", ge=0, le=1000
    )
    batch_items: Int = define_setting(
        32, "Batch size. Each step draws new items", unit="pairs", ge=2, le=4096
    )
    steps: Int = define_setting(
        50, "Optimiser steps in one iteration of a schedule or a rearing protocol", ge=1, le=10_000
    )

    @property
    def items_per_iteration(self) -> int:
        return self.steps * self.batch_items
