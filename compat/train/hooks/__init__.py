"""The built-in hooks. `compat.train` exports them."""
