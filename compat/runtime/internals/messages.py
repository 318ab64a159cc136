"""The failures that TensorFlow tells apart only by the words of its errors."""

import tensorflow as tf


def is_uninitialized(error: tf.errors.OpError) -> bool:
    """Whether a `FailedPreconditionError` is about a variable that has no value yet."""
    return "uninitialized" in error.message


def refuses_eager(error: BaseException) -> bool:
    """Whether a function that only builds graphs was called in eager mode."""
    return "eager execution" in str(error).lower()


def is_about_iterator(error: tf.errors.OpError) -> bool:
    return "terator" in error.message


def hides_keyboard_interrupt(error: RuntimeError) -> bool:
    """Whether Ctrl-C's handler ran while the binding was building another error."""
    return "REPLACED BY KeyboardInterrupt" in str(error)


def reports_bad_checksum(error: BaseException) -> bool:
    return "Checksum does not match" in str(error)
