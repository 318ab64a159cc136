import importlib.util
import os
import subprocess
import sys

import pytest

from tests.programs import ROOT


@pytest.mark.parametrize("name", ["jax", "torch"])
def test_hooks_on_another_back_end(name, tmp_path):
    if importlib.util.find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    command = [sys.executable, "-m", "tests.callbacks.other_back_end", str(tmp_path)]
    environment = os.environ | {"KERAS_BACKEND": name}

    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr[-3000:]
