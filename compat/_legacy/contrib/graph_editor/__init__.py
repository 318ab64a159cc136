"""`tf.contrib.graph_editor`: finding, rewiring and copying parts of a graph."""
