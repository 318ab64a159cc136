import pytest
import tensorflow as tf

from compat.runtime import configuration


@pytest.fixture(scope="session")
def mirrored():
    configuration.configure_process(tf.compat.v1.ConfigProto(device_count={"CPU": 2}))
    return tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])
