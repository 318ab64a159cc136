"""The hooks that an Estimator adds by itself."""
