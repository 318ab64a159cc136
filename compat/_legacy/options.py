"""What `compat run` and `compat.install` are asked to do."""

from dataclasses import KW_ONLY, dataclass

# The environment variable that carries the options to child processes.
INHERITED = "TF_COMPAT_RUN"


@dataclass(frozen=True)
class Options:
    """Its `repr` rebuilds it in the children that `multiprocessing` spawns."""

    api: int
    _: KW_ONLY
    xla: bool = False
    mixed_precision: bool = False
    removed_names: bool = False
    quiet: bool = False
    inherit: bool = False

    def __post_init__(self) -> None:
        if self.api not in (1, 2):
            raise ValueError(
                "api must be 1 (TensorFlow 1.15) or 2 (TensorFlow 2.0 to 2.15), "
                f"but is {self.api!r}."
            )
