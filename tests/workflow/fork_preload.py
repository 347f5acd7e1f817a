"""The fork server's preload module, which imports libraries and fills caches for its forks."""

import atexit
import gc
import os
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module

import snakemake.cli
import snakemake.workflow
from configargparse import ArgumentParser

from stereodev.io.parquet import collect_versions
from tests.workflow.fork_server import import_all_modules
from tests.workflow.harness import SMALL_CONFIG, parse_workflow, plan_jobs, translate_rules

# The modules that libraries import lazily.
LAZY_MODULES = [
    "fontTools.subset",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "matplotlib.style",
    "multiprocessing.popen_fork",
    "pandas.core.reshape.reshape",
    "pandas.io.formats.csvs",
    "pyarrow.pandas_compat",
    "torch._dynamo",
    "torch.nested._internal.nested_tensor",
]


def memoize_argument_scan():
    """Memoize a scan of all options, which ConfigArgParse repeats for each option of a profile."""
    # This private method is missing in some versions of ConfigArgParse.
    if scan := getattr(ArgumentParser, "_find_end_of_this_parsers_args", None):
        cached_scan = cache(lambda parser, arguments: scan(parser, list(arguments)))
        setattr(
            ArgumentParser,
            scan.__name__,
            lambda parser, arguments: cached_scan(parser, tuple(arguments)),
        )


import_all_modules()
for name in LAZY_MODULES:
    import_module(name)

memoize_argument_scan()
snakemake.workflow.parse = translate_rules
snakemake.workflow.compile = cache(compile)
snakemake.cli.get_argument_parser()  # finds the plugins
collect_versions([])  # reads the libraries' metadata
plan_jobs(SMALL_CONFIG)  # compiles the rules and their patterns, and hashes the steps' code
with parse_workflow(SMALL_CONFIG) as workflow:
    for pattern in workflow.globals["SOURCE_PATTERNS"].values():
        fnmatchcase("", pattern)  # compiles the pattern
gc.freeze()
gc.set_threshold(200_000)  # commands allocate many objects, but little garbage
# Skip the server's teardown, in which triton reports leaks. Forks don't inherit exit handlers.
atexit.register(os._exit, 0)
