"""`python -m compat doctor`: what is installed, what is wrong with it, and whether it trains."""
