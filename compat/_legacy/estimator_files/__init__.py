"""The private names of Estimator's own files that frameworks import, call and derive from."""

# Loading Estimator adds `methods` to it, so `methods` must not be half loaded by then.
import compat.estimator  # noqa: F401
