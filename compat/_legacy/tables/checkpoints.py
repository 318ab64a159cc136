"""TensorFlow's checkpoint functions, made to save atomically and to read a moved folder."""

from compat._legacy.tables.schema import Patch

_WRAPS = {
    "checkpoint.checkpoint_management": {
        "get_checkpoint_state": "wherever_it_is",
        "_prefix_to_checkpoint_path": "giving_literal_path",
        "_delete_file_if_exists": "taking_literal_path",
    },
    "training.checkpoint_utils": {"_get_checkpoint_filename": "giving_literal_path"},
    "training.py_checkpoint_reader": {
        "NewCheckpointReader": "taking_literal_path",
        "error_translator": "telling_damage",
    },
    "training.saver:Saver": {"restore": "restoring_literal_path"},
}

PATCHES = [
    Patch(
        f"tensorflow.python.{owner}",
        wrap={name: f"compat._legacy.shims.checkpoints:{fix}" for name, fix in fixes.items()},
    )
    for owner, fixes in _WRAPS.items()
] + [
    Patch(
        "tensorflow.python.training.saver:Saver",
        wrap={"save": "compat.train.checkpoints.direct:staged"},
    )
]
