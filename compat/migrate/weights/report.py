"""What `load_weights` did, and what it could not do."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class WeightReport:
    """Accounts for every weight of the model and every variable of the checkpoint.

    Attributes:
        checkpoint: The prefix that was read.
        loaded: The checkpoint's variables that each weight was made from.
        missing: Why each weight that has no value could not be given one.
        skipped: Weights that the mapping sends to None.
        unused: Variables that no weight took, other than training state.
        training_state: The global step, optimizers' variables and moving averages left behind.
        notes: Settings that the checkpoint does not record, and that the outputs depend on.
    """

    checkpoint: str
    loaded: dict[str, tuple[str, ...]] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    training_state: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        """Whether nothing is missing from the model and nothing in the checkpoint is unused."""
        return not self.missing and not self.unused

    def __str__(self) -> str:
        total = len(self.loaded) + len(self.missing) + len(self.skipped)
        sections = {
            "Matched": [f"{name} <- {', '.join(used)}" for name, used in self.loaded.items()],
            "Missing": [f"{name}: {reason}" for name, reason in self.missing.items()],
            "Skipped": self.skipped,
            "Unused in the checkpoint": self.unused,
            "Notes": self.notes,
        }
        lines = [f"{len(self.loaded)} of {total} weights match {self.checkpoint}"]
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"  {entry}" for entry in entries)]
        if self.training_state:
            lines.append(f"Variables of training state left behind: {len(self.training_state)}")
        return "\n".join(lines)
