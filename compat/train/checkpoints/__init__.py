"""The one place that locates, reads, restores and stages checkpoints, in TensorFlow's format."""

from compat.train.checkpoints.files import literal_path
from compat.train.checkpoints.graphs import GraphWriter
from compat.train.checkpoints.locating import latest_checkpoint, latest_step
from compat.train.checkpoints.locks import DirectoryInUseError
from compat.train.checkpoints.restoring import restore
from compat.train.checkpoints.store import CheckpointStore

__all__ = ["CheckpointStore", "DirectoryInUseError", "latest_checkpoint", "latest_step"]
__all__ += ["GraphWriter", "literal_path", "restore"]
