"""The `FigureSpec` type, and functions that draw a figure in the project's matplotlib style."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from stereodev.report.style import STYLE

if TYPE_CHECKING:
    from stereodev.config.config import Config

NOTEBOOK_DPI = 120


class FigureSpec(NamedTuple):
    """A drawing function and the names of its arguments.

    `function` receives the tables named in `inputs` and then the config values named in `settings`
    as positional arguments.
    """

    function: Callable[..., Figure]
    inputs: tuple[str, ...] = ()  # published tables, `depth_maps` or `example_items`
    settings: tuple[str, ...] = ()  # config keys, as in `statistics.alpha`
    optional_inputs: tuple[str, ...] = ()  # passed by keyword, if the study has them


class StyledFigure(Figure):
    """A figure that applies `STYLE` while it is rendered.

    Matplotlib reads some `rcParams` only at render time, such as the font size that determines the
    tick spacing.
    """

    def draw(self, renderer: RendererBase) -> None:
        with matplotlib.rc_context(STYLE):
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with matplotlib.rc_context(STYLE):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Return the figure as PNG bytes, so that notebooks can display it without pyplot."""
        self.savefig(buffer := BytesIO(), format="png", dpi=NOTEBOOK_DPI)
        return buffer.getvalue()


@contextmanager
def apply_style() -> Iterator[None]:
    """Temporarily set `rcParams` to matplotlib's defaults, overridden by `STYLE`."""
    with matplotlib.rc_context():
        matplotlib.rc_file_defaults()
        matplotlib.rcParams.update(STYLE)
        yield


def draw_figure(spec: FigureSpec, inputs: Mapping[str, Any], config: Config) -> StyledFigure:
    """Draw a figure by calling `spec.function` with arguments from `inputs` and `config`."""
    arguments = [inputs[name] for name in spec.inputs]
    arguments += [attrgetter(key)(config) for key in spec.settings]
    optional = {name: inputs[name] for name in spec.optional_inputs if name in inputs}
    with apply_style():
        figure: Any = spec.function(*arguments, **optional)
    figure.__class__ = StyledFigure
    return figure
