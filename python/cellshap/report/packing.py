"""Columns of numbers and text, packed small for the page's `unpack.js`.

A column is its distinct values and a code for each row, both deflated. Nothing else is
needed to make numbers small than to round them first, so that few are distinct.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

Packed = dict[str, Any]


def pack(values: Any) -> Packed:
    """Code 0 is a missing value."""
    if isinstance(values, pd.Categorical):  # coded already
        codes, distinct = values.codes, values.categories
    else:
        if (is_float := pd.api.types.is_float_dtype(values)) and np.isinf(values).any():
            values = np.where(np.isfinite(values), values, np.nan)
        # Sorted, numbers that are close share their code's high byte.
        codes, distinct = pd.factorize(values, sort=is_float, size_hint=2**12)
    levels = distinct.tolist()
    if pd.api.types.is_float_dtype(distinct):
        levels = [float(f"{level:.15g}") for level in levels]
    codes = (codes + 1).astype(np.min_scalar_type(len(levels)).newbyteorder("<"))
    planes = codes.view(np.uint8).reshape(-1, codes.itemsize).T
    return {
        "n": len(codes),
        "levels": _deflated(
            [json.dumps([None, *levels], separators=(",", ":")).encode()]
        ),
        "codes": _deflated([plane.tobytes() for plane in planes], zlib.Z_RLE),
    }


def size(packed: Any) -> int:
    """The bytes that it takes in the page."""
    return len(json.dumps(packed, separators=(",", ":")))


@dataclass
class Room:
    """What is left of the file. The parts that matter most take theirs first."""

    left: int

    def take(self, packed: Packed, share: float = 1) -> Packed | None:
        """`packed`, if it fits in that share of the room."""
        if (needed := size(packed)) > share * self.left:
            return None
        self.left -= needed
        return packed

    def fill(
        self, build: Callable[[int], Packed], most: int, least_each: float, share: float
    ) -> Packed:
        """`build(n)` for about the largest n that fits in that share of the room.

        Each of the n takes at least about `least_each` bytes, which spares hopeless tries.
        """
        allowed = max(share * self.left, 0)
        n = min(most, int(allowed / max(least_each, 1)))
        while (needed := size(packed := build(n))) > allowed and n:
            n = int(0.95 * n * allowed / needed)
        self.left -= needed
        return packed


def _deflated(parts: list[bytes], strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    packer = zlib.compressobj(3, strategy=strategy)
    body = [packer.compress(part) + packer.flush(zlib.Z_BLOCK) for part in parts]
    return b64encode(b"".join([*body, packer.flush()])).decode()
