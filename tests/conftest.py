import os
import subprocess
import sys

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import pytest
from hypothesis import HealthCheck, settings

from tests.gpu import simulator

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def graph():
    """A fresh default graph, as a TF1 program has."""
    import tensorflow as tf

    with tf.Graph().as_default() as fresh:
        yield fresh


class OnSimulatedGpus(pytest.Item):
    """Runs tests in a process of their own, since devices are fixed when TensorFlow loads."""

    def __init__(self, *, tests, **options):
        super().__init__(**options)
        self.tests = tests

    def runtest(self):
        try:
            env = {**os.environ, **simulator.environment(gpus=2)}
        except simulator.Unavailable as reason:
            pytest.skip(f"no GPU, and {reason}")
        command = [sys.executable, "-m", "pytest", "-q", *self.tests]
        done = subprocess.run(command, cwd=self.config.rootpath, env=env, timeout=1200)
        if done.returncode:
            pytest.fail("The captured output names the tests that failed.", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(session, items):
    """Without a GPU, one test runs all the `gpu` tests on simulated ones."""
    tests = [item.nodeid for item in items if item.get_closest_marker("gpu")]
    if not tests:
        return
    import tensorflow as tf

    if not simulator.is_loaded() and not tf.config.list_physical_devices("GPU"):
        name = f"{len(tests)}_tests_on_simulated_gpus"
        together = OnSimulatedGpus.from_parent(session, name=name, tests=tests)
        items[:] = [together, *(item for item in items if item.nodeid not in tests)]
