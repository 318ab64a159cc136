"""pandas 0.24, h5py 2.10, PyYAML 3.13 and Pillow 6."""
# api: 1
import io
import warnings

import numpy as np

warnings.simplefilter("ignore")


def show(*sources):
    for source in sources:
        try:
            value = eval(source, globals())
        except Exception as error:
            value = type(error).__name__
        print(source, "->", value.tolist() if hasattr(value, "tolist") else value)


import h5py
import pandas as pd
import yaml
from PIL import Image, ImageDraw, ImageFont

table = pd.DataFrame({"a": [1, 2, 3], "b": [4.0, None, 6.0]})
named = table.set_index(pd.Index(list("xyz")))
changed = table.copy()
changed.ix[1, 1] = 5
changed.set_value(0, "a", 9)
matrix = table.copy().a.as_matrix()
matrix[0] = 7
with h5py.File("new.h5") as file:
    file["numbers"], file["word"] = [1, 2], "text"
with h5py.File("new.h5") as file:
    file["more"] = 3
show(
    "changed.as_matrix()", "matrix", "table.as_matrix(['a'])", "table.a.get_values()", "table.ix[0:1, 'a']",
    "table.ix[:, 0]", "table.ix[2, 0:1]", "named.ix[0:1, 'a']", "named.ix['y', 0]", "named.ix[[0, 2]].a",
    "named.a.ix[-1]", "table.ix[table.a > 1, 'a']", "table.get_value(2, 'b')",
    "table.append(table).index", "table.append({'a': 7, 'b': 8.5}, ignore_index=True).b",
    "table.append({'a': 7})", "table.append([table, table], ignore_index=True).shape",
    "table.append(table.iloc[0]).index", "table.a.append(table.a)",
    "pd.DataFrame(columns=['a']).append({'a': 0.5}, ignore_index=True).values.dtype",
    "[name for name, _ in table.iteritems()]", "table.drop('a', 1).columns", "table.dropna(1).columns",
    "pd.concat([table, table], 1).shape", "table.fillna(method='pad').b", "table.b.fillna(0)",
    "table.applymap(str).a", "pd.get_dummies(pd.Series(['u', 'v'])).values", "pd.value_counts([1, 1, 2])",
    "pd.read_csv(io.StringIO('1  2'), delim_whitespace=True, header=None).values",
    "pd.read_csv(io.StringIO('a;b\\n1;2\\n1;2;3'), ';', error_bad_lines=False, warn_bad_lines=False).values",
    "pd.read_csv(io.StringIO('a\\n1'), squeeze=True).ndim", "table.agg(np.sum)",
    "[h5py.File('new.h5', 'r')[key].value for key in ('numbers', 'word', 'more')]",
    "yaml.load('a: !!python/tuple [1, 2]')", "list(yaml.load_all('1\\n---\\n2'))", "yaml.load('1', Loader=yaml.BaseLoader) == '1'",
    "len(ImageFont.load_default().getsize('cat')), len(ImageDraw.Draw(Image.new('L', (9, 9))).textsize('cat'))",
    "int(Image.LINEAR), int(Image.CUBIC)",
)
