"""The modes in which a `model_fn` is called."""


class ModeKeys:
    """Values of the `mode` argument of `model_fn` and `input_fn`."""

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"
