"""Loading trained models of any kind from rows of the `networks` table."""

from collections import defaultdict
from collections.abc import Iterator
from pkgutil import resolve_name

import pandas as pd

from stereodev.config.config import Config
from stereodev.models.interfaces import Model
from stereodev.models.registry import get_model_kind
from stereodev.models.saved_runs import SavedRun
from stereodev.plugins.loading import PluginSource

# The columns that the loaders read. A table contains only the columns that its model kind uses.
MODEL_COLUMNS = ["dataset", "model", "seed", "diverged", "visible", *SavedRun._fields]


def load_models(
    table: pd.DataFrame, config: Config, plugin_source: PluginSource = None
) -> Iterator[Model]:
    """Yield a model for each row of `table`, except for the runs that diverged."""
    rows = table.filter(MODEL_COLUMNS)[~table["diverged"]].itertuples()
    return resolve_name(get_model_kind(config.network).loader)(rows, config, plugin_source)


def load_models_by_seed(table: pd.DataFrame, config: Config) -> dict[int, list[Model]]:
    models = defaultdict(list)
    for model in load_models(table, config):
        models[model.seed].append(model)
    return models
