"""Mean profiles as nuclei would give them, for every type that has a profile or cells.

Most RNA in a nucleus is unspliced, so its counts of a gene grow with the gene's span on
the genome. Real nuclei are at hand for only a few types, and alone would teach that
nuclei are those types.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

# Nuclei gave span^0.8 times the counts of whole cells, in blood and in pancreas.
_POWERS = 0.5, 0.9
_SPANS = 2e3, 1e6
_FEWEST_CELLS, _FEWEST_GENES = 15, 11_000
_NUCLEAR = ["swanson2021", "tosti2021"]
_LABELS = ["study_group", "broad", "fine"]


def nuclear_profiles(
    datasets: Iterable[anndata.AnnData],
    profiles: Iterable[anndata.AnnData],
    rng: np.random.Generator,
) -> anndata.AnnData:
    """Each keeps its study, and so is held out with it."""
    parts = [*(it for adata in datasets for it in _means(adata)), *profiles]
    values = pd.concat([it.to_df() for it in parts], ignore_index=True)
    obs = pd.concat([it.obs[_LABELS].astype(object) for it in parts], ignore_index=True)
    spans = pd.read_csv(Path(__file__).with_name("gene_spans.csv.gz"), index_col="gene")
    spans = spans["span"].reindex(values.columns).fillna(spans["span"].median())
    values *= spans.clip(*_SPANS).to_numpy() ** rng.uniform(*_POWERS, (len(obs), 1))
    values = values.div(values.sum(axis=1) / 1e4, axis=0).astype(np.float32)
    return anndata.AnnData(values.rename(index=str), obs.rename(index=str))


def _means(adata: anndata.AnnData) -> Iterator[anndata.AnnData]:
    """One for each of the source's own labels, if it measured most genes of whole cells."""
    obs = adata.obs
    if adata.n_vars < _FEWEST_GENES:
        return
    kinds = obs[[*_LABELS, *{"label"} & set(obs)]].astype(object).fillna("")
    for (study, broad, *_), rows in kinds.groupby(list(kinds)).indices.items():
        if broad and study not in _NUCLEAR and len(rows) >= _FEWEST_CELLS:
            counts = sparse.csr_array(adata.X[rows])
            mean = (1 / counts.sum(axis=1)) @ counts
            yield anndata.AnnData(mean[None], obs.iloc[rows[:1]], adata.var)
