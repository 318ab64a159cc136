"""What a port has to say, when it succeeds and when it does not."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from compat.migrate.findings import counted


class PortError(Exception):
    """The graph holds something that cannot be ported, or the new model differs from it."""


@dataclass(frozen=True)
class PortReport:
    """A port whose outputs agree with the old graph's. Printing it gives a summary.

    Attributes:
        directory: Where the files are.
        inputs: The old tensors that the model takes, in order.
        outputs: The old tensors that it returns, in order.
        layers: How many layers of each class the model has.
        operations: How often each old op was left over, and so became plain `keras.ops`.
        batch_sizes: The batch sizes at which old and new were compared.
        difference: The largest difference, as a share of the output's largest magnitude.
        notes: What to know before training or serving the model.
    """

    directory: Path
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    layers: dict[str, int]
    operations: dict[str, int]
    batch_sizes: tuple[int, ...]
    difference: float
    notes: tuple[str, ...]

    def __str__(self) -> str:
        sizes = " and ".join(map(str, self.batch_sizes))
        lines = [
            f"Ported {', '.join(self.inputs)} -> {', '.join(self.outputs)}",
            f"Found {counted(sum(self.layers.values()), 'layer')}: {_listed(self.layers)}",
            f"Left as keras.ops: {_listed(self.operations)}",
            f"Largest difference from the old graph: {self.difference:.1e} of the output's "
            f"range, on batches of {sizes}",
            *(f"Note: {note}" for note in self.notes),
            f"Wrote model.py, model.weights.h5, test_model.py and samples.npz in {self.directory}",
        ]
        return "\n".join(lines)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items()) or "none"
