"""Reading a stored study's networks without loading its other tables."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from stereodev.config.config import Config
from stereodev.errors import InputError
from stereodev.io.manifest import read_digests
from stereodev.io.parquet import read_about, read_batches
from stereodev.io.paths import compute_file_digest
from stereodev.io.studies import list_table_files, read_stored_settings
from stereodev.io.study_directory import read_study_directory
from stereodev.models.interfaces import Model
from stereodev.models.loading import MODEL_COLUMNS, load_models
from stereodev.plugins.stored import open_plugin_archive

__all__ = ["load_network", "read_about", "read_networks"]


def read_networks(path: str | PathLike[str]) -> Iterator[Model]:
    """Read the networks of a file in batches, skipping the runs that diverged.

    Parameters
    ----------
    path : str or path-like
        A study's `networks.parquet`, or a cached file of runs.

    Yields
    ------
    TrainedNetwork or TrainedModule
        Each network in the order of the rows, with the settings that it was trained with.

    Raises
    ------
    InputError
        If the file is corrupted or was edited, or if a later release wrote it.

    Examples
    --------
    >>> from stereodev.results import read_networks
    >>> network = next(read_networks("results/tables/networks.parquet"))  # doctest: +SKIP
    >>> network.dataset, network.model, network.seed  # doctest: +SKIP
    ('solid', 'ND', 0)
    """
    path = Path(path)
    parent = path.absolute().parent
    results_directory = parent.parent if parent.name == "tables" else parent
    expected_digest = read_digests(results_directory).get(f"tables/{path.name}")
    if expected_digest and expected_digest != compute_file_digest(path):
        raise InputError(
            f"{path} does not match its recorded checksum. Run the workflow to rebuild it."
        )
    settings = read_stored_settings(path)
    config = Config.model_validate(
        {key: settings[key] for key in ("stimuli", "filters", "network", "training")}
    )
    archive = open_plugin_archive(results_directory)
    plugin_source = archive.extract_plugins if archive else read_study_directory(results_directory)
    for batch in read_batches(path, MODEL_COLUMNS):
        yield from load_models(batch, config, plugin_source)


def load_network(
    dataset: str, model: str, seed: int, results: str | PathLike[str] = "results"
) -> Model:
    """Load one trained network of a stored study.

    Parameters
    ----------
    dataset : str
        The data set that the network was trained on.
    model : str
        The name of the network's schedule, such as "C2M".
    seed : int
        The zero-based seed of the run.
    results : str or path-like, default "results"
        The study's results directory.

    Returns
    -------
    TrainedNetwork or TrainedModule
        The paper's network, or a torch module if the study sets `network.kind`.

    Raises
    ------
    KeyError
        If there is no such run, or it diverged.
    InputError
        If `networks.parquet` is corrupted or was edited, or if a later release wrote it.
    FileNotFoundError
        If `results` has no `networks.parquet`.

    Examples
    --------
    >>> from stereodev.results import load_network
    >>> load_network("solid", "C2M", seed=0, results="results").model  # doctest: +SKIP
    'C2M'
    """
    path = list_table_files(Path(results)).get(
        "networks", Path(results, "tables", "networks.parquet")
    )
    for network in read_networks(path):
        if (network.dataset, network.model, network.seed) == (dataset, model, seed):
            return network
    raise KeyError(f"{path} has no run of {model} on {dataset} with seed {seed}, or it diverged")
