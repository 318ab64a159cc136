"""`Model` as a host, and Paddle-style callbacks as guests."""
