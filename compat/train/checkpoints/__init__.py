"""Checkpoints in TensorFlow's format, written atomically and verified when they are read."""

from compat.train.checkpoints.files import literal_path
from compat.train.checkpoints.graphs import GraphWriter, restore
from compat.train.checkpoints.locks import DirectoryInUseError
from compat.train.checkpoints.reading import latest_checkpoint, latest_step
from compat.train.checkpoints.store import CheckpointStore

__all__ = ["CheckpointStore", "DirectoryInUseError", "latest_checkpoint", "latest_step"]
__all__ += ["GraphWriter", "literal_path", "restore"]
