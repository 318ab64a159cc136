"""`port`: runs the stages in order, and writes files only once the model has proved right."""

from __future__ import annotations

import collections
import dataclasses
import functools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from compat._types import PathLike, SessionLike
from compat.migrate.findings import UsageError, counted
from compat.migrate.porting import apart, patterns, sharing, simplifying
from compat.migrate.porting.graph import Graph
from compat.migrate.porting.reading import converting, ends, pruning, sources
from compat.migrate.porting.report import PortReport
from compat.migrate.porting.verifying import comparison, samples
from compat.migrate.porting.verifying.old import OldGraph
from compat.migrate.porting.writing import modules, statements
from compat.runtime.internals.execution import eager_mode
from compat.train.checkpoints.staging import staged_folder

if TYPE_CHECKING:
    from compat.estimator import Estimator

Tensors: TypeAlias = str | tf.Tensor | Sequence[str | tf.Tensor] | None

_FILES = ("model.py", "model.weights.h5", "test_model.py", "samples.npz")


def port(
    source: PathLike | SessionLike | Estimator,
    out: PathLike,
    *,
    inputs: Tensors = None,
    outputs: Tensors = None,
    sample: samples.Given | None = None,
    serving_input_receiver_fn: Callable[[], object] | None = None,
    force: bool = False,
) -> PortReport:
    """Writes a trained TensorFlow 1 model as Keras 3 code, with its weights and a test.

    The code is run against the old graph first. If this raises, nothing was written.

    Args:
        source: A checkpoint or a model directory with its `.meta`, a SavedModel, a frozen graph,
            an open session, or an Estimator that has a checkpoint.
        out: The directory for `model.py`, `model.weights.h5`, `test_model.py` and `samples.npz`.
        inputs: The tensors that the model takes, or their names, or keys of the signature. By
            default, all those of a SavedModel's or an Estimator's signature, sorted by key.
        outputs: The same, for what it returns.
        sample: Inputs on which to compare: an `.npz` file, arrays by name, or arrays in order. By
            default they are made up.
        serving_input_receiver_fn: For an Estimator, as for its `export_saved_model`.
        force: Whether to replace those four files if they exist.

    Returns:
        What was ported, and how closely it agrees. Read its notes.

    Raises:
        PortError: An op cannot be written in Keras, or the new model differs from the old graph.
        ValueError: The source cannot be read, or an argument does not fit it.
    """
    directory = Path(os.fsdecode(out))
    _require_room(directory, force)
    with tempfile.TemporaryDirectory(prefix="tf-compat-") as scratch:
        stored = _read(source, serving_input_receiver_fn, scratch)
        taken, given = ends.settle(stored, _names(inputs), _names(outputs))
        part = pruning.cut(stored, taken, given)
    arrays = None if sample is None else samples.read(sample, taken, stored.inputs)
    keys = {name: key for key, name in (*stored.inputs.items(), *stored.outputs.items())}
    texts = [] if _names(outputs) else list(stored.texts)
    del stored  # A frozen graph holds a second copy of the weights.
    finish = functools.partial(_port, part, arrays, keys, texts, directory.absolute())
    report = apart.call(finish) if apart.is_needed() else finish()
    return dataclasses.replace(report, directory=directory, outputs=tuple(given))


def _port(
    part: pruning.Part,
    arrays: Mapping[str, np.ndarray] | None,
    keys: dict[str, str],
    texts: Sequence[str],
    directory: Path,
) -> PortReport:
    """`keys` are the signature's for its tensors, and `texts` those that were left out."""
    old_names = {tensor.name: name for name, tensor in part.inputs.items()}
    with eager_mode(), tf.device("/CPU:0"):
        graph = _recognised(
            part, {new: arrays[old] for new, old in old_names.items() if arrays and old in arrays}
        )
        graph.labels = keys | {new: keys[old] for new, old in old_names.items() if old in keys}
        limits = samples.limits(graph)
        program = statements.program_for(graph)
        _settle_inputs(graph, program)
        code = modules.formatted(modules.model_source(program, graph), directory / "model.py")
        old = OldGraph(part, graph)
        if arrays is None:
            trials = samples.generated(graph, old, limits)
        elif lacking := [n for each in graph.inputs if (n := old_names[each.name]) not in arrays]:
            raise UsageError(f"The sample has no array for {', '.join(lacking)}.")
        else:
            trials = samples.from_user(
                [arrays[old_names[n.name]] for n in graph.inputs], graph, old
            )
        model = comparison.build(code, graph)
        difference = comparison.compare(model, graph, old, trials)
        _write(directory, code, model, trials[0])
    _note_what_was_left(graph, part, texts)
    layers = dict.fromkeys(node.layer for node in graph.nodes() if node.op == "Layer")
    return PortReport(
        directory,
        tuple(old_names[each.name] for each in graph.inputs),
        tuple(each.name for each in part.outputs),
        dict(collections.Counter(layer.kind for layer in layers).most_common()),
        dict((+program.leftovers).most_common()),
        tuple(dict.fromkeys(each.batch_size for each in trials)),
        difference,
        tuple(graph.notes),
    )


def _names(tensors: Tensors) -> list[str]:
    listed = tensors if isinstance(tensors, list | tuple) else [] if tensors is None else [tensors]
    if wrong := [each for each in listed if not (isinstance(each, str) or tf.is_tensor(each))]:
        raise UsageError(f"Inputs and outputs are tensors or their names, not {wrong[0]!r}.")
    return [getattr(each, "name", str(each)) for each in listed]


def _require_room(directory: Path, force: bool) -> None:
    nearest = next(each for each in (directory, *directory.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"{nearest} is not a directory that can be written to. Give another.")
    present = [name for name in _FILES if os.path.lexists(directory / name)]
    if present and not force:
        raise UsageError(
            f"{directory} already has {', '.join(present)}. Give another directory, or --force."
        )


def _read(
    source: PathLike | SessionLike | Estimator,
    receiver_fn: Callable[[], object] | None,
    scratch: str,
) -> sources.Source:
    is_estimator = hasattr(source, "export_saved_model")
    if is_estimator != (receiver_fn is not None):
        raise UsageError(
            "An Estimator needs a serving_input_receiver_fn, to say which tensors it takes, and "
            "no other source does. See tf.estimator.export.build_raw_serving_input_receiver_fn."
        )
    if hasattr(source, "export_saved_model") and receiver_fn:
        source = source.export_saved_model(scratch, receiver_fn)
    if isinstance(source, str | bytes | os.PathLike):
        return sources.from_path(os.fsdecode(source))
    if hasattr(source, "run") and hasattr(source, "graph"):
        return sources.from_session(source)
    raise UsageError(f"The source must be a path, a session or an Estimator, not {source!r}.")


def _recognised(part: pruning.Part, arrays: Mapping[str, np.ndarray]) -> Graph:
    """Starts afresh whenever it turns out that two layers want one weight."""
    plain: frozenset[str] = frozenset()
    while True:
        graph = converting.convert(part)
        graph.plain = plain
        for node in graph.inputs:
            if node.shape is None and node.name in arrays:
                shape = arrays[node.name].shape
                node.shape = (None, *shape[1:]) if shape else ()
        simplifying.simplify(graph)
        patterns.recognise(graph)
        simplifying.tidy(graph)
        if not (contested := sharing.share(graph) - plain):
            sharing.freeze(graph)
            sharing.house(graph)
            return graph
        plain |= contested


def _settle_inputs(graph: Graph, program: statements.Program) -> None:
    """Leaves out the inputs that nothing needs. Raises `UsageError` if one is lacking."""
    needed = [node for node in graph.nodes() if node.op == "Input"]
    if lacking := [node.name for node in needed if node not in graph.inputs]:
        raise UsageError(f"The outputs depend on {', '.join(lacking)} too. Add to --inputs.")
    if not needed:
        raise UsageError("The outputs do not depend on the inputs. Name others.")
    for node in graph.inputs:
        if node not in needed:
            reason = (
                "Keras's `training` does its work"
                if node.name in graph.settings
                else "the outputs do not depend on it"
            )
            graph.note(f"{node.name} is no input of the new model: {reason}.")
        elif node.shape is None:
            raise UsageError(f"The graph does not say which shape {node.name} has. Give --sample.")
        elif node.dtype == "string":
            raise UsageError(f"{node.name} is text. Name the numbers that it becomes as --inputs.")
    program.inputs = [s for s, node in zip(program.inputs, graph.inputs) if node in needed]
    graph.inputs = [node for node in graph.inputs if node in needed]


def _note_what_was_left(graph: Graph, part: pruning.Part, texts: Sequence[str]) -> None:
    if part.checks:
        graph.note(f"Dropped {counted(part.checks, 'assertion')} about the inputs.")
    if part.updates:
        graph.note(
            f"Each run of the old graph also changed variables, in {', '.join(part.updates[:3])}. "
            "The new model keeps their stored values."
        )
    if texts:
        graph.note(f"Left out the outputs that are text: {', '.join(texts)}.")
    if any(node.dtype == "float64" and node.op == "Layer" for node in graph.nodes()):
        graph.note("The old layers computed in float64, and Keras's do in float32 by default.")


def _write(directory: Path, code: str, model: keras.Model, sample: samples.Sample) -> None:
    test = modules.test_source(comparison.TOLERANCE)
    arrays: dict[str, Any] = {f"input_{index}": value for index, value in enumerate(sample.inputs)}
    arrays |= {f"output_{index}": value for index, value in enumerate(sample.outputs)}
    directory.absolute().parent.mkdir(parents=True, exist_ok=True)
    with staged_folder(str(directory)) as staged:
        folder = Path(staged)
        folder.mkdir(exist_ok=True)
        (folder / "model.py").write_text(code, encoding="utf-8")
        test = modules.formatted(test, directory / "test_model.py")
        (folder / "test_model.py").write_text(test, encoding="utf-8")
        model.save_weights(folder / "model.weights.h5")
        np.savez_compressed(folder / "samples.npz", **arrays)
