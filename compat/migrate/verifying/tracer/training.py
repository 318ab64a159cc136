"""Records an Estimator's steps on this side, where a hook would keep it out of its usual loop."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .calls import around
from .sessions import Sessions


def watch(sessions: Sessions, modes: list[str]) -> bool:
    """Returns whether Estimators train in tf-compat's loop, and so are recorded from here."""
    finder = sys.modules.get("compat._legacy.finder")
    if finder is None:
        return False
    name = "compat.train.loop.hook_loop"
    finder.after_import(name, lambda: _watch_loop(sys.modules[name].HookLoop, sessions, modes))
    return True


def _watch_loop(loop_class: type, sessions: Sessions, modes: list[str]) -> None:
    @around(loop_class, "run_while_asleep")
    def run_while_asleep(plain: Callable[..., Any], loop: Any, fetches: Any, *args: Any) -> Any:
        if modes[-1:] != ["train"]:
            return plain(loop, fetches, *args)
        record = functools.partial(_record, sessions, loop.stepper.session, fetches)
        loop.stepper.witness = record
        burst = plain(loop, fetches, *args)
        record(burst.values)  # After the hooks, as the reference's recorder does.
        return burst


def _record(sessions: Sessions, session: Any, fetches: list[Any], values: list[Any]) -> None:
    """An Estimator runs the train op and then the loss."""
    run = sessions.plan(session.graph, fetches)
    races = sessions.races(run, (), fetches[-1])
    sessions.record(session, run, [], values[-1], races, loss_is_added=False)
