"""Speed-ups for large steps on a CPU, whose time goes to kernels and to memory."""
