"""The embedding layers of `tf.contrib.layers` that tf-slim left out."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tf_slim

from compat._types import Initializer, Regularizer, Scope, TensorLike

v1 = tf.compat.v1


def embedding_lookup_unique(
    params: tf.Tensor | tf.Variable | Sequence[tf.Tensor | tf.Variable],
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
) -> tf.Tensor:
    """Like `tf.nn.embedding_lookup`, but fetches each distinct row once."""
    with v1.name_scope(name, "EmbeddingLookupUnique"):
        ids = tf.convert_to_tensor(ids)
        distinct, places = tf.unique(tf.reshape(ids, [-1]))
        found = v1.nn.embedding_lookup(params, distinct, partition_strategy)
        result = tf.gather(found, tf.reshape(places, tf.shape(ids)))
        result.set_shape(ids.shape.concatenate(found.shape[1:]))
        return result


def safe_embedding_lookup_sparse(
    embedding_weights: tf.Tensor | tf.Variable | Sequence[tf.Tensor | tf.Variable],
    sparse_ids: tf.SparseTensor,
    sparse_weights: tf.SparseTensor | None = None,
    combiner: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> tf.Tensor:
    """`tf.nn.safe_embedding_lookup_sparse`, where no combiner means the mean."""
    return v1.nn.safe_embedding_lookup_sparse(
        embedding_weights, sparse_ids, sparse_weights, combiner or "mean", *args, **kwargs
    )


def _table(
    shape: list[Any],
    initializer: Initializer | None,
    regularizer: Regularizer | None,
    trainable: bool,
) -> tf.Variable:
    return tf_slim.model_variable(
        "embeddings", shape, initializer=initializer, regularizer=regularizer, trainable=trainable
    )


def embed_sequence(
    ids: TensorLike,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Initializer | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    scope: Scope | None = None,
    reuse: bool | None = None,
) -> tf.Tensor:
    """Maps `[batch, length]` ids to `[batch, length, embed_dim]`. Reuse needs no sizes."""
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError(
            "Give vocab_size and embed_dim unless reusing a table, but they are "
            f"{vocab_size} and {embed_dim}."
        )
    with v1.variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape: Any = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        table = _table(shape, initializer, regularizer, trainable)
        return (embedding_lookup_unique if unique else v1.nn.embedding_lookup)(table, ids)


def bow_encoder(
    ids: tf.Tensor | tf.SparseTensor,
    vocab_size: int,
    embed_dim: int,
    sparse_lookup: bool = True,
    initializer: Initializer | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    scope: Scope | None = None,
    reuse: bool | None = None,
) -> tf.Tensor:
    """Averages each row's embeddings. With `sparse_lookup`, id 0 is padding and is left out."""
    if not vocab_size or not embed_dim:
        raise ValueError("Give both vocab_size and embed_dim.")
    is_sparse = isinstance(ids, tf.SparseTensor)
    if is_sparse and not sparse_lookup:
        raise TypeError("ids is a SparseTensor, which needs sparse_lookup=True.")
    with v1.variable_scope(scope, "bow_encoder", [ids], reuse=reuse):
        table = _table([vocab_size, embed_dim], initializer, regularizer, trainable)
        if not sparse_lookup:
            return tf.reduce_mean(v1.nn.embedding_lookup(table, ids), axis=1)
        sparse = ids if is_sparse else tf.sparse.from_dense(ids)
        return safe_embedding_lookup_sparse([table], sparse, default_id=0)
