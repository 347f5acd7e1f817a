"""Test that a plug-in's `import` statements load the modules of its snapshot."""

import sys

import pytest

from stereodev.plugins.fingerprints import fingerprint_plugin
from stereodev.plugins.loading import load_plugin
from stereodev.plugins.pinning import pin_plugins
from tests.plugins.helpers import (
    LAZY_IMPORT,
    REFERENCE,
    call_plugin,
    make_fingerprints,
    run_job,
    write_file,
    write_stale_bytecode,
)


def test_lazy_import_ignores_edits_and_stale_bytecode():
    write_file("lab.py", LAZY_IMPORT)
    write_stale_bytecode("helper.py")
    with pin_plugins(make_fingerprints()):
        write_file("helper.py", "VALUE = 333")
        assert call_plugin() == 1


def test_inspect_returns_snapshot_source():
    """Check that `inspect.getsource` returns the snapshot's source after the file is edited.

    TorchScript compiles the source code that `inspect` returns.
    """
    source = "def get_value(): return inspect.getsource(get_value)\n"
    write_file("lab.py", f"import inspect\n{source}")
    with pin_plugins(make_fingerprints()):
        write_file("lab.py", "import inspect\ndef get_value(): pass")
        assert call_plugin() == source


def test_lazy_imports_are_isolated_between_plugins():
    for name in "ab":
        write_file(f"{name}/lab.py", LAZY_IMPORT)
        write_file(f"{name}/helper.py", f"VALUE = '{name}'")
    references = [f"{name}/{REFERENCE}" for name in "ab"]
    with pin_plugins({reference: fingerprint_plugin(reference, []) for reference in references}):
        for reference in references:
            load_plugin(reference)
        assert list(map(call_plugin, references)) == ["a", "b"]


@pytest.mark.parametrize(
    "source",
    [
        "import tools.deep.values\ndef get_value(): return tools.deep.values.VALUE",
        "import tools.deep.values as v\ndef get_value(): return v.VALUE",
        "from tools.deep import values\ndef get_value(): return values.VALUE",
        "from tools.deep.relative import *\ndef get_value(): return VALUE",
        "import tools.deep.values, pickle\n"
        "def get_value(): return pickle.loads(b'ctools.deep.values\\nVALUE\\n.')",
    ],
)
def test_importer_supports_import_syntax(source):
    write_file("lab.py", source)
    write_file("tools/deep/__init__.py", "")
    write_file("tools/deep/values.py", "VALUE = 7")
    write_file("tools/deep/relative.py", "from .values import VALUE")
    assert run_job(make_fingerprints()) == 7
    assert "tools" not in sys.modules


def test_directory_does_not_shadow_standard_module():
    write_file("code/lab.py", "import code\ndef get_value(): return code.interact.__name__")
    assert run_job(make_fingerprints(reference=f"code/{REFERENCE}")) == "interact"
