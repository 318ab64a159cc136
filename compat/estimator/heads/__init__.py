"""Heads: the loss, predictions, metrics and export outputs that sit on top of a model's logits."""

__all__: list[str] = []
