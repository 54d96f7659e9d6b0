"""The file format: a zip of `manifest.json` and NumPy `.npy` arrays, without pickle.

The manifest holds `format`, `version`, `kind`, `info`, `tables` (name to a list of
column descriptions, each with its `file`) and `arrays` (name to file). A large array is
packed with Zstandard, as `.npy.zst`, which is three times as fast as the zip's own method.
"""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from io import TextIOWrapper
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import zstandard
from numpy.typing import NDArray

from cellshap.errors import InputError
from cellshap.store import columns
from cellshap.store.atomic import atomic_path

VERSION = 2
_LARGE_BYTES = 2**24
_DAMAGE = zipfile.BadZipFile, zlib.error, zstandard.ZstdError, KeyError, ValueError


@dataclass
class Bundle:
    """All that a result or a model is made of. `info` holds only what JSON can."""

    kind: str
    info: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


def write(bundle: Bundle, path: str | os.PathLike[str]) -> None:
    """Write `bundle` to `path`, whole or not at all."""
    numbers = count()
    with (
        atomic_path(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):

        def add(array: NDArray[Any]) -> str:
            return _add(archive, f"{next(numbers)}.npy", np.ascontiguousarray(array))

        manifest = {
            "format": "cellshap",
            "version": VERSION,
            "kind": bundle.kind,
            "info": bundle.info,
            "tables": {
                name: [
                    about | {"file": add(data)} for about, data in columns.encode(table)
                ]
                for name, table in bundle.tables.items()
            },
            "arrays": {name: add(array) for name, array in bundle.arrays.items()},
        }
        # Written in pieces, since it holds the name of every cell.
        is_large = sum(map(len, bundle.tables.values())) > 2**22
        member = archive.open("manifest.json", "w", force_zip64=is_large)
        with TextIOWrapper(member, encoding="ascii") as text:
            json.dump(manifest, text, allow_nan=False)


def _add(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> str:
    if array.nbytes < _LARGE_BYTES:
        with archive.open(name, "w") as member:
            np.save(member, array, allow_pickle=False)
        return name
    stored = zipfile.ZipInfo(f"{name}.zst")
    member = archive.open(stored, "w", force_zip64=array.nbytes > 2**30)
    with zstandard.ZstdCompressor(level=1).stream_writer(member) as packed:
        np.save(packed, array, allow_pickle=False)
    return stored.filename


def read(path: str | os.PathLike[str]) -> Bundle:
    """Read what `write` wrote."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] == "cellshap" and manifest["version"] <= VERSION:
                return _unpack(manifest, archive)
    except OSError as error:
        raise InputError(
            f"Cannot open {str(path)!r}: {error.strerror}. Check the path."
        ) from error
    except _DAMAGE as error:
        raise InputError(
            f"{str(path)!r} is not a saved cellshap result or model, or it is damaged. "
            "Give a file that cellshap saved."
        ) from error
    raise InputError(
        f"{str(path)!r} has format version {manifest['version']}, and this cellshap "
        f"reads up to {VERSION}. Upgrade cellshap."
    )


def _unpack(manifest: dict[str, Any], archive: zipfile.ZipFile) -> Bundle:
    def load(name: str) -> Any:
        with archive.open(name) as member:
            source: Any = member
            if name.endswith(".zst"):
                source = zstandard.ZstdDecompressor().stream_reader(member)
            array = np.lib.format.read_array(source, allow_pickle=False)
            member.read()  # the checksum is compared at the end
            return array

    return Bundle(
        manifest["kind"],
        manifest["info"],
        {
            name: columns.decode((about, load(about["file"])) for about in table)
            for name, table in manifest["tables"].items()
        },
        {name: load(file) for name, file in manifest["arrays"].items()},
    )
