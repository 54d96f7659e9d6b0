"""A table's columns as plain arrays, for files and for R.

A column is a description (`name`, `type`, and `levels` for labels) and one array:

- "number": float32 or float64, with NaN for missing values
- "integer": int64
- "boolean": int8; 0, 1, or -1 for missing
- "text" and "category": int32 positions in `levels`, or -1 for missing. The
  levels of text may repeat.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

Column = tuple[dict[str, Any], NDArray[Any]]
_MANY, _SAMPLED = 50_000, 5_000


def encode(table: pd.DataFrame) -> list[Column]:
    """The columns of `table`. Its index is not kept."""
    return [_encode(str(name), values) for name, values in table.items()]


def decode(columns: Iterable[Column]) -> pd.DataFrame:
    return pd.DataFrame(
        {about["name"]: _decode(about, data) for about, data in columns}
    )


def _encode(name: str, values: pd.Series) -> Column:
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    if not is_category and types.is_bool_dtype(values):
        flags = values.astype("Int8").to_numpy(np.int8, na_value=-1)
        return {"name": name, "type": "boolean"}, flags
    if types.is_integer_dtype(values) and not values.hasnans:
        return {"name": name, "type": "integer"}, values.to_numpy(np.int64)
    if types.is_numeric_dtype(values):
        precision = np.float32 if values.dtype == np.float32 else np.float64
        numbers = values.to_numpy(precision, na_value=np.nan)
        return {"name": name, "type": "number"}, numbers
    if is_category:
        codes, levels = values.cat.codes, values.cat.categories
    elif _are_names(values):
        codes, levels = np.arange(len(values), dtype=np.int32), values
    else:
        codes, levels = pd.factorize(values)
    about = {
        "name": name,
        "type": "category" if is_category else "text",
        "levels": list(map(str, levels.tolist())),
    }
    return about, np.asarray(codes, np.int32)


def _are_names(texts: pd.Series) -> bool:
    """Whether many texts seem all to differ, and are not worth a search for repeats."""
    if len(texts) < _MANY:
        return False
    some = np.random.default_rng(0).choice(len(texts), _SAMPLED, replace=False)
    return bool(texts.iloc[some].is_unique and not texts.hasnans)


def _decode(about: dict[str, Any], data: NDArray[Any]) -> Any:
    if about["type"] == "boolean":
        missing = data < 0
        return pd.arrays.BooleanArray(data > 0, missing) if missing.any() else data > 0
    if about["type"] in ("text", "category"):
        levels = pd.Index(about["levels"], dtype=str)
        if about["type"] == "category":
            return pd.Categorical.from_codes(data.astype(np.int32), levels)
        return levels.array.take(data, allow_fill=True)
    return data
