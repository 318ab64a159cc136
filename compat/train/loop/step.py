"""One run's request: the caller's, merged with those of the hooks."""

from __future__ import annotations

from typing import TypeAlias

import tensorflow as tf

from compat._types import Feeds
from compat.train.loop.protocol import SessionRunArgs, SessionRunContext, SessionRunHook

RunOptions: TypeAlias = tf.compat.v1.RunOptions
RunMetadata: TypeAlias = tf.compat.v1.RunMetadata


class Step:
    """One run's fetches, feeds and options. The caller's fetches come first."""

    __slots__ = ("context", "feed_dict", "fetches", "options", "requests", "run_metadata", "slots")

    def __init__(
        self, context: SessionRunContext, options: RunOptions, run_metadata: RunMetadata
    ) -> None:
        self.context = context
        self.fetches = [context.original_args.fetches]
        self.feed_dict = context.original_args.feed_dict
        self.options = options
        self.run_metadata = run_metadata
        self.requests: list[tuple[SessionRunHook, SessionRunArgs]] = []
        self.slots: dict[int, int] = {}

    def add(self, index: int, hook: SessionRunHook, request: SessionRunArgs) -> None:
        try:
            fetches, feed_dict, options = request.fetches, request.feed_dict, request.options
        except AttributeError:
            raise AttributeError(
                f"{type(hook).__name__}.before_run returned a {type(request).__name__}. Return "
                "SessionRunArgs(fetches) or None."
            ) from None
        if fetches is not None:
            self.slots[index] = len(self.fetches)
            self.fetches.append(fetches)
        if feed_dict:
            self._add_feeds(hook, feed_dict)
        if options:
            merged = self.options
            merged.trace_level = max(merged.trace_level, options.trace_level)
            merged.timeout_in_ms = max(merged.timeout_in_ms, options.timeout_in_ms)
            merged.inter_op_thread_pool = max(
                merged.inter_op_thread_pool, options.inter_op_thread_pool
            )
            merged.output_partition_graphs |= options.output_partition_graphs
            merged.debug_options.MergeFrom(options.debug_options)
        self.requests.append((hook, request))

    def _add_feeds(self, hook: SessionRunHook, feed_dict: Feeds) -> None:
        fed = self.feed_dict or {}
        for key in feed_dict:
            if key in fed:
                others = [h for h, request in self.requests if key in (request.feed_dict or ())]
                other = f"the hook {type(others[0]).__name__}" if others else "the caller"
                raise RuntimeError(
                    f"Same tensor is fed by {other} and by the hook {type(hook).__name__}: "
                    f"{getattr(key, 'name', key)}. Feed it in one place."
                )
        self.feed_dict = {**feed_dict, **fed}  # of two keys for one tensor, the later counts
