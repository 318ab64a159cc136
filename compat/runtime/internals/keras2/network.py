"""A graph of layers as standalone Keras had it, without the training methods."""

import copy
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tf_keras.src import backend
from tf_keras.src.engine import functional, sequential
from tf_keras.src.utils.tf_utils import get_reachable_from_inputs

from compat.runtime.internals.keras2 import shapes
from compat.runtime.internals.keras2.layer import Layer, Tensors, in_tuples


def _unfrozen(layer: Layer) -> Iterator[Layer]:
    if layer.trainable or layer.stateful:
        yield layer
        for inner in layer._flatten_layers(include_self=False, recursive=False):
            yield from _unfrozen(inner)


def _applying_to(inputs: Tensors, candidates: list[tf.Tensor], flag: str) -> list[tf.Tensor]:
    """Drops the losses or updates of shared layers that belong to a call on other inputs."""
    unique = list({id(value): value for value in candidates}.values())
    conditional = [value for value in unique if not getattr(value, flag, True)]
    if not conditional:
        return unique
    reached = get_reachable_from_inputs(tf.nest.flatten(inputs), conditional)
    return [value for value in unique if getattr(value, flag, True) or value in reached]


class Network(functional.Functional, Layer):
    """Layers between `inputs` and `outputs`, or without them a subclass that defines `call`."""

    input_spec = None  # Keras 2 checks a nested model's inputs against its placeholders.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args or "inputs" in kwargs:
            super().__init__(*args, **kwargs)
        else:
            super(functional.Functional, self).__init__(**kwargs)

    def _init_set_name(self, name: str | None, zero_based: bool = False) -> None:
        Layer._init_set_name(self, name)

    def _init_graph_network(self, inputs: Tensors, outputs: Tensors) -> None:
        super()._init_graph_network(inputs, outputs)
        self.__dict__.pop("_listed_layers", None)

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("layers", "outputs", "inputs", "_losses", "metrics_names", "metrics_tensors"):
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    @property
    def layers(self) -> list[Layer]:
        """The same list each time, since programs cut a model short with `layers.pop()`."""
        if not self._is_graph_network or isinstance(self, sequential.Sequential):
            return super().layers
        return self.__dict__.setdefault("_listed_layers", super().layers)

    @layers.setter
    def layers(self, layers: list[Layer]) -> None:
        self.__dict__["_listed_layers"] = layers

    @property
    def trainable(self) -> bool:
        """Whether the model's weights train. Its layers keep their own flags."""
        return self._trainable

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self._trainable = trainable

    def _all_inputs(self) -> list[Tensors]:
        return [self.inputs or [], *(node.input_tensors for node in self._inbound_nodes)]

    def add_loss(self, losses: Tensors, inputs: Tensors | None = None) -> None:
        """Adds to the loss. Keras 2 would also add a layer for each op that computes it."""
        for loss in tf.nest.flatten(losses):
            if callable(loss):
                super().add_loss(loss)
            elif loss is not None:
                loss = tf.convert_to_tensor(loss)
                loss._unconditional_loss = inputs is None
                self._losses.append(loss)

    def losses_on(self, inputs: Tensors) -> list[tf.Tensor]:
        """Returns the losses that arise from `inputs` or from no input."""
        return _applying_to(inputs, super().losses, "_unconditional_loss")

    def updates_on(self, inputs: Tensors, *, stateful_only: bool = False) -> list[tf.Operation]:
        """Returns the updates of unfrozen layers that arise from `inputs` or from no input."""
        layers = [layer for layer in _unfrozen(self) if layer.stateful or not stateful_only]
        updates = [update for layer in layers for update in layer._updates]
        return _applying_to(inputs, updates, "_unconditional_update")

    def metrics_on(self, inputs: Tensors) -> list[tuple[str, tf.Tensor]]:
        """Returns the names and values given to `add_metric` that arise from `inputs`."""
        added = [x for layer in self._flatten_layers() for x in getattr(layer, "added_metrics", ())]
        if not added:
            return []
        here = get_reachable_from_inputs(tf.nest.flatten(inputs))
        sources = [node.input_tensors for x in self._flatten_layers() for node in x._inbound_nodes]
        anywhere = get_reachable_from_inputs(tf.nest.flatten(sources))
        return [(name, value) for name, value in added if value in here or value not in anywhere]

    @property
    def losses(self) -> list[tf.Tensor]:
        return self.losses_on(self._all_inputs())

    @property
    def updates(self) -> list[tf.Operation]:
        return self.updates_on(self._all_inputs())

    @property
    def state_updates(self) -> list[tf.Operation]:
        return self.updates_on(self._all_inputs(), stateful_only=True)

    @property
    def uses_learning_phase(self) -> bool:
        phase = backend.learning_phase()
        if not tf.is_tensor(phase) or not self.outputs:
            return False
        reached = get_reachable_from_inputs([phase])
        return any(output in reached for output in self.outputs)

    @property
    def output_shape(self) -> shapes.Shapes:
        return shapes.shapes_of(self.output)

    @in_tuples
    def compute_output_shape(self, input_shape: shapes.Shapes) -> shapes.Shapes:
        if not self._is_graph_network:
            return input_shape
        return super().compute_output_shape(shapes.as_tensor_shapes(input_shape))

    def declared_shapes(self, inputs: Tensors) -> shapes.Shapes:
        if type(self).compute_output_shape is Network.compute_output_shape:
            return None  # The layers inside have declared theirs.
        return super().declared_shapes(inputs)

    def _maybe_build(self, inputs: Tensors) -> None:
        if self._is_graph_network or hasattr(self.build, "in_tuples"):
            super()._maybe_build(inputs)
        else:
            self.built = True  # Its layers build when `call` reaches them.

    def compute_mask(self, inputs: Tensors, mask: Tensors | None = None) -> Tensors | None:
        return super().compute_mask(inputs, mask) if self._is_graph_network else None

    def _set_mask_metadata(self, inputs: Tensors, outputs: Tensors, *args: Any) -> None:
        """Does nothing: the layers inside have given the outputs their masks."""

    def fed_inputs(self) -> dict[str, tf.Tensor]:
        """Returns the inputs that are placeholders, by name."""
        return dict(zip(self._feed_input_names, self._feed_inputs))

    def get_config(self) -> dict[str, Any]:
        if not self._is_graph_network:
            raise NotImplementedError("A subclassed model has no configuration. Use save_weights.")
        return copy.deepcopy(functional.get_network_config(self))

    @classmethod
    def from_config(
        cls, config: dict[str, Any], custom_objects: dict[str, object] | None = None
    ) -> "Network":
        inputs, outputs, layers = functional.reconstruct_from_config(config, custom_objects)
        model = cls(inputs=inputs, outputs=outputs, name=config.get("name"))
        functional.connect_ancillary_layers(model, layers)
        return model


def start_stack(
    model: sequential.Sequential, first: Layer, inputs: Tensors, outputs: Tensors
) -> None:
    """Gives an empty `Sequential` a first layer that has already been called."""
    model._self_tracked_trackables.append(first)
    model._init_graph_network(inputs, outputs)
    model._graph_initialized = True
