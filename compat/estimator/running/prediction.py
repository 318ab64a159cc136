"""Prediction: a session that runs only while its consumer asks for the next batch."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from compat import train
from compat.estimator.building import graphs
from compat.estimator.config.run_config import RunConfig
from compat.runtime.logs import logger
from compat.train.scaffold import Scaffold

_FINITE_INPUT_OPS = ("Iterator", "Dataset", "QueueDequeue")


def select(predictions: Any, keys: Any) -> Any:
    """Returns the predictions that `predict_keys` asks for; unknown keys are passed over."""
    if not keys:
        return predictions
    if not isinstance(predictions, dict):
        raise ValueError(
            f"predict_keys={keys!r} needs a dict of predictions, but model_fn gave one tensor."
        )
    selected = {key: tensor for key, tensor in predictions.items() if key in keys}
    if not selected:
        raise ValueError(
            f"predict_keys={keys!r} names none of the model's predictions: {list(predictions)}."
        )
    return selected


def warn_if_endless(graph: tf.Graph) -> None:
    """Warns when nothing in the input graph can ever signal its end."""
    types = {op.type for op in graph.get_operations()}
    if not any(marker in op_type for op_type in types for marker in _FINITE_INPUT_OPS):
        logger.warning(
            "Input graph does not use tf.data.Dataset or contain a QueueRunner. That means "
            "predict yields forever. This is probably a mistake."
        )


def batches(
    graph: tf.Graph,
    config: RunConfig,
    checkpoint_path: str | None,
    scaffold: Scaffold,
    predictions: Any,
    hooks: list[Any],
) -> Generator[Any, None, None]:
    """Yields the value of `predictions` batch by batch.

    `graph` is the default one for hooks and the session, and never while suspended. Closing the
    generator closes the session without calling the hooks' `end`.
    """

    def run() -> Generator[Any, None, None]:
        creator = train.ChiefSessionCreator(
            scaffold=scaffold,
            master=config.master if config.train_distribute is None else "",
            config=graphs.session_config(config),
            checkpoint_filename_with_path=checkpoint_path,
        )
        with train.MonitoredSession(session_creator=creator, hooks=hooks) as session:
            while not session.should_stop():
                yield session.run(predictions)

    running = run()
    try:
        while True:
            with graph.as_default(), graphs.original_errors(graph):
                batch = next(running, None)
            if batch is None:
                return
            yield batch
    finally:
        with graph.as_default():
            running.close()


def examples(batch: Any) -> Iterable[Any]:
    """Splits one batch of predictions along its first axis."""
    advice = "Pass yield_single_examples=False to get whole batches."
    if not isinstance(batch, dict):
        if np.ndim(batch) == 0:
            raise TypeError(f"The prediction is a scalar, so it has no examples. {advice}")
        return batch
    for key, value in batch.items():
        if np.ndim(value) == 0:
            raise IndexError(f"Prediction {key!r} is a scalar, so it has no examples. {advice}")
    lengths = {key: len(value) for key, value in batch.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"Batch length of predictions should be same, given: {lengths}. {advice}")
    return (dict(zip(batch, row)) for row in zip(*batch.values()))
