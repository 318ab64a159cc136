"""Loads the `_pb2.py` files of protoc before 3.19, which today's protobuf refuses to run.

Such a file holds its `.proto` in serialised form, and that is all today's protobuf needs.
"""

import ast
import importlib
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def install() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.endswith("_pb2") or name.startswith(("tensorflow.", "google.protobuf.")):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        source = self.get_data(self.path)
        tree = ast.parse(source) if b"_descriptor.FileDescriptor(" in source else None
        serialised = None if tree is None else _serialised_file(tree)
        if tree is None or serialised is None:
            super().exec_module(module)
            return
        scope = vars(module)
        tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        exec(compile(tree, self.path, "exec"), scope)  # The files that it depends on.
        pool = importlib.import_module("google.protobuf.descriptor_pool").Default()
        builder = importlib.import_module("google.protobuf.internal.builder")
        descriptor = scope["DESCRIPTOR"] = pool.AddSerializedFile(serialised)
        builder.BuildMessageAndEnumDescriptors(descriptor, scope)
        builder.BuildTopDescriptorsAndMessages(descriptor, module.__name__, scope)


def _serialised_file(tree: ast.Module) -> bytes | None:
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg == "serialized_pb":
            literal = node.value.args[0] if isinstance(node.value, ast.Call) else node.value
            value = ast.literal_eval(literal)
            return value.encode("latin-1") if isinstance(value, str) else value
    return None
