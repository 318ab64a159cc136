"""`tf.contrib.learn.preprocessing`: from text to ids.

The attributes have their old names, since saved vocabularies are pickles of these objects.
"""

import collections
import itertools
import pickle
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

# An acronym, a capitalised word that runs into another, or any word.
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    return map(_WORD.findall, iterator)


def _padded(ids: Iterable[int], length: int, dtype: npt.DTypeLike) -> np.ndarray:
    return np.fromiter(itertools.chain(ids, itertools.repeat(0)), dtype, length)


class CategoricalVocabulary:
    """Gives each new category the next id until it is frozen. Id 0 is for the unknown."""

    def __init__(self, unknown_token: Hashable = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token = unknown_token
        self._support_reverse = support_reverse
        self._freq: dict[Any, int] = collections.defaultdict(int)
        self._freeze = False
        self._number([])

    def _number(self, categories: list[Any]) -> None:
        self._reverse_mapping = [self._unknown_token, *categories]
        self._mapping = {category: i for i, category in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Hashable) -> int:
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self)
            if self._support_reverse:
                self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Hashable, count: int = 1) -> None:
        if self.get(category):
            self._freq[category] += count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keeps those counted strictly between the two limits, renumbered from the commonest."""
        ceiling = max_frequency if max_frequency > 0 else float("inf")
        kept = [c for c, count in self._freq.items() if min_frequency < count < ceiling]
        kept.sort(key=lambda c: (-self._freq[c], isinstance(c, str), c))
        self._freq = collections.defaultdict(int, {c: self._freq[c] for c in kept})
        self._number(kept)

    def reverse(self, class_id: int) -> Any:
        if not self._support_reverse:
            raise ValueError("This vocabulary was made with support_reverse=False.")
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    """Turns documents into rows of word ids, cut or padded with 0 to one length."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Callable[[Iterable[str]], Iterable[Any]] | None = None,
    ) -> None:
        self.max_document_length = max_document_length
        self.min_frequency = min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[str], unused_y: object = None) -> "VocabularyProcessor":
        for word in itertools.chain.from_iterable(self._tokenizer(raw_documents)):
            self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def fit_transform(
        self, raw_documents: Iterable[str], unused_y: object = None
    ) -> Iterator[np.ndarray]:
        return self.fit(raw_documents).transform(raw_documents)

    def transform(self, raw_documents: Iterable[str]) -> Iterator[np.ndarray]:
        for words in self._tokenizer(raw_documents):
            yield _padded(map(self.vocabulary_.get, words), self.max_document_length, np.int64)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: str) -> None:
        content = pickle.dumps(self)  # First, so that a failure leaves the old file as it is.
        with tf.io.gfile.GFile(filename, "wb") as file:
            file.write(content)

    @classmethod
    def restore(cls, filename: str) -> "VocabularyProcessor":
        """Unpickles a saved processor, so the file must be one that you trust."""
        with tf.io.gfile.GFile(filename, "rb") as file:
            return pickle.loads(file.read())


class ByteProcessor:
    """Turns documents into rows of their UTF-8 bytes, cut or padded with 0 to one length."""

    def __init__(self, max_document_length: int) -> None:
        self.max_document_length = max_document_length

    def fit(self, x: object) -> None:
        """Does nothing, as bytes need no vocabulary."""

    def transform(self, x: Iterable[str | bytes]) -> Iterator[np.ndarray]:
        return (_padded(tf.compat.as_bytes(text), self.max_document_length, np.uint8) for text in x)

    fit_transform = transform

    def reverse(self, x: Iterable[np.ndarray]) -> Iterator[str]:
        return (row.tobytes().rstrip(b"\0").decode() for row in x)
