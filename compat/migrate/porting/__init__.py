"""`compat port`: turns a trained TensorFlow 1 graph into Keras 3 code.

The stages are `reading`, `simplifying`, `patterns`, `writing` (which folds repeats and emits) and
`verifying`. They share the nodes of `graph`, and `procedure` runs them in order.
"""

from compat.migrate.porting.procedure import port
from compat.migrate.porting.report import PortError, PortReport

__all__ = ["PortError", "PortReport", "port"]
