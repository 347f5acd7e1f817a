"""Test the detection of plug-ins that read files which `plugin_files` does not list."""

import json
import subprocess
import sys

import pytest

from stereodev.errors import InputError
from tests.plugins.helpers import (
    READ_PARAMS,
    REFERENCE,
    make_fingerprints,
    run_job,
    write_file,
)


def test_undeclared_read_fails_every_job_and_suggests_setting():
    source = "from pathlib import Path\n"
    source += "TEXT = [p.read_text() for p in [Path('../params.json'), *Path('images').iterdir()]]"
    write_file("lab.py", f"{source}\ndef get_value(): return len(TEXT)")
    for name in ("../params.json", "other.txt", *(f"images/{index}" for index in range(9))):
        write_file(name, "")
    for _ in range(2):
        with pytest.raises(InputError, match=r"^lab\.py:get_value read") as error:
            run_job(make_fingerprints("other.txt"))
    setting = json.loads(str(error.value).partition("\nplugin_files: ")[2])
    assert setting == ["other.txt", "../params.json", "images"]
    assert run_job(make_fingerprints(*setting)) == 10


def test_library_file_access_is_not_reported_as_undeclared():
    write_file(
        "lab.py",
        """
import inspect, pathlib, tempfile, warnings
def get_value():
    import matplotlib.pyplot as plt, numpy as np, scipy.io, skimage.data, torch
    from PIL import Image
    warnings.warn("reads this file")
    inspect.stack()
    plt.title("$x^2$")
    plt.savefig("debug.png")
    Image.open("debug.png").load()
    np.save("scratch.npy", skimage.data.camera())
    scipy.io.savemat("scratch.mat", {"a": np.load("scratch.npy")})
    scipy.io.loadmat("scratch.mat")
    torch.optim.Adam(torch.nn.Linear(1, 1).parameters())
    with tempfile.NamedTemporaryFile() as file:
        torch.save(torch.ones(1), file.name)
        torch.load(file.name)
    return "finished"
""",
    )
    # The job skips garbage collection and interpreter teardown, which are slow with torch loaded.
    job = (
        "import gc, os; gc.disable()\n"
        "from stereodev.plugins.fingerprints import fingerprint_plugin\n"
        "from stereodev.plugins.pinning import pin_plugins\n"
        "from stereodev.plugins.loading import load_plugin\n"
        f"with pin_plugins({{{REFERENCE!r}: fingerprint_plugin({REFERENCE!r}, [])}}):\n"
        f"    with (plugin := load_plugin({REFERENCE!r})).enter_context(): print(plugin.value())\n"
        "os._exit(0)"
    )
    command = [sys.executable, "-u", "-c", job]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert process.stdout == "finished\n"


def test_undeclared_read_suggests_containing_directory():
    write_file("lab.py", READ_PARAMS.replace("params.json", "textures/a"))
    write_file("textures/a", "")
    with pytest.raises(InputError, match=r'plugin_files: \["textures"\]'):
        run_job(make_fingerprints())
