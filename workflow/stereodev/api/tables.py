"""A study's tables, each of which is parsed or computed on first access."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stereodev.arrays import to_arrow_table
from stereodev.config.config import Config
from stereodev.evaluation.scoring import build_tests_table
from stereodev.experiments.hypotheses import build_study_claims
from stereodev.experiments.learning.claims import evaluate_claims
from stereodev.experiments.learning.tables import RUN_COLUMNS, build_score_table
from stereodev.stats.comparisons import METRIC_BY_TABLE, compare_models
from stereodev.stats.power import build_power_table

# A table function must be picklable, so it must be a module-level function or a `partial` of one.
type TableFunction = Callable[[LazyTables], pd.DataFrame]
type TableSource = TableFunction | pd.DataFrame | pa.Table | bytes  # bytes: a Parquet file


class LazyTables(Mapping[str, pd.DataFrame]):
    """A mapping from table names to DataFrames, which are parsed or computed on first access.

    Each access returns a copy, so that the caller cannot modify the cached table.
    """

    def __init__(self, sources: Mapping[str, TableSource]) -> None:
        self.sources = dict(sources)
        self._cache: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._cache:
            # Conversion through Arrow gives the column types of a stored table.
            self._cache[name] = to_arrow_table(self.resolve_source(name)).to_pandas()
        return self._cache[name].copy()

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyTables, (self.sources,)

    def resolve_source(self, name: str) -> pd.DataFrame | pa.Table:
        """Return the table `name`, after parsing its Parquet bytes or calling its function.

        A computed table replaces the function in `sources`, so that it is computed only once.
        """
        source = self.sources[name]
        if isinstance(source, bytes):
            return pq.read_table(pa.BufferReader(source))
        if callable(source):
            self.sources[name] = source = source(self)
        return source

    def compute_all_tables(self) -> None:
        for name in list(self.sources):
            self.resolve_source(name)


def define_summary_tables(config: Config) -> dict[str, TableFunction]:
    """Return the functions that compute the summary tables from `networks`, by table name.

    The function for the table `tests` is valid only if `config.tests` is empty.
    """
    return {
        "runs": _select_runs,
        "tests": partial(_compute_normal_viewing_table, config),
        **{
            name: partial(_compute_comparisons, config, key)
            for name, key in METRIC_BY_TABLE.items()
        },
        "claims": partial(_evaluate_claims, config),
        "power": partial(_compute_power_table, config),
    }


def _select_runs(tables: LazyTables) -> pd.DataFrame:
    return to_arrow_table(tables.resolve_source("networks")).select(RUN_COLUMNS).to_pandas()


def _compute_normal_viewing_table(config: Config, tables: LazyTables) -> pd.DataFrame:
    return build_tests_table(tables["runs"], (), config)


def _compute_comparisons(config: Config, measure: str, tables: LazyTables) -> pd.DataFrame:
    errors = build_score_table(tables["runs"], tables["tests"])
    return compare_models(errors, config.statistics, build_study_claims(config), measure)


def _evaluate_claims(config: Config, tables: LazyTables) -> pd.DataFrame:
    return evaluate_claims(tables["comparisons"], config.statistics, build_study_claims(config))


def _compute_power_table(config: Config, tables: LazyTables) -> pd.DataFrame:
    return build_power_table(tables["comparisons"], config.statistics)
