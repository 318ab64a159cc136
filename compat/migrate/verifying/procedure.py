"""Runs the two sides, and decides what their traces show."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import compat
from compat.migrate import launching
from compat.migrate.findings import UsageError
from compat.migrate.verifying import page, runs
from compat.migrate.verifying.comparison import Difference, Tolerance, compare
from compat.migrate.verifying.result import DIFFERENT, SAME, UNDECIDED, Result, Side
from compat.migrate.verifying.traces import Trace


def verify(
    program: Sequence[str],
    reference: str,
    *,
    api: int | None = None,
    tolerance: Tolerance = Tolerance(),  # noqa: B008 (it is frozen)
    copy: Sequence[str] | None = None,
    timeout: float | None = None,
    report: str | None = None,
) -> Result:
    """Runs `program`, a script or `-m` and a module, with its arguments, on both sides.

    Raises:
        UsageError: The program, the reference's Python or the report's folder is not there.
    """
    python = _checked(program, reference, report)
    result = Result(shlex.join(program), tolerance)
    with tempfile.TemporaryDirectory(prefix="tf-compat-", ignore_cleanup_errors=True) as root:
        bench = runs.Bench(Path(root), program, copy, timeout)
        if not bench.copied:
            result.notes.append(
                f"The working directory holds more than {runs.MAX_COPIED_BYTES >> 20} MiB or "
                f"{runs.MAX_COPIED_FILES:,} files, so the runs began in an empty one. Name what "
                "they need with --copy."
            )
        result.status, result.reason = _decide(bench, python, api, result)
    if report:
        try:
            Path(report).write_text(page.render(result), encoding="utf-8", errors="replace")
        except OSError as error:
            raise UsageError(
                f"Cannot write {report}: {error.strerror}.\n{result.as_text()}"
            ) from None
    return result


def _checked(program: Sequence[str], reference: str, report: str | None) -> str:
    if list(program) in ([], ["-m"]):
        raise UsageError("Name the program to run: a script, or -m MODULE.")
    if program[0] != "-m" and not os.path.isfile(program[0]):
        raise UsageError(f"There is no script {program[0]}.")
    python = shutil.which(reference) or shutil.which(os.path.join(reference, "bin", "python"))
    if python is None:
        raise UsageError(f"--reference must be a Python that can be run, but {reference} is not.")
    if report and (os.path.isdir(report) or not os.access(Path(report).parent, os.W_OK)):
        raise UsageError(f"--report must be a file in a writable folder, but is {report}.")
    if report and os.path.exists(report) and report.endswith((".py", ".ipynb")):
        raise UsageError(f"--report would overwrite {report}. Name an .html file.")
    return os.path.abspath(python)  # A link stays one: it is what selects an environment.


def _run(bench: runs.Bench, python: list[str], where: str) -> Trace:
    print(f"Running {where}...", file=sys.stderr, flush=True)
    return bench.run(python)


def _decide(bench: runs.Bench, python: str, api: int | None, result: Result) -> tuple[int, str]:
    theirs = _run(bench, [python], "on the reference")
    start = next(theirs.events("start"), None)
    if start is None:
        result.reference = Side(python, output=theirs.output)
        need = "It needs Python 3.7 or later, with TensorFlow 1.15 or 2."
        return UNDECIDED, _failed(f"{python} did not start TensorFlow. {need} It", theirs)
    title = f"TensorFlow {start['tensorflow']}, Python {start['python']}"
    result.reference = Side(title, theirs.losses(), theirs.output)
    outside = [path for path in theirs.names("saved") if not Path(path).is_relative_to(bench.root)]
    if outside:
        result.notes.append(
            f"The program saves checkpoints in {_some(outside)}, outside the scratch directory, "
            "so a run may resume from the one before. Give it a relative path."
        )
    if theirs.failure:
        return UNDECIDED, _failed("on the reference, the program", theirs)

    api = api or (1 if start["tensorflow"].startswith("1.") else 2)
    ours = _run(bench, launching.compat_run(api), f"here, with --api {api}")
    result.here = Side(f"tf-compat {compat.__version__}, --api {api}", ours.losses(), ours.output)
    result.comparison = found = compare(theirs, ours, result.tolerance)
    if ours.failure:
        status = UNDECIDED if ours.failure == runs.TIMED_OUT or outside else DIFFERENT
        return status, _failed("the program runs on the reference, but here it", ours)
    if found.unpaired:
        result.notes.append(f"Not compared, as one side lacks them: {_some(found.unpaired)}.")
    if found.race and found.difference:
        result.notes.append(f"Before that, {_race(found.race)} The program may have used it.")
    elif found.fetched_race:
        return UNDECIDED, (
            f"{_race(found.fetched_race)} Whatever has no such race agreed. Fetch it in a run of "
            "its own, or order the two with tf.control_dependencies."
        )
    elif found.race:
        result.notes.append(f"Though the program does not fetch it, {_race(found.race)}")
    if found.difference is None:
        if not found.events["step"] and any(theirs.events("would train")):
            return UNDECIDED, (
                "the program is set up to train, but no training step ran. If its model directory "
                "holds a finished run, give it a new one, or leave that out by naming only the "
                "inputs with --copy."
            )
        if not found.values:
            return UNDECIDED, (
                "the program computed nothing to compare: no session run, Estimator call or "
                "Keras fit on its main thread gave a value."
            )
        if not found.events["step"]:
            result.notes.append("The program does not train, so only its results were compared.")
        return SAME, "both runs did the same things, with the same numbers."

    # Only a second run tells for sure whether the program agrees with itself.
    again = _run(bench, [python], "on the reference again, to see whether it repeats itself")
    own = compare(theirs, again, result.tolerance).difference
    unseeded = theirs.names("unseeded")
    if own and (own.position <= found.difference.position or unseeded):
        return UNDECIDED, _unrepeatable(own, unseeded, bool(outside))
    if unshared := ours.names("unshared"):
        return UNDECIDED, (
            f"the initial weights of {_some(unshared)} could not be shared, since the reference "
            "has no random variable of that name and shape."
        )
    if found.difference.slight:
        result.notes.append("The gap is small enough to be rounding. A larger --rtol goes past it.")
    return DIFFERENT, f"the first difference is in {_where(found.difference)}."


def _where(difference: Difference) -> str:
    when = f"at step {difference.step}" if difference.step else "before any training step"
    return f"{difference.subject}, {when}"


def _race(race: Difference) -> str:
    return (
        f"{_where(race)}, differs, but it races with an update of {race.variable} in the same run: "
        "the original may use the old value or the new."
    )


def _unrepeatable(own: Difference, unseeded: list[str], resumes: bool) -> str:
    fact = f"two runs on the reference itself differ in {_where(own)}."
    if unseeded:
        return (
            f"unseeded randomness ({_some(unseeded)}) rules out a comparison: {fact} Call "
            "tf.set_random_seed in the graph, or set RunConfig's tf_random_seed, or pass seed=."
        )
    if resumes:
        return f"{fact} The second probably resumed from the first one's checkpoints."
    return (
        f"unseeded randomness, the clock or the order of threads rules out a comparison: {fact} "
        "Seed every generator that the program makes, and read its input in a fixed order."
    )


def _failed(subject: str, trace: Trace) -> str:
    return f"{subject} {trace.failure or 'ended'}:\n{launching.last_lines(trace.output)}"


def _some(names: Sequence[str] | set[str]) -> str:
    first = sorted(names)[:3]
    return ", ".join(first) + f" and {len(names) - 3} more" * (len(names) > 3)
