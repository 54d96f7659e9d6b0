"""What all the readers share."""

import gzip
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

from anndata import AnnData

from cellshap.errors import InputError
from cellshap.terms import NOTES

GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Options:
    """The keywords of `read` that reach the readers."""

    rows: Literal["cells", "genes"] | None = None
    genome: str | None = None
    assay: str | None = None
    name: str | None = None
    compensate: bool = True
    keep_channels: Sequence[str] = ()
    drop_channels: Sequence[str] = ()
    lazy: bool | None = False


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one line."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(
            f"There is no permission to read {str(path)!r}. Ask its owner for it."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path.name!r} is not UTF-8 text. Save it again as 'CSV UTF-8' or .xlsx."
        ) from error
    except Exception as error:
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"{path.name!r} is truncated or damaged, or is not {kind} ({detail}). "
            "Copy or export it again."
        ) from error


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def open_bytes(path: Path) -> IO[bytes]:
    # Browsers unpack downloads and keep the ".gz", so the name cannot be trusted.
    if first_bytes(path).startswith(GZIP):
        return cast("IO[bytes]", gzip.open(path))
    return path.open("rb")


def add_note(adata: AnnData, sentence: str) -> None:
    adata.uns[NOTES] = [*map(str, adata.uns.get(NOTES, [])), sentence]


def bare(name: str) -> str:
    """A name in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def quietly() -> AbstractContextManager[object]:
    """Silence a library's remarks on old or odd files, which the readers check."""
    return warnings.catch_warnings(action="ignore")
