"""Files that Keras 2.2.4 wrote under Python 3.7 load, and training carries on from them."""
# api: 1
from pickle import load

import numpy as np


def rounded(value):
    return np.round(np.asarray(value, "float64"), 4).tolist()


print(np.load("words.npy", allow_pickle=True)[0].texts_to_sequences(["b a"]))
with open("history.pkl", "rb") as file:
    history = load(file)

from keras.models import load_model

saved = load_model("straight.h5")
saved.save("again.h5")
for model in (saved, load_model("again.h5"), history.model):
    print(rounded(model.predict(np.eye(2))), rounded([model.train_on_batch(np.eye(2), np.ones(2)) for _ in "12"]))
print(rounded(history.history["loss"]))
