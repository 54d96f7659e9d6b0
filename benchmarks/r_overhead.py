"""Time and memory of a call from R against the same call from Python.

    scripts/run env NUMBA_NUM_THREADS=2 python -m benchmarks.r_overhead [annotate]

The cells are drawn from the Kang data and thinned, so that no two are alike. Each row
is a new process that builds its object and warms up on a few cells. Memory is how far
the resident size rises during the first call (Linux only); time is the median call.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import cellshap
from benchmarks.common import data_dir, print_table

CONTAINERS = ("Seurat", "Seurat, split", "SingleCellExperiment")
DESIGN = {"condition": "condition", "cell_type": "cell_type", "replicate": "donor"}
WORK = {
    "compare": partial(cellshap.compare, **DESIGN),
    "annotate": partial(cellshap.annotate, key_added="cellshap"),
}
SLOTS = {"data": np.float32, "indices": np.int32, "indptr": np.int32}
WARM_UP_CELLS = 5000


def write_cells(folder: Path, n_cells: int) -> int:
    """Write the cells as both languages read them; return a dgCMatrix's bytes."""
    kang = anndata.read_h5ad(data_dir() / "compare" / "kang_ifnb.h5ad")
    rng = np.random.default_rng(0)
    rows = rng.integers(kang.n_obs, size=n_cells)
    counts = sparse.csr_array(kang.X)[rows]
    counts.data = rng.binomial(counts.data.astype(np.int64), 0.8)
    counts.eliminate_zeros()
    counts.sort_indices()
    for slot, dtype in SLOTS.items():
        getattr(counts, slot).astype(dtype).tofile(folder / slot)
    kang.obs.iloc[rows][list(DESIGN.values())].to_csv(folder / "cells.csv", index=False)
    (folder / "genes.txt").write_text("\n".join(kang.var_names) + "\n")
    return 12 * counts.nnz


def resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", status)[1])


def measure_python(folder: Path, repeats: int, work: str) -> None:
    obs = pd.read_csv(folder / "cells.csv", dtype="category").rename(index=str)
    var = pd.DataFrame(index=(folder / "genes.txt").read_text().splitlines())
    slots = tuple(np.fromfile(folder / slot, dtype) for slot, dtype in SLOTS.items())
    adata = anndata.AnnData(sparse.csr_array(slots, (len(obs), len(var))), obs, var)
    WORK[work](adata[:WARM_UP_CELLS].copy())
    for _ in range(repeats):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, start = resident("VmRSS"), time.perf_counter()
        WORK[work](adata)
        print(time.perf_counter() - start, resident("VmHWM") - before)


def measure(*command: object) -> tuple[float, float]:
    """Run a process that prints seconds and bytes for each call."""
    lines = subprocess.check_output([str(word) for word in command], text=True)
    calls = np.loadtxt(lines.splitlines(), ndmin=2)
    return float(np.median(calls[:, 0])), calls[0, 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="?", choices=WORK, default="compare")
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure_python(options.measure, options.repeats, options.work)
        return

    with tempfile.TemporaryDirectory() as folder:
        size = write_cells(Path(folder), options.cells)
        own = sys.executable, "-m", __spec__.name, f"--repeats={options.repeats}"
        rows = {"Python": measure(*own, options.work, f"--measure={folder}")}
        script = "Rscript", Path(__file__).with_suffix(".R"), folder
        rest = options.repeats, WARM_UP_CELLS, options.work
        for container in CONTAINERS:
            rows[f"R, {container}"] = measure(*script, container, *rest)
    print(f"{options.cells:,} cells; the matrix takes {size / 1e6:,.0f} MB in R.\n")
    base_seconds, base_rise = rows["Python"]
    print_table(
        ["From", "Seconds", "Times Python's", "Memory (MB)", "More copies than Python"],
        [
            [
                name,
                f"{seconds:.2f}",
                f"{seconds / base_seconds:.2f}",
                f"{rise / 1e6:,.0f}",
                f"{(rise - base_rise) / size:.2f}",
            ]
            for name, (seconds, rise) in rows.items()
        ],
    )


if __name__ == "__main__":
    main()
