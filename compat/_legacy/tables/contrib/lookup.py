"""`tf.contrib.lookup`."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import Adapted, rows

_OPS = "tensorflow.python.ops.lookup_ops"
_MAPPING = {"mapping": "vocabulary_list"}

MODULES = namespace(
    "lookup",
    {
        **rows(
            _OPS,
            """FastHashSpec HasherSpec IdTableWithHashBuckets InitializableLookupTableBase
            KeyValueTensorInitializer LookupInterface MutableHashTable StrongHashSpec
            TableInitializerBase TextFileIdTableInitializer TextFileIndex TextFileInitializer
            TextFileStringTableInitializer index_table_from_file index_to_string_table_from_file""",
        ),
        **rows(
            "compat._legacy.contrib.inputs.lookup",
            """HashTable index_to_string string_to_index string_to_index_table_from_file
            string_to_index_table_from_tensor""",
        ),
        "MutableDenseHashTable": f"{_OPS}:DenseHashTable",
        **{
            name: Adapted(f"{_OPS}:{name}", _MAPPING)
            for name in ("index_table_from_tensor", "index_to_string_table_from_tensor")
        },
    },
    "lookup_ops",
)
