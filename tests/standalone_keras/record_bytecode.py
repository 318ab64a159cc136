"""Prints a row of bytecode.jsonl: some functions as the running Python marshals them."""

import base64
import json
import marshal
import sys

SOURCES = {
    "arithmetic": "f = lambda x: (-x + 2) * 3 ** 2 % 7 - x // 2 / 4.0 + 10000000000",
    "indexing": "f = lambda x: (numpy.arange(6).reshape(2, 3)[..., None][:, ::2, 0] * x)[1:]",
    "calls": "f = lambda x, y=2: numpy.stack([x, y, min([1, 2, 3])], axis=0).clip(0, max=4) > 2",
    "closure": "f = (lambda a, b: lambda x: (x * b, a))(1, 2)",
    "statements": "def f(x):\n from math import floor\n a, b = x, 1\n a, b = b, a\n a += 2\n"
    " c, d = divmod(b, a)\n return floor(c) * 10 + d",
    "branch": "f = lambda x: x if x else 1",
}

if __name__ == "__main__":
    row = {"python": list(sys.version_info[:2])}
    for name, source in SOURCES.items():
        scope = {}
        exec(source, scope)
        f = scope["f"]
        code = base64.b64encode(marshal.dumps(f.__code__)).decode()
        row[name] = [code, f.__defaults__, [cell.cell_contents for cell in f.__closure__ or ()]]
    print(json.dumps(row, sort_keys=True))
