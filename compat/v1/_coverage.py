"""The released spelling of `python -m compat._legacy.coverage`."""

from compat._legacy.coverage import page

if __name__ == "__main__":
    print(page(), end="")
