"""Prints the versions, the problems with their remedies, and the outcome of the trials."""

from __future__ import annotations

import importlib
import platform
import subprocess
import sys
from importlib import metadata

from packaging.requirements import Requirement

import compat
from compat._environment import packages
from compat._environment.packages import Problem

_LIBRARIES = ("tf-keras", "keras", "numpy", "protobuf", "tensorboard", "tf-slim")


def examine(*, install: bool, legacy: bool) -> int:
    """Prints the report, and returns 0 if all is well.

    Args:
        install: Whether to run the remedies first, other than any that would replace TensorFlow.
        legacy: Whether to do that, and then install the `legacy` extra.
    """
    if (install or legacy) and not _install(_problems()):
        return 1
    if legacy and not _install([_legacy_libraries()]):
        return 1
    _print_versions()
    problems = _problems()
    for problem in problems:
        print(f"\nProblem: {problem}")
    if any(problem.fatal for problem in problems):
        return 1
    # In a process of its own, since a broken installation may well crash as it loads.
    sys.stdout.flush()
    trials = [sys.executable, "-W", "ignore:tf-compat", "-m", "compat._doctor.trials"]
    if status := subprocess.run(trials).returncode:
        print(f"\nProblem: The trials ended with exit status {status}. The cause is above.")
    elif not problems:
        print("\nNo problem found.")
    return int(bool(status or problems))


def _legacy_libraries() -> Problem:
    """Names the installed TensorFlow too, so that pip picks versions that it accepts."""
    wanted = [
        f"{needed.name}{needed.specifier}"
        for needed in map(Requirement, metadata.requires("tf-compat") or ())
        if needed.marker and needed.marker.evaluate({"extra": "legacy"})
    ]
    kept = [f"{name}=={version}" for name, version in packages.tensorflows().items()]
    return Problem("Old programs need the libraries of their day.", (*wanted, *kept))


def _install(problems: list[Problem]) -> bool:
    for problem in problems:
        if problem.remedy and not problem.replaces_tensorflow:
            command = packages.pip_install(problem.remedy)
            print(problem.text, "Running:", packages.as_typed(command), flush=True)
            if subprocess.run(command).returncode:
                print("That failed. Install the same with this environment's package manager.")
                return False
    importlib.invalidate_caches()
    return True


def _print_versions() -> None:
    versions = {
        "tf-compat": compat.__version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **(packages.tensorflows() or {"tensorflow": ""}),
        **{name: packages.version_of(name) for name in _LIBRARIES},
    }
    for name, version in versions.items():
        print(f"{name:<16}{version or 'not installed'}")


def _problems() -> list[Problem]:
    """Those that every start looks for, and those that are not worth its time."""
    found = packages.problems()
    if not packages.PYTHON.admits(python := platform.python_version()):
        found.append(Problem(f"Python {python} is outside the supported ones, {packages.PYTHON}."))
    builds = packages.tensorflows()
    if len(builds) > 1:
        both = " and ".join(builds)
        found.append(Problem(f"{both} overwrite each other. Uninstall them, and install one."))
    for name, version in builds.items():
        for needed in map(Requirement, metadata.requires(name) or ()):
            have = packages.version_of(needed.name)
            applies = needed.marker is None or needed.marker.evaluate({"extra": ""})
            if have and applies and not needed.specifier.contains(have, prereleases=True):
                wanted = f"{needed.name}{needed.specifier}"
                found.append(Problem(f"{name} {version} needs {wanted}, not {have}.", (wanted,)))
    return found
