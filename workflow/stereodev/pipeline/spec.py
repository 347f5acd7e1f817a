"""The specification of a cache key, of a variant, or of a job that a worker runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class JobSpec(NamedTuple):
    """The code hashes, settings and file paths of a cache key, a variant or a job.

    The spec of a cache key or a variant sets only `name`, `code`, `settings`, `params` and
    `plugins`. The spec of a job merges the specs of its cache key and variants, and also sets the
    other fields.
    """

    name: str  # the name of the step or the variant
    code: dict[str, str]  # the expected hash of each module
    settings: dict[str, Any]
    params: dict[str, Any]
    plugins: dict[str, Any]  # the fingerprints of the plug-ins in `settings`
    wildcards: Mapping[str, str] = {}
    inputs: Mapping[str, Sequence[str]] = {}  # relative to the cache directory
    outputs: Sequence[str] = ()  # relative to the cache directory
    variant_names: Mapping[str, str] = {}  # maps each variant in the input paths to its name
    run_id: str = ""  # identifies the workflow run in the job's checksum record
