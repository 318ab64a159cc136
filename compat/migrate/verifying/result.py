"""What `verify` concluded."""

from dataclasses import dataclass, field

from compat.migrate.findings import counted
from compat.migrate.verifying.comparison import Comparison, Tolerance

SAME, DIFFERENT, UNDECIDED = 0, 1, 2


@dataclass(frozen=True)
class Side:
    """One run: what it ran on, its loss by step, and the end of what it printed."""

    title: str = "not run"
    losses: list[tuple[int, float]] = field(default_factory=list)
    output: str = ""


@dataclass
class Result:
    """`status` is the exit status, and `reason` the sentence that goes with it."""

    command: str
    tolerance: Tolerance
    status: int = UNDECIDED
    reason: str = ""
    reference: Side = field(default_factory=Side)
    here: Side = field(default_factory=Side)
    comparison: Comparison = field(default_factory=Comparison)
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        return ("Same", "Different", "Could not compare")[self.status]

    def agreed(self) -> str:
        events, values = self.comparison.events, self.comparison.values
        counts = {
            "training step": events["step"],
            "hook call": events["hook"],
            "fetched value": values["step"] + values["run"] + values["hook"],
            "metric": values["metrics"],
            "prediction": events["prediction"],
            "final variable": values["variables"],
        }
        return ", ".join(counted(n, noun) for noun, n in counts.items() if n) or "nothing"

    def facts(self) -> list[tuple[str, str]]:
        rows = []
        difference = self.comparison.difference
        if shown := difference or self.comparison.fetched_race:
            rows += [("Reference had", shown.reference), ("Here", shown.here)]
        tolerance = f"rtol {self.tolerance.relative:g}, atol {self.tolerance.absolute:g}"
        return [
            *rows,
            ("Agreed before that" if difference else "Agreed", self.agreed()),
            ("Tolerance", tolerance),
            ("Reference", self.reference.title),
            ("This side", self.here.title),
        ]

    def as_text(self) -> str:
        rows = [f"  {label + ':':<20}{text}" for label, text in self.facts()]
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([f"{self.verdict}: {self.reason}", *rows, *notes])
