"""What `compat run` brings back outside TensorFlow. The `old_paths` case has the values."""

import numpy as np
from google.protobuf import descriptor_pb2

from tests.programs import compat_run, python

PROBE = (
    "import collections, inspect, numpy as np; "
    "print(hasattr(np, 'float'), hasattr(np.ndarray, 'tostring'), "
    "hasattr(collections, 'Iterable'), hasattr(np, 'no_such_name'))"
)


def test_names_return_under_run_only(tmp_path):
    assert compat_run("-c", PROBE, cwd=tmp_path).stdout == "True True True False\n"
    plain = python("-c", PROBE, cwd=tmp_path).stdout
    assert plain.endswith("False False\n")
    assert plain.startswith("False") or np.lib.NumpyVersion(np.__version__) < "1.24.0"
    assert compat_run("--no-removed-names", "-c", PROBE, cwd=tmp_path).stdout == plain


def test_star_import_brings_old_names_and_spares_built_ins(tmp_path):
    source = "from numpy import *; print(NaN, mat([1]).shape, float(1), 'float' in globals())"
    assert compat_run("-c", source, cwd=tmp_path).stdout == "nan (1, 1) 1.0 False\n"


def test_spawned_children_get_them(tmp_path):
    source = f"import multiprocessing as m; m.get_context('spawn').Process(target=exec, args=[{PROBE!r}]).start()"  # noqa: E501
    assert compat_run("-c", source, cwd=tmp_path).stdout == "True True True False\n"


def test_files_from_an_old_protoc_load(tmp_path):
    field = {"name": "size", "number": 1, "type": "TYPE_INT32", "label": "LABEL_OPTIONAL"}
    proto = descriptor_pb2.FileDescriptorProto(
        name="old.proto", message_type=[{"name": "Box", "field": [field]}]
    )
    (tmp_path / "old_pb2.py").write_text(
        "from google.protobuf import descriptor as _descriptor\n"
        "_b = lambda text: text.encode('latin1')\n"
        "DESCRIPTOR = _descriptor.FileDescriptor(name='old.proto', package='', "
        f"serialized_pb=_b({proto.SerializeToString().decode('latin1')!r}))\n"
        "_descriptor.FieldDescriptor('size', 'Box.size', 0, 1, 5, 1, 1, 0, *[None] * 6)\n"
    )
    source = "from old_pb2 import Box; print(Box.FromString(Box(size=3).SerializeToString()).size)"
    assert python("-c", source, cwd=tmp_path).returncode != 0
    assert compat_run("-c", source, cwd=tmp_path).stdout == "3\n"


def test_names_that_numpy_dropped_and_took_back_work_on_every_version(tmp_path):
    source = "import numpy as np; print(np.ones(1, np.bool), np.ones(1, np.long))"
    assert compat_run("-c", source, cwd=tmp_path).stdout == "[ True] [1]\n"
