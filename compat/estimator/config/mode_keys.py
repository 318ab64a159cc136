"""The modes in which a `model_fn` is called."""


class ModeKeys:
    """Values of the `mode` argument of `model_fn` and `input_fn`.

    Attributes:
        TRAIN: `"train"`, under `Estimator.train`.
        EVAL: `"eval"`, under `evaluate`.
        PREDICT: `"infer"`, under `predict`, predictors and exports.
    """

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"
