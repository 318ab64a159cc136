"""`tf.contrib.legacy_seq2seq`: sequence models unrolled over lists of time steps."""
