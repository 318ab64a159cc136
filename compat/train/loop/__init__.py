"""The hook protocol, and the one loop that calls hooks around steps."""
