"""TensorFlow's search for devices."""

from tensorflow.python import pywrap_tfe


def look_for_devices() -> None:
    """Has each platform start its driver, without making the eager context as `tf.config` would."""
    pywrap_tfe.TF_ListPhysicalDevices()
