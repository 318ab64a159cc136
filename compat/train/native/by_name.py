"""Resumes live variables from a checkpoint that a graph wrote, such as an Estimator's."""

from __future__ import annotations

from compat.runtime.logs import logger
from compat.train.checkpoints.reader import Reader
from compat.train.native.variables import Live, name_of

# A layer's weights that are not trained. Other such variables are those of training itself.
_STATISTICS = ("moving_mean", "moving_variance")


def restore_by_name(variables: list[Live], reader: Reader) -> None:
    """Each takes the longest end of its path that is a key. Changes all weights or none."""
    keys = [_key_for(variable, reader) for variable in variables]
    missing = [v for v, key in zip(variables, keys) if key is None or keys.count(key) > 1]
    if weights := [v for v in missing if v.trainable or name_of(v).endswith(_STATISTICS)]:
        raise ValueError(
            f"Training would resume from {reader.prefix}, which a graph wrote, but that has no "
            f"variable with the name and shape of {', '.join(map(name_of, weights[:5]))}. Nothing "
            "has been changed. Give CheckpointSaverHook another directory, and load the old "
            "weights with compat.migrate.load_weights."
        )
    for variable, key in zip(variables, keys):
        if key is not None and keys.count(key) == 1:
            variable.assign(reader[key])
    if missing:
        logger.warning(
            "Resuming from %s, which has no values for %s. These stay as they are.",
            reader.prefix,
            ", ".join(map(name_of, missing[:8])) + (" and more" if missing[8:] else ""),
        )


def _key_for(variable: Live, reader: Reader) -> str | None:
    parts = name_of(variable).split("/")
    ends = ("/".join(parts[start:]) for start in range(max(len(parts) - 1, 1)))
    return next((key for key in ends if reader.shapes.get(key) == list(variable.shape)), None)
