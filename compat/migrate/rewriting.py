"""`compat rewrite`: changes a project's imports so that it runs on plain `python`."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from compat.migrate import edits, notebooks, project, sources
from compat.migrate.findings import Finding, counted
from compat.migrate.parsing import Unreadable, parse, split_lines
from compat.migrate.project import File


@dataclass
class Outcome:
    """The diff of each file that changes, and what is left for the user to do."""

    files: int
    written: bool
    diffs: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    guessed: dict[str, int] = field(default_factory=dict)

    def summary(self) -> str:
        lines = [str(finding) for finding in sorted(set(self.findings))]
        for api in sorted(set(self.guessed.values())):
            paths = [path for path, guess in self.guessed.items() if guess == api]
            more = f" and {len(paths) - 3} more" * (len(paths) > 3)
            lines.append(
                f"Took {', '.join(paths[:3])}{more} for TensorFlow {api} code, though the names "
                f"fit either. If that is wrong, pass --api {3 - api}."
            )
        share = f"{len(self.diffs)} of {counted(self.files, 'file')}"
        if not self.diffs:
            lines.append(f"Nothing to change in {counted(self.files, 'file')}.")
        else:
            lines.append(f"Changed {share}." if self.written else f"--write would change {share}.")
        return "\n".join(lines)


def rewrite(
    paths: Iterable[str], *, api: int | None = None, write: bool = False, install: bool = False
) -> Outcome:
    """Changes files only with `write`. One that cannot be changed is a finding."""
    files = project.load(paths, api)
    outcome = Outcome(len(files), write)
    settled = {file.choice.api for file in files if file.choice and file.choice.firm}
    for file in files:
        path = str(file.source.path)
        outcome.findings += file.source.problems
        if collision := project.hidden_compat(file):
            outcome.findings.append(collision)
            continue
        try:
            diff = _rewrite_file(file, outcome, install)
        except (OSError, RecursionError, Unreadable) as error:
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            outcome.findings.append(Finding(path, 0, 0, "source", f"Left unchanged: {cause}."))
            continue
        if diff:
            outcome.diffs[path] = diff
            if file.choice and not file.choice.firm and settled != {file.choice.api}:
                outcome.guessed[path] = file.choice.api
    return outcome


def _rewrite_file(file: File, outcome: Outcome, install: bool) -> str:
    source = file.source
    changes, left = edits.for_removed_names(file)
    outcome.findings += left
    changes += edits.for_imports(file, install=install) + edits.for_colab(file)
    if not changes:
        return ""
    cells = {change.cell for change in changes}
    old = {piece.cell: piece for piece in source.pieces if piece.cell in cells}
    new = {cell: edits.applied(piece, changes) for cell, piece in old.items()}
    for cell, text in new.items():
        parse(text, cell)  # What is written must still be Python.
    if outcome.written:
        text = notebooks.with_cells(source.text, new) if source.is_notebook else new[0]
        sources.replace(source, text)
    names = {cell: f"{source.path}:cell {cell}" if cell else str(source.path) for cell in new}
    return "".join(line for n in new for line in _diff(names[n], old[n].text, new[n]))


def _diff(name: str, old: str, new: str) -> Iterator[str]:
    for line in difflib.unified_diff(split_lines(old), split_lines(new), name, name):
        if line.endswith(("\n", "\r")):
            yield line if line.endswith("\n") else f"{line[:-1]}\n"
        else:
            yield f"{line}\n\\ No newline at end of file\n"
