"""Made-up sentences of word ids. A sentence is positive if its words get larger on the whole."""

import numpy as np

WORDS, LENGTH = 12, 6


def load(count, seed):
    words = np.random.RandomState(seed).randint(WORDS, size=(count, LENGTH)).astype("int32")
    first, second = np.split(words, 2, axis=1)
    return words, (second.sum(axis=1) > first.sum(axis=1)).astype("int32")
