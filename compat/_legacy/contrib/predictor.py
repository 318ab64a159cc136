"""`tf.contrib.predictor`: an exported model as a function from arrays to arrays."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from compat.estimator import Estimator
from compat.runtime import Session
from compat.train import ChiefSessionCreator, MonitoredSession

__all__ = ["from_estimator", "from_saved_model"]


class Predictor:
    """A model kept loaded in a session. Call it with a dict of inputs to get a dict of outputs."""

    def __init__(
        self,
        session: Session | MonitoredSession,
        feed_tensors: dict[str, Any],
        fetch_tensors: dict[str, Any],
    ) -> None:
        self.session = session
        self.graph = session.graph
        self.feed_tensors = feed_tensors
        self.fetch_tensors = fetch_tensors

    def __call__(self, input_dict: Mapping[str, Any]) -> dict[str, Any]:
        unexpected = input_dict.keys() - self.feed_tensors.keys()
        if unexpected:
            raise ValueError(
                f"Got unexpected keys in input_dict: {unexpected}. "
                f"The model's inputs are {sorted(self.feed_tensors)}."
            )
        feeds = {
            self.feed_tensors[k]: value for k, value in input_dict.items() if value is not None
        }
        return self.session.run(self.fetch_tensors, feeds)

    def __repr__(self) -> str:
        return f"Predictor(inputs={self.feed_tensors}, outputs={self.fetch_tensors})"


def from_saved_model(
    export_dir: str | bytes | os.PathLike[str],
    signature_def_key: str | None = None,
    signature_def: Any = None,
    input_names: Mapping[str, str] | None = None,
    output_names: Mapping[str, str] | None = None,
    tags: str | None = None,
    graph: tf.Graph | None = None,
    config: tf.compat.v1.ConfigProto | None = None,
) -> Predictor:
    """Loads a SavedModel.

    Args:
        export_dir: The folder that holds `saved_model.pb`.
        signature_def_key: The signature to serve; `serving_default` unless given.
        signature_def: A `SignatureDef` to serve in place of a stored one.
        input_names: With `output_names`, tensor names by key, in place of a signature.
        output_names: See `input_names`.
        tags: The graph's tags, separated by commas; `serve` unless given.
        graph: The graph to load into; a new one unless given.
        config: The session's `ConfigProto`.

    Raises:
        ValueError: The signature is chosen in more than one way, or the export lacks it.
    """
    if (input_names is None) != (output_names is None):
        raise ValueError("Give both input_names and output_names, or neither.")
    if sum(way is not None for way in (signature_def_key, signature_def, input_names)) > 1:
        raise ValueError(
            "Give only one of signature_def_key, signature_def, and input_names with output_names."
        )
    graph = tf.Graph() if graph is None else graph
    session = Session(graph=graph, config=config)
    try:
        with graph.as_default():
            tag_list = [tag.strip() for tag in (tags or tf.saved_model.SERVING).split(",")]
            stored = tf.compat.v1.saved_model.load(session, tag_list, os.fsdecode(export_dir))
        if input_names is None or output_names is None:
            if signature_def is None:
                signature_def = _signature(stored.signature_def, signature_def_key)
            input_names = {key: info.name for key, info in signature_def.inputs.items()}
            output_names = {key: info.name for key, info in signature_def.outputs.items()}
        feeds, fetches = (
            {key: graph.get_tensor_by_name(name) for key, name in names.items()}
            for names in (input_names, output_names)
        )
    except BaseException:
        session.close()
        raise
    return Predictor(session, feeds, fetches)


def from_estimator(
    estimator: Estimator,
    serving_input_receiver_fn: Callable[[], Any],
    output_key: str | None = None,
    graph: tf.Graph | None = None,
    config: tf.compat.v1.ConfigProto | None = None,
) -> Predictor:
    """Serves an Estimator's latest checkpoint, through the export output named `output_key`."""
    graph = tf.Graph() if graph is None else graph
    with graph.as_default():
        receiver = serving_input_receiver_fn()
        tf.compat.v1.train.get_or_create_global_step()
        spec = estimator.model_fn(receiver.features, None, "infer", estimator.config)
        output = _signature(spec.export_outputs, output_key)
        signature = output.as_signature_def(receiver.receiver_tensors)
        creator = ChiefSessionCreator(
            spec.scaffold, config=config, checkpoint_dir=estimator.model_dir
        )
        session = MonitoredSession(creator)
    feeds, fetches = (
        {key: graph.get_tensor_by_name(info.name) for key, info in infos.items()}
        for infos in (signature.inputs, signature.outputs)
    )
    return Predictor(session, feeds, fetches)


def _signature(signatures: Mapping[str, Any], key: str | None) -> Any:
    key = key or tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    for candidate in (key, f"default_input_alternative:{key}"):  # As `contrib.learn` named them.
        if candidate in signatures:
            return signatures[candidate]
    raise ValueError(f"The export has no signature {key!r}. Choose one of {sorted(signatures)}.")
