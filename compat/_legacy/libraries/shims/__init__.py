"""The code that the tables of libraries name. A file loads when legacy code first needs it."""
