"""Hooks and monitored sessions, for graphs and for native TensorFlow 2 steps."""

from compat._environment import required as _required  # noqa: F401
from compat.train.hooks.checkpoint_saver import CheckpointSaverHook, CheckpointSaverListener
from compat.train.hooks.profiler import ProfilerHook
from compat.train.hooks.simple import FeedFnHook, FinalOpsHook, GlobalStepWaiterHook
from compat.train.hooks.step_counter import StepCounterHook
from compat.train.hooks.stopping import NanLossDuringTrainingError, NanTensorHook, StopAtStepHook
from compat.train.hooks.summary_saver import SummarySaverHook
from compat.train.hooks.tensor_logger import LoggingTensorHook
from compat.train.hooks.timer import SecondOrStepTimer
from compat.train.loop.protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from compat.train.native.exposing import expose
from compat.train.native.feeding import feedable
from compat.train.scaffold import Scaffold
from compat.train.sessions.creators import ChiefSessionCreator, SessionCreator, WorkerSessionCreator
from compat.train.sessions.monitored import MonitoredSession, SingularMonitoredSession
from compat.train.sessions.session_manager import SessionManager
from compat.train.sessions.training_session import MonitoredTrainingSession

__all__ = [
    "CheckpointSaverHook",
    "CheckpointSaverListener",
    "ChiefSessionCreator",
    "FeedFnHook",
    "FinalOpsHook",
    "GlobalStepWaiterHook",
    "LoggingTensorHook",
    "MonitoredSession",
    "MonitoredTrainingSession",
    "NanLossDuringTrainingError",
    "NanTensorHook",
    "ProfilerHook",
    "Scaffold",
    "SecondOrStepTimer",
    "SessionCreator",
    "SessionManager",
    "SessionRunArgs",
    "SessionRunContext",
    "SessionRunHook",
    "SessionRunValues",
    "SingularMonitoredSession",
    "StepCounterHook",
    "StopAtStepHook",
    "SummarySaverHook",
    "WorkerSessionCreator",
    "expose",
    "feedable",
]
