"""`compat verify`: runs one program on an old TensorFlow and here, and compares the two runs."""

from compat.migrate.verifying.comparison import Tolerance
from compat.migrate.verifying.procedure import verify
from compat.migrate.verifying.result import Result

__all__ = ["Result", "Tolerance", "verify"]
