"""The interface through which a step reads its settings and inputs and writes its outputs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from stereodev.arrays import Columns
from stereodev.config.config import Config
from stereodev.config.subsets import load_subset
from stereodev.io.parquet import collect_versions, open_writer, read_table, write_csv
from stereodev.io.paths import SEED_BLOCK_PATTERN, parse_range, replace_file_atomically
from stereodev.pipeline.spec import JobSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Job:
    """The settings, input files and output files of one job, passed to a step's `execute_job`.

    `config` contains only the settings that the job's rule selects.
    """

    def __init__(self, spec: JobSpec, cache: Path) -> None:
        self.spec, self.params, self.wildcards = spec, spec.params, spec.wildcards
        self.config = load_subset(Config, spec.settings)
        self.seeds = parse_range(spec.wildcards["seeds"]) if "seeds" in spec.wildcards else range(0)
        self.inputs = {
            name: [cache / path for path in paths] for name, paths in spec.inputs.items()
        }
        # The keys are the file names without their seed range, such as "runs.parquet".
        self.outputs = {
            SEED_BLOCK_PATTERN.sub("", Path(path).name): cache / path for path in spec.outputs
        }
        input_paths = [path for paths in self.inputs.values() for path in paths]
        self.versions = collect_versions(path for path in input_paths if path.suffix == ".parquet")

    def list_inputs_by_variant(self, name: str) -> list[tuple[str, Path]]:
        """Return a tuple (variant name, path) for each file of the input `name`.

        The variant is the one in the name of the file's parent directory.
        """
        return [(self.spec.variant_names[path.parent.name], path) for path in self.inputs[name]]

    def open_output(self) -> AbstractContextManager[Callable[[Columns], None]]:
        """Open the job's only output, as a context manager that yields a row-append function."""
        return open_writer(next(iter(self.outputs.values())), self.spec.settings, self.versions)

    def read_table(
        self, name: str, columns: Sequence[str] | None = None, seeds: range | None = None
    ) -> pd.DataFrame:
        """Read the Parquet files of the input `name`, and concatenate them into one DataFrame.

        If `columns` or `seeds` is given, only those columns or the rows of those seeds are read.
        """
        tables = [read_table(path, columns, seeds) for path in self.inputs[name]]
        return pa.concat_tables(tables, promote_options="permissive").to_pandas()

    def write_table(self, name: str, table: Columns) -> None:
        """Write `table` to `name`.parquet, and to `name`.csv if the rule declares that output."""
        path = self.outputs[f"{name}.parquet"]
        with open_writer(path, self.spec.settings, self.versions) as append_rows:
            append_rows(table)
        if csv_path := self.outputs.get(f"{name}.csv"):
            write_csv(csv_path, table)

    def write_figure(self, name: str, figure: Figure) -> None:
        """Write `figure` to `name`.png and `name`.pdf."""
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)  # otherwise each format would draw the figure twice
        # Without a creation date, a figure that is redrawn has the same checksum.
        for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
            with replace_file_atomically(self.outputs[f"{name}.{suffix}"]) as temporary_path:
                figure.savefig(temporary_path, format=suffix, metadata=metadata)

    def write_text(self, name: str, text: str) -> None:
        with replace_file_atomically(self.outputs[name]) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
