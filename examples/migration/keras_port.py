"""The classifier in Keras 3. It takes over the Estimator's weights, and trains on."""

import keras
import sentences

from compat.migrate import load_weights

model = keras.Sequential(
    [
        keras.Input((sentences.LENGTH,), dtype="int32"),
        keras.layers.Embedding(sentences.WORDS, 8, name="words"),
        keras.layers.LSTM(16, name="rnn"),
        keras.layers.Dense(2, name="logits"),
    ]
)
model.compile(
    keras.optimizers.Adam(0.002, epsilon=1e-8),
    keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics=["accuracy"],
)
print(load_weights(model, "model", {"logits": "fully_connected"}))

loss, accuracy = model.evaluate(*sentences.load(256, seed=1), verbose=0)
print(f"loss {loss:.4f}, accuracy {accuracy:.4f}")

model.fit(*sentences.load(960, seed=2), verbose=0)
model.save("classifier.keras")
