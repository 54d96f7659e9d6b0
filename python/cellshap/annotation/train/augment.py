"""Training cells, as they might be in another state or another laboratory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellshap.annotation.model.normalise import normalise
from cellshap.cells.blocks import Block, as_block, from_arrays
from cellshap.threads import kernel

_LEAST_DEPTH = 0.15
_FEWEST_COUNTS = 80
_MOST_ABSENT = 0.5
_MOST_AMBIENT = 0.08
_GENE_NOISE = 0.6
_SIZE_NOISE = 0.3
# On average, the share of genes that is switched on, and the share of counts each gets.
_INDUCED, _INDUCED_LEVEL = 0.02, 3e-3
_FEW = 12  # counts that are quicker to thin one by one
_MOST_AT_ONCE = 160  # with more trials, the binomial of numba 0.60 may never return


def disturbed(
    counts: Block,
    coverage: NDArray[np.floating],
    rng: np.random.Generator,
    induce: bool = True,
) -> Block:
    """Normalised values after thinning, ambient RNA, absent genes and uneven capture.

    With `induce`, random genes are switched on too, as by a stimulus in any class.
    """
    n_cells, n_genes = counts.shape
    totals = np.maximum(counts.sum(axis=1), 1)
    depth = np.maximum(_LEAST_DEPTH ** rng.random(n_cells), _FEWEST_COUNTS / totals)
    depth = np.minimum(depth, 1)
    n_induced = rng.poisson(rng.exponential(_INDUCED * n_genes, n_cells)) * induce
    parts = _disturb(
        counts.data,
        counts.indices,
        counts.indptr,
        n_genes,
        totals.astype(np.float64),
        depth,
        rng.permutation(n_cells),
        _MOST_AMBIENT * rng.random(n_cells) ** 2,
        n_induced,
        present := 1 - _MOST_ABSENT * rng.uniform(-0.5, 1, n_cells).clip(min=0),
        rng,
    )
    scale = coverage * present * rng.lognormal(0, _SIZE_NOISE, n_cells)
    mixed = from_arrays(*parts, counts.shape)
    return as_block(normalise(mixed, np.ones(n_genes, bool), scale))


@kernel
def _disturb(
    data: Any,
    indices: Any,
    indptr: Any,
    n_genes: int,
    totals: Any,
    depth: Any,
    others: Any,
    ambient: Any,
    n_induced: Any,
    present: Any,
    rng: Any,
) -> tuple[Any, Any, Any]:
    """New CSR arrays. A cell's soup is a share `ambient` of the cell `others` names."""
    values = np.empty(2 * len(data) + n_induced.sum(), np.float32)
    genes = np.empty(len(values), np.int32)
    ends, row, stored = np.zeros_like(indptr), np.zeros(n_genes), 0
    for cell, other in enumerate(others):
        size = depth[cell] * totals[cell]
        for at in range(indptr[cell], indptr[cell + 1]):
            if data[at] > _FEW:
                for left in range(round(data[at]), 0, -_MOST_AT_ONCE):
                    n_molecules = min(left, _MOST_AT_ONCE)
                    row[indices[at]] += rng.binomial(n_molecules, depth[cell])
            else:
                for _ in range(round(data[at])):
                    row[indices[at]] += rng.random() < depth[cell]
        # Molecules fall along the other cell's counts as a Poisson process.
        rate, wait = ambient[cell] * size / totals[other], rng.standard_exponential()
        for at in range(indptr[other], indptr[other + 1]):
            wait -= rate * data[at]
            if wait < 0:
                row[indices[at]] += 1 + rng.poisson(-wait)
                wait = rng.standard_exponential()
        for _ in range(n_induced[cell]):
            level = _INDUCED_LEVEL * size * rng.lognormal()
            row[int(rng.random() * n_genes)] += rng.poisson(level)
        for gene in range(n_genes):
            if row[gene] and rng.random() < present[cell]:
                values[stored] = row[gene] * rng.lognormal(0, _GENE_NOISE)
                genes[stored] = gene
                stored += 1
        row[:] = 0
        ends[cell + 1] = stored
    return values[:stored].copy(), genes[:stored].copy(), ends
