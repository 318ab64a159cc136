"""Judges each use in a project by the tables, or else by trying its name under `compat run`."""

import dataclasses
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from compat._legacy.libraries import tables
from compat._legacy.libraries.tables import gone
from compat._legacy.tables import removed
from compat._legacy.tables.verdicts import verdict
from compat.migrate import apis, colab, guards, launching, project
from compat.migrate.checking import habits
from compat.migrate.findings import Finding, UsageError, counted, spelt
from compat.migrate.project import File
from compat.migrate.uses import Use

_Question = tuple[str, int, str, str]  # as `lookup` takes them

_LIBRARIES = {
    project.package(owner.partition(":")[0])
    for owner in (
        *(c.owner for c in tables.CHANGES),
        *(p.owner for p in removed.RESTORED),
        *tables.MODULES,
    )
} - {"builtins", "platform", "time"}  # What the last two offer depends on the system.
_JUDGED = frozenset({*project.LEGACY, *_LIBRARIES, *gone.IMPORTS})


@dataclasses.dataclass(frozen=True)
class Report:
    """The findings, and the api of each file that uses TensorFlow.

    `notes` say what could not be checked.
    """

    files: int
    findings: list[Finding]
    choices: Mapping[str, apis.Choice]
    notes: tuple[str, ...] = ()

    @property
    def api(self) -> int | None:
        """The one api that fits every file, if there is one."""
        chosen = {choice.api for choice in self.choices.values()}
        return chosen.pop() if len(chosen) == 1 else None

    def as_json(self) -> str:
        findings = [
            {**dataclasses.asdict(f), "cell": f.cell or None, "line": f.line or None}
            for f in self.findings
        ]
        by_file = {path: choice.api for path, choice in self.choices.items()}
        report = {"files": self.files, "api": self.api, "apis": by_file, "findings": findings}
        return json.dumps({**report, "notes": self.notes}, indent=2)

    def as_text(self) -> str:
        total = counted(len(self.findings), "finding") if self.findings else "No findings"
        summary = f"{total} in {counted(self.files, 'file')}."
        return "\n".join([*map(str, self.findings), summary, *self.notes, *self._advice()])

    def _advice(self) -> list[str]:
        if not self.choices:
            unread = any(finding.kind == "unreadable" for finding in self.findings)
            return [] if unread else ["Nothing here uses TensorFlow."]
        if self.api:
            ranked = sorted(self.choices.items(), key=lambda item: not item[1].firm)
            path, choice = next(item for item in ranked if "other files" not in item[1].reason)
            return [f"Run with `python -m compat run --api {self.api}` ({path}: {choice.reason})."]
        rows = sorted(self.choices.items(), key=lambda item: item[1].api)
        return [
            "The files need different apis, and one process has only one:",
            *(f"  --api {choice.api}  {path}: {choice.reason}" for path, choice in rows),
        ]


def check(paths: Iterable[str], *, api: int | None = None) -> Report:
    """Raises `UsageError` if there is nothing to read, or TensorFlow does not load."""
    files = project.load(paths, api)
    assigned = tuple({f"{_old_name(name)}." for file in files for name in file.usage.assigned})
    used = {project.package(_old_name(use.name)) for file in files for use in file.usage.uses}
    own = (project.module_names(files) - {*project.LEGACY, "numpy"}) & _JUDGED
    absent = set(filter(_is_absent, (used & _LIBRARIES) - own))
    packages = _JUDGED - own - absent
    questions: dict[int, set[_Question]] = defaultdict(set)
    for file in files:
        questions[_api(file, files)].update(map(_question, _judged(file, packages)))
        questions[_api(file, files)].update(asked for _, asked in _calls(file, packages))
    with ThreadPoolExecutor() as pool:
        advice = dict(zip(questions, pool.map(_advice_on, questions.items())))
    findings = {finding for file in files for finding in _about_source(file)}
    for file in files:
        findings.update(_about_uses(file, packages, advice[_api(file, files)], assigned))
    choices = {str(file.source.path): file.choice for file in files if file.choice}
    return Report(len(files), sorted(findings), choices, _notes(used, absent))


def _is_absent(package: str) -> bool:
    if package in tables.MODULES or package in sys.stdlib_module_names:
        return False
    return importlib.util.find_spec(package) is None


def _notes(used: set[str], absent: set[str]) -> tuple[str, ...]:
    notes = []
    if absent:
        notes.append(f"Not installed, and so not checked: {', '.join(sorted(absent))}.")
    if "numpy" in used and habits.numpy_is_at_least("2.4"):
        notes.append(
            "This NumPy refuses an array of one element as a number, which mostly shows only when "
            f"the program runs. For one that allows it: {gone.INSTALL_EXTRA}"
        )
    return tuple(notes)


def _api(file: File, files: list[File]) -> int:
    """For a file without TensorFlow, any api that is in use anyway."""
    choice = file.choice or next((other.choice for other in files if other.choice), None)
    return choice.api if choice else 1


def _old_name(name: str) -> str:
    return f"tensorflow{name.removeprefix('compat.v1')}" if apis.is_ours(name) else name


def _question(use: Use) -> _Question:
    return _old_name(use.name), max(use.imported - apis.is_ours(use.name), 0), "", ""


def _judged(file: File, packages: frozenset[str]) -> list[Use]:
    return [use for use in file.usage.uses if project.package(_old_name(use.name)) in packages]


def _calls(file: File, packages: frozenset[str]) -> Iterator[tuple[Use, _Question]]:
    """A question for each method that is called, and for each keyword that is passed."""
    for use, method, keywords in file.usage.evident_calls:
        if project.package(name := _old_name(use.name)) in packages:
            called = use._replace(name=f"{use.name}().{method}") if method else use
            for keyword in ("", *keywords) if method else keywords:
                yield called, (name, 0, method, keyword)


def _about_source(file: File) -> list[Finding]:
    source = file.source
    message = "Only IPython runs this line. Remove it, or make it a comment."
    scripts = [] if source.is_notebook else source.pieces
    magics = [Finding(str(source.path), 0, n, "source", message) for p in scripts for n in p.magics]
    stops = [line for line in colab.lines_in(source) if source.is_notebook and not line.is_guarded]
    magics += [Finding(str(source.path), s.cell, s.number, "source", colab.ADVICE) for s in stops]
    return [*source.problems, *magics, *filter(None, [project.hidden_compat(file)])]


def _about_uses(
    file: File, packages: frozenset[str], advice: Mapping[_Question, str], assigned: tuple[str, ...]
) -> list[Finding]:
    failing = [
        (use, advice[_question(use)])
        for use in _judged(file, packages)
        if _question(use) in advice and not f"{_old_name(use.name)}.".startswith(assigned)
    ]
    lacking = {use.name for use, _ in failing}
    failing += [
        (use, advice[asked])
        for use, asked in _calls(file, packages)
        if asked in advice and not f"{asked[0]}.{asked[2]}.".startswith(assigned)
    ]
    failing += habits.found_in(file)
    fatal = guards.without_a_way_round(use.branch for use, _ in failing if use.branch)
    return [
        file.finding(use, message)
        for use, message in failing
        if not (use.optional and use.origin in lacking)
        and (use.imported or project.package(use.name) not in gone.IMPORTS)  # Once is enough.
        and (not use.branch or use.branch in fatal)
    ]


def _advice_on(asked: tuple[int, set[_Question]]) -> dict[_Question, str]:
    """Returns the way out for each name that fails under an api."""
    api, questions = asked
    advice = {}
    for question in questions:
        found = verdict(question[0], api)
        if found.status == "refused" and not any(question[2:]):
            advice[question] = _in_other_api(question[0], api) or found.advice
    # The tables leave most names to TensorFlow, so the rest are tried where they would run.
    rest = sorted(questions - advice.keys())
    for question, failure in zip(rest, _tried(rest, api) if rest else []):
        if failure and any(question[2:]):
            advice[question] = _about_call(question, failure["similar"], api)
        elif failure:
            advice[question] = _in_other_api(question[0], api) or _explained(question, failure)
    return advice


def _about_call(question: _Question, similar: list[str], api: int) -> str:
    name, _, _, keyword = question
    lack = f"It takes no argument {keyword}." if keyword else "There is no such method."
    if similar:
        return f"{lack} The nearest name is {similar[0]}."
    if api == 2 and keyword and project.package(name) == "tensorflow":
        return f"{lack} The old arguments are those of its namesake in tf.compat.v1."
    return f"{lack} tf-compat does not bring it back, so it needs replacing."


def _in_other_api(name: str, api: int) -> str:
    other = 3 - api
    if apis.only_in(name) != other or name.startswith("tensorflow.contrib"):
        return ""
    inner = name.removeprefix("tensorflow.")
    return f"Only --api {other} has it. Under --api {api}, use tf.compat.v{other}.{inner}."


def _explained(question: _Question, failure: Mapping[str, Any]) -> str:
    parts, index = question[0].split("."), failure["parts"]
    error, parent = failure["error"], spelt(".".join(parts[:index]))
    if error.startswith("tf-compat does not provide"):
        return error.partition(". ")[2]
    if not index:
        return gone.IMPORTS.get(parts[0]) or f"It cannot be imported: {error}"
    lack = f"{parent} has no {'module ' * (index < question[1])}{parts[index]}."
    if failure["similar"]:
        return f"{lack} The nearest name is {parent}.{failure['similar'][0]}."
    if parts[0] == "numpy":
        return error.splitlines()[0] if "removed" in error else f"{lack} NumPy has removed it."
    if parts[0] in _LIBRARIES:
        return f"{lack} The installed version lacks it, and tf-compat does not bring it back."
    if parts[:2] == ["tensorflow", "python"]:
        return f"{lack} It was private to TensorFlow: use the public name under tf instead."
    return f"{lack} Neither TensorFlow nor tf-compat provides it, so it needs replacing."


def _tried(questions: list[_Question], api: int) -> list[dict[str, Any] | None]:
    with tempfile.TemporaryDirectory(prefix="tf-compat-") as folder:
        # A copy, since a file of an installed package does not count as legacy code.
        script = shutil.copy(Path(__file__).with_name("lookup.py"), folder)
        asked, answered = Path(folder, "questions.json"), Path(folder, "answers.json")
        asked.write_text(json.dumps(questions))
        done = subprocess.run(
            [*launching.compat_run(api), str(script), str(asked), str(answered)],
            cwd=folder,
            env={**os.environ, "MPLBACKEND": "Agg", "TF_CPP_MIN_LOG_LEVEL": "3"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if not answered.exists():
            output = launching.last_lines(done.stderr.decode(errors="replace"))
            raise UsageError(f"TensorFlow could not be asked which names it has:\n{output}")
        answers = json.loads(answered.read_bytes())
    for (name, *_), failure in zip(questions, answers):
        if failure and failure.get("parts") == 0 and project.package(name) == "tensorflow":
            raise UsageError(f"TensorFlow does not load: {failure['error']}")
    return answers
