"""What is installed beside tf-compat, found without importing it."""
