"""Source code of test plug-ins, and functions that write and run it in the working directory."""

import compileall
import os
from pathlib import Path

from stereodev.plugins.fingerprints import fingerprint_plugin
from stereodev.plugins.loading import load_plugin
from stereodev.plugins.pinning import pin_plugins

REFERENCE = "lab.py:get_value"
LAZY_IMPORT = "def get_value():\n    import helper\n    return helper.VALUE"
READ_PARAMS = "import pathlib\ndef get_value(): return pathlib.Path('params.json').read_text()"


def write_file(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def make_fingerprints(*data_files, reference=REFERENCE):
    return {reference: fingerprint_plugin(reference, data_files)}


def call_plugin(reference=REFERENCE, source=None):
    plugin = load_plugin(reference, source)
    with plugin.enter_context():
        return plugin.value()


def run_job(fingerprints):
    with pin_plugins(fingerprints):
        return call_plugin(*fingerprints)


def write_stale_bytecode(path):
    """Write the module `path` with the source `VALUE = 1` and cached bytecode for `VALUE = 2`.

    Both versions have the same size and mtime, so Python considers the stale bytecode up to date.
    """
    for value in (2, 1):
        write_file(path, f"VALUE = {value}")
        os.utime(path, (1e9, 1e9))
        if value == 2:
            assert compileall.compile_file(path, quiet=1)
