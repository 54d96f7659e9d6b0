"""The training cells: a sample of each data set's labelled cells, on one list of genes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from cellshap.annotation.model.confidence import Coarse
from cellshap.annotation.model.flags import is_cycle_gene
from cellshap.annotation.model.gene_matching import find_genes
from cellshap.annotation.model.normalise import pick, slots_of
from cellshap.cells import Block, Cells
from cellshap.cells.blocks import as_block
from cellshap.cells.names import ensembl_ids
from cellshap.errors import InputError, listing

# More cells of one kind from one place add time, and little else.
_MOST_PER_LABEL = 500
_LEAST_SHARED = 0.2


@dataclass(frozen=True)
class Reference:
    """`obs` has the columns of `given_labels`, and how many cells each `stands_for`."""

    counts: Block
    obs: pd.DataFrame
    genes: pd.DataFrame
    measured: NDArray[np.bool_]  # data sets by genes
    coarse: Coarse
    prior: Mapping[str, float]  # how many times as common some labels are in new data

    def where(self, keep: Any) -> Self:
        rows = np.flatnonzero(keep)
        obs = self.obs.iloc[rows].reset_index(drop=True)
        return replace(self, counts=self.counts[rows], obs=obs)

    def on_genes(self, columns: NDArray[np.intp]) -> Self:
        return replace(
            self,
            counts=as_block(self.counts[:, columns]),
            genes=self.genes.iloc[columns].reset_index(drop=True),
            measured=self.measured[:, columns],
        )


def collect(
    datasets: Mapping[str, Cells],
    labels: pd.DataFrame,
    coarse: Coarse,
    prior: Mapping[str, float],
    known: pd.DataFrame,
    rng: np.random.Generator,
) -> Reference:
    """Read the sample. `labels` is what `given_labels` returns."""
    genes = known
    for cells in datasets.values():
        genes = pd.concat([genes, _new_genes(genes, cells)], ignore_index=True)
    blocks: list[Block] = []
    tables, measured = [], []
    for number, cells in enumerate(datasets.values()):
        table = labels[labels["dataset"] == number]
        shuffled = table.iloc[rng.permutation(len(table))]
        kinds = shuffled.groupby(["group", "broad", "fine"])
        stands_for = (kinds["broad"].transform("size") / _MOST_PER_LABEL).clip(lower=1)
        sample = shuffled.assign(stands_for=stands_for)[
            kinds.cumcount() < _MOST_PER_LABEL
        ]
        sample = sample.sort_index()
        columns = find_genes(genes, cells.var)
        slots = slots_of(columns, len(cells.features))
        blocks += cells.map(partial(_rows, sample.index.to_numpy(), slots, len(genes)))
        tables.append(sample)
        measured.append(columns >= 0)
    _require_shared_genes(datasets, np.array(measured))
    reference = Reference(
        sparse.vstack(blocks, format="csr"),
        pd.concat(tables, ignore_index=True),
        genes,
        np.array(measured),
        coarse,
        prior,
    )
    wanted = reference.measured.any(axis=0) & (genes["role"] != "ignore")
    judges = (genes["role"] == "outside") | is_cycle_gene(genes)
    reference = reference.on_genes(np.flatnonzero(wanted | judges))
    return reference.where(np.diff(reference.counts.indptr) > 0)


def _require_shared_genes(
    datasets: Mapping[str, Cells], measured: NDArray[np.bool_]
) -> None:
    """Or else the model would learn to tell the data sets apart by their gene names."""
    sizes = measured.sum(axis=1)
    widest = int(sizes.argmax())
    shared = (measured & measured[widest]).sum(axis=1)
    for name, n_shared, size in zip(datasets, shared, sizes, strict=True):
        if n_shared < _LEAST_SHARED * size:
            raise InputError(
                f"{name!r} shares only {n_shared:,} of its {size:,} genes "
                f"({listing(datasets[name].features[:3])}, ...) with "
                f"{list(datasets)[widest]!r}. Give data of one species, with one kind "
                "of gene name or with aliases in `genes`."
            )


def _new_genes(genes: pd.DataFrame, cells: Cells) -> pd.DataFrame:
    """The features of `cells` that `genes` lacks, with their ids as aliases."""
    found = find_genes(genes, cells.var) if len(genes) else np.array([], int)
    new = pd.DataFrame(
        {"gene": cells.features, "aliases": ensembl_ids(cells.var) or ""}
    )
    new = new.assign(role="").drop(index=found[found >= 0])
    # Data that have a gene under two names must not split it in two for all the others.
    return new[~new["gene"].isin(genes["aliases"].str.split("|").explode())]


def _rows(
    rows: NDArray[np.intp],
    slots: NDArray[np.int32],
    n_genes: int,
    block: Block,
    start: int,
) -> Block:
    return pick(rows_within(rows, block, start), slots, n_genes)


def rows_within(rows: NDArray[np.intp], block: Block, start: int) -> Block:
    """Those of the data's sorted `rows` that lie in this block."""
    here = rows[slice(*np.searchsorted(rows, [start, start + block.shape[0]]))]
    return as_block(block[here - start])
