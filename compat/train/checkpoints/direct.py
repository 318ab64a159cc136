"""Makes a program's own `Saver.save` atomic, with the names and bookkeeping that it always had."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

from compat._types import Saver
from compat.runtime.internals import savers
from compat.train.checkpoints import files, staging, state_file

Save = Callable[..., str | None]


def staged(save: Save) -> Save:
    """Wraps TensorFlow's `Saver.save`. It takes no lock: programs share directories by design."""
    signature = inspect.signature(save)

    @functools.wraps(save)
    def staged_save(saver: Saver, *args: Any, **kwargs: Any) -> str | None:
        call = signature.bind(saver, *args, **kwargs)
        call.apply_defaults()
        given = call.arguments
        path = files.as_path(given["save_path"])
        # A remote session writes on other machines, whose files we may be unable to move.
        if staging.is_staged(path) or getattr(given["sess"], "sess_str", None):
            return save(saver, *args, **kwargs)
        directory, name = os.path.split(path)
        listing, write_state = given["latest_filename"] or state_file.NAME, given["write_state"]
        staging.tidy(directory or os.curdir)
        with staging.Stage(directory or os.curdir) as stage:
            given.update(save_path=os.path.join(stage.folder, name), write_state=False)
            written = save(*call.args, **call.kwargs)
            stage.publish()
        if written is None:  # The saver has no variables.
            return None
        prefix = path.removesuffix(name) + os.path.basename(written)
        if write_state:
            savers.record_checkpoint(saver, directory, prefix, listing)
            files.sync(os.path.join(directory, listing))
            savers.delete_surplus(saver, given["meta_graph_suffix"])
        return prefix

    return staged_save
