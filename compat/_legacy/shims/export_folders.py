"""Estimator's private `gc` module, with which custom exporters choose old exports to delete."""

import collections
import os
from collections.abc import Callable, Sequence

import tensorflow as tf

__all__ = ["Path", "_get_paths", "_largest_export_versions", "_negation"]

Path = collections.namedtuple("Path", "path export_version")
Filter = Callable[[Sequence[Path]], list[Path]]


def _get_paths(base_dir: str | bytes, parser: Callable[[Path], Path | None]) -> list[Path]:
    """Returns, sorted, what `parser` makes of each entry of the folder."""
    folder = os.fsdecode(base_dir)
    entries = (os.path.join(folder, name.rstrip("/")) for name in tf.io.gfile.listdir(folder))
    return sorted(filter(None, (parser(Path(entry, None)) for entry in entries)))


def _largest_export_versions(n: int) -> Filter:
    def newest(paths: Sequence[Path]) -> list[Path]:
        versioned = [path for path in paths if path.export_version is not None]
        return sorted(sorted(versioned, key=lambda path: path.export_version)[::-1][:n])

    return newest


def _negation(f: Filter) -> Filter:
    return lambda paths: sorted({*paths} - {*f(paths)})
