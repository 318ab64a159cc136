"""Trains on in Keras 3, with the code and the weights that `tf-compat port` wrote."""

import keras
import sentences
from ported.model import build_model

model = build_model()
model.load_weights("ported/model.weights.h5")
model.compile(
    keras.optimizers.Adam(0.002, epsilon=1e-8),
    keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics=["accuracy"],
)

loss, accuracy = model.evaluate(*sentences.load(256, seed=1), verbose=0)
print(f"loss {loss:.4f}, accuracy {accuracy:.4f}")

model.fit(*sentences.load(960, seed=2), verbose=0)
model.save("classifier.keras")
