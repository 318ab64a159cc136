"""`tf.contrib.cudnn_rnn`: the arithmetic and checkpoints of cuDNN layers, on any device."""
