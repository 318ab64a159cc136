"""The callbacks that ship with `Model`."""
