"""Monitored sessions: how they are created, recover and end."""
