"""The ops that bring a model up, with a default for each."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._types import Feeds, Fetches, Saver
from compat.runtime.internals import savers, training
from compat.runtime.logs import logger

v1 = tf.compat.v1
_KEYS = v1.GraphKeys


class _Default(enum.Enum):
    INHERITED = "inherited"


class Scaffold:
    """Gathers what a session needs to initialise, check, summarise and save a model.

    `finalize` fills in what was not given, from the graph's collections or by building it.

    Args:
        init_op: Initialises the variables when there is no checkpoint.
        init_feed_dict: Feeds for `init_op`.
        init_fn: Called as `init_fn(scaffold, session)` after `init_op`.
        ready_op: Gives the names of what is not initialised yet.
        ready_for_local_init_op: The same, for what `local_init_op` depends on.
        local_init_op: Initialises local variables and tables, in every session.
        summary_op: What the default summary hook writes.
        saver: A `tf.train.Saver` or a `tf.train.Checkpoint`.
        copy_from_scaffold: Supplies whatever is not given here.
        local_init_feed_dict: Feeds for `local_init_op`.
        global_step: For native steps: a variable that they advance, such as
            `optimizer.iterations`. Without it, each run of a step counts as one.
        max_to_keep: How many checkpoints to keep, unless `saver` is a `Saver`. None keeps all.
            Unless given, it is that of `copy_from_scaffold`, or else 5.

    Raises:
        TypeError: `copy_from_scaffold` is no `Scaffold`.
    """

    def __init__(
        self,
        init_op: tf.Operation | None = None,
        init_feed_dict: Feeds | None = None,
        init_fn: Callable[[Scaffold, Any], Any] | None = None,
        ready_op: tf.Tensor | None = None,
        ready_for_local_init_op: tf.Tensor | None = None,
        local_init_op: tf.Operation | None = None,
        summary_op: Fetches | None = None,
        saver: Saver | None = None,
        copy_from_scaffold: Scaffold | None = None,
        local_init_feed_dict: Feeds | None = None,
        *,
        global_step: tf.Variable | None = None,
        max_to_keep: int | _Default | None = _Default.INHERITED,
    ) -> None:
        if copy_from_scaffold is not None and not hasattr(copy_from_scaffold, "_user_init_fn"):
            raise TypeError(f"copy_from_scaffold must be a Scaffold, not {copy_from_scaffold!r}.")

        def choose(given: Any, name: str) -> Any:
            return getattr(copy_from_scaffold, name, None) if given is None else given

        self._init_op = choose(init_op, "init_op")
        self._init_feed_dict = choose(init_feed_dict, "init_feed_dict")
        self._user_init_fn = choose(init_fn, "_user_init_fn")
        self._ready_op = choose(ready_op, "ready_op")
        self._ready_for_local_init_op = choose(ready_for_local_init_op, "ready_for_local_init_op")
        self._local_init_op = choose(local_init_op, "local_init_op")
        self._summary_op = choose(summary_op, "summary_op")
        self._saver = choose(saver, "saver")
        self._local_init_feed_dict = choose(local_init_feed_dict, "local_init_feed_dict")
        self.global_step = choose(global_step, "global_step")
        if max_to_keep is _Default.INHERITED:
            max_to_keep = getattr(copy_from_scaffold, "max_to_keep", 5)
        self.max_to_keep: int | None = max_to_keep
        self._init_fn = self._user_init_fn and (lambda session: self._user_init_fn(self, session))

    init_op = property(lambda self: self._init_op)
    init_feed_dict = property(lambda self: self._init_feed_dict)
    init_fn = property(lambda self: self._init_fn, doc="Takes the session alone.")
    ready_op = property(lambda self: self._ready_op)
    ready_for_local_init_op = property(lambda self: self._ready_for_local_init_op)
    local_init_op = property(lambda self: self._local_init_op)
    local_init_feed_dict = property(lambda self: self._local_init_feed_dict)
    summary_op = property(lambda self: self._summary_op)
    saver = property(lambda self: self._saver)

    def finalize(self) -> Scaffold:
        """Builds what is missing, and then makes the default graph read-only.

        Returns:
            This scaffold.

        Raises:
            ValueError: It has a `global_step`, which only native steps take.
        """
        if self.global_step is not None:
            raise ValueError(
                "Scaffold(global_step=...) is for native steps. A graph's global step is the one "
                "that tf.train.get_or_create_global_step() returns."
            )
        readiness = _Readiness()
        for name, key, build in [
            ("init_op", _KEYS.INIT_OP, _default_init_op),
            ("ready_op", _KEYS.READY_OP, readiness.of_everything),
            ("ready_for_local_init_op", _KEYS.READY_FOR_LOCAL_INIT_OP, readiness.of_globals),
            ("local_init_op", _KEYS.LOCAL_INIT_OP, self.default_local_init_op),
            ("summary_op", _KEYS.SUMMARY_OP, v1.summary.merge_all),
            ("saver", _KEYS.SAVERS, self._default_saver),
        ]:
            if getattr(self, f"_{name}") is None:
                setattr(self, f"_{name}", self.get_or_default(name, key, build))
        if isinstance(self._saver, (tf.train.Checkpoint, v1.train.Checkpoint)):
            self._saver = savers.ObjectSaver(self._saver, self.max_to_keep)
        self._saver.build()
        v1.get_default_graph().finalize()
        logger.info("Graph was finalized.")
        return self

    def _default_saver(self) -> Saver:
        return v1.train.Saver(sharded=True, allow_empty=True, max_to_keep=self.max_to_keep)

    @staticmethod
    def get_or_default(
        arg_name: str, collection_key: str, default_constructor: Callable[[], Any]
    ) -> Any:
        """The one member of the collection `collection_key`, or else `default_constructor()`.

        What is built joins the collection. Several members raise a `RuntimeError` that asks for the
        argument `arg_name`.
        """
        members = v1.get_collection(collection_key)
        if len(members) > 1:
            raise RuntimeError(
                f"More than one item in the collection {collection_key!r}. Say which to use with "
                f"Scaffold({arg_name}=...)."
            )
        if members:
            return members[0]
        built = default_constructor()
        if built is not None:
            v1.add_to_collection(collection_key, built)
        return built

    @staticmethod
    def default_local_init_op() -> tf.Operation:
        """Initialises local variables, lookup tables and local resources."""
        resources = training.initialize_resources(training.local_resources())
        return tf.group(v1.local_variables_initializer(), v1.tables_initializer(), resources)


def _default_init_op() -> tf.Operation:
    resources = training.initialize_resources(training.shared_resources())
    loaded = v1.get_collection("saved_model_initializers")
    return tf.group(v1.global_variables_initializer(), resources, loaded)


class _Readiness:
    """Builds the two ready ops, which are one and the same when nothing is local."""

    def __init__(self) -> None:
        self._globals: Any = None

    def of_globals(self) -> tf.Tensor:
        if self._globals is None:
            self._globals = _uninitialized(v1.global_variables(), training.shared_resources())
        return self._globals

    def of_everything(self) -> tf.Tensor:
        variables, resources = v1.local_variables(), training.local_resources()
        if not (variables or resources):
            return self.of_globals()
        return tf.concat([self.of_globals(), _uninitialized(variables, resources)], 0)


def _uninitialized(variables: list[Any], resources: list[Any]) -> tf.Tensor:
    """The names of those that are not initialised, in far fewer ops than TensorFlow's report."""
    names = [v.name.rpartition(":")[0] for v in variables] + [r.handle.name for r in resources]
    with tf.name_scope("report_uninitialized"):
        if not names:
            return tf.constant([], tf.string)
        ready = [v1.is_variable_initialized(v) for v in variables]
        ready += [resource.is_initialized for resource in resources]
        with tf.device("/device:CPU:0"):
            missing = tf.raw_ops.Where(condition=tf.logical_not(tf.raw_ops.Pack(values=ready)))
            return tf.raw_ops.GatherNd(params=tf.constant(names), indices=missing)
