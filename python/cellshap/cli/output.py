"""The output folder: checked before the work, and filled only when all is ready."""

import ctypes
import os
import platform
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cellshap.cli import figures, tables
from cellshap.errors import InputError, listing

REPORT = "report.html"
_LARGE_PSEUDOBULK = "pseudobulk.h5ad"
_KINDS = {
    "demo": "comparison",
    "compare": "comparison",
    "annotate": "annotation",
    "gate": "gating",
    "train": "model",
}


class Folder:
    """The files that a command may write. Their names never come from the data."""

    def __init__(
        self, names: Iterable[str], folder: Path, force: bool, inputs: Iterable[Path]
    ) -> None:
        self.folder = folder.expanduser()
        self._names = list(names)
        self._force = force
        self._inputs = [path.expanduser() for path in inputs]
        with self._writing():
            self._check_free()
            existing = next(
                p for p in (self.folder, *self.folder.absolute().parents) if p.exists()
            )
            TemporaryDirectory(dir=existing, prefix=".cellshap-").cleanup()

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A place to write the files, from which they are moved in when all are whole."""
        with self._writing(), _stopping_cleanly():
            self.folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self.folder, prefix=".cellshap-") as name:
                yield Path(name)
                self._check_free()  # Another run may have finished meanwhile.
                for file in self._names:
                    if Path(name, file).exists():
                        Path(name, file).replace(self.folder / file)
                    else:  # An earlier run's would pass for this one's.
                        (self.folder / file).unlink(missing_ok=True)

    def _check_free(self) -> None:
        taken = [
            self.folder / n for n in self._names if os.path.lexists(self.folder / n)
        ]
        inputs = {path.resolve() for path in self._inputs}
        for path in taken:
            if path.is_dir() or path.resolve() in inputs:
                what = "a folder" if path.is_dir() else "an input"
                raise InputError(
                    f"The results would replace {str(path)!r}, which is {what}. "
                    "Choose another folder with `out`."
                )
        if taken and not self._force:
            names = listing((path.name for path in taken), 3)
            raise InputError(
                f"{str(self.folder)!r} already holds {names}. "
                "Choose another folder with `out`, or replace them with `force`."
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to {str(self.folder)!r}: {error.strerror or error}. "
                "Choose another folder with `out`."
            ) from error


class Output(Folder):
    """All that a job leaves: tables, figures, the result itself and the report."""

    def __init__(
        self, job: str, folder: Path, force: bool, inputs: Iterable[Path]
    ) -> None:
        self._kind = kind = _KINDS[job]
        self._saved = "model.cellshap" if kind == "model" else "result.cellshap"
        names = [f"{name}.csv" for name in tables.NAMES[kind]]
        names += [*figures.file_names(kind, "png"), self._saved, REPORT]
        names += [_LARGE_PSEUDOBULK] * (kind == "comparison")
        super().__init__(names, folder, force, inputs)

    def write(self, result: Any) -> None:
        _release_memory()
        with self.draft() as draft:
            with ThreadPoolExecutor(1) as beside:  # compressing frees the GIL
                saving = beside.submit(result.save, draft / self._saved)
                for name, table in tables.tables_of(result, self._kind).items():
                    tables.write_csv(table, draft / f"{name}.csv")
                saving.result()
            if tables.n_counts(result) > tables.MOST_COUNTS:
                result.pseudobulk().write_h5ad(draft / _LARGE_PSEUDOBULK)
            figures.draw(result, self._kind, draft, "png")
            result.report(draft / REPORT)


def _release_memory() -> None:
    """glibc keeps what the threads have freed, and writing cannot use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Treat a batch system's SIGTERM as Ctrl-C, so that drafts are removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
