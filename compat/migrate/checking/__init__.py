"""`compat check`: what in a project will not work, found without running it."""

from compat.migrate.checking.procedure import Report, check

__all__ = ["Report", "check"]
