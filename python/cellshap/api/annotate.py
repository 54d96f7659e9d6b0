"""The front doors of the annotator: `annotate`, `gate` and `train`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cellshap import store, threads
from cellshap.annotation.model.model import Model
from cellshap.annotation.predict.pipeline import label_cells
from cellshap.annotation.predict.result import Annotation
from cellshap.annotation.train.gene_table import read_genes
from cellshap.api.inputs import as_anndata, as_seed
from cellshap.cells import open_cells
from cellshap.cells.names import made_unique
from cellshap.errors import InputError
from cellshap.gating.antibodies import antibody_counts
from cellshap.gating.gating_tree import read_tree
from cellshap.gating.result import Gating, gate_cells


def annotate(
    data: Any,
    *,
    model: Model | str | PathLike[str] | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    smooth: int = 0,
    clusters: str | None = None,
    explain: str | None = None,
    n_jobs: int | None = None,
) -> Annotation:
    """Say what each cell is, and how surely.

    By default a cell's label depends on that cell alone, and nothing is random.

    Args:
        data: An AnnData or a file, with counts or log-normalised values of all genes,
            named by symbols or Ensembl ids.
        model: From `cellshap.train`, or the file that it was saved to. The default is
            the shipped model for blood, tissues and tumours of human and mouse.
        layer: The matrix to read; "raw" is `.raw`. The default is X, or the counts if
            X is scaled.
        key_added: If given, each column of `.cells` is written into `obs` with this
            prefix: "cellshap" gives `cellshap_broad`, `cellshap_fine` and so on.
        smooth: Average each cell's probabilities with those of this many neighbours,
            found in `obsm["X_pca"]` if it is there, or else by the class scores.
        clusters: A column of `obs`. Each cluster's cells vote for one label.
        explain: Keep each cell's SHAP values: for its own "broad" or "fine" label, or
            for the label of this name. They take 8 kB a cell.
        n_jobs: The most threads to use. The default is all that the process may.

    Returns:
        An `Annotation`, whose `.cells` has a row for each input cell, in order.

    Raises:
        InputError: For another species, scaled values or too few of the model's genes.

    Example:
        >>> labels = cellshap.annotate(adata, key_added="cellshap")
        >>> labels.cells[["broad", "broad_confidence", "fine"]]
    """
    with threads.limit(n_jobs):
        chosen = None if model is None else _as_model(model)
        adata = as_anndata(data)
        cells = open_cells(adata, layer=layer)
        result = label_cells(
            cells, chosen, smooth=smooth, clusters=clusters, explain=explain
        )
    if key_added is not None:
        result.add_to(adata.obs, key_added)
    result.warn()
    return result


def gate(
    data: Any,
    *,
    tree: pd.DataFrame | str | PathLike[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    key_added: str | None = None,
) -> Gating:
    """Label the cells of one CITE-seq run by their surface proteins.

    Args:
        data: An AnnData or a file, with raw antibody counts in `obsm["protein"]` or
            among the features of X.
        tree: The gates, as a table or CSV file like the result's `.tree`. The default
            is for human blood, after Maecker et al. (2012).
        thresholds: By marker, as arcsinh(count / 5), in place of those found.
        key_added: If given, each column of `.cells` is written into `obs` with this
            prefix. "gate" gives `gate_broad` and `gate_fine`, ready for `train`.

    Returns:
        A `Gating`, whose `.cells` has a row for each input cell, in order.

    Example:
        >>> gating = cellshap.gate(adata, thresholds={"CD56": 3.0}, key_added="gate")
        >>> gating.gates
    """
    adata = as_anndata(data)
    result = gate_cells(antibody_counts(adata), read_tree(tree), thresholds or {})
    if key_added is not None:
        result.add_to(adata.obs, key_added)
    result.warn()
    return result


def train(
    datasets: Any = None,
    *,
    labels: str | Sequence[str],
    profiles: Any = None,
    coarse: Mapping[str, Sequence[str]] | None = None,
    prior: Mapping[str, float] | None = None,
    truth: str | Sequence[str] | None = None,
    groups: str | None = None,
    layer: str | None = None,
    n_genes: int = 1000,
    genes: pd.DataFrame | str | PathLike[str] | None = None,
    ontology: Mapping[str, str] | None = None,
    search: int = 0,
    evaluate: bool | str = True,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> Model:
    """Train a model for `annotate` on labelled cells of any tissue or species.

    Args:
        datasets: An AnnData or a file, a list of them, or a dict of them by name.
            They need not have the same genes or the same cell types.
        labels: A column of `obs`, or two with the coarser first. Cells with no coarse
            label are left out, as are labels whose `<column>_quality` is 1. Cells
            with only a coarse label still teach it.
        profiles: References whose rows are mean profiles or sorted bulk samples, given
            like `datasets`, beside them or alone. Values may be counts, normalised or
            logged, and NaN where a gene was not measured.
        coarse: Labels that are no class, each with the classes that it may be, as
            `{"Myeloid": ["Monocyte", "DC"]}`. By default "T" is one beside "CD4 T" and
            "CD8 T"; `{}` makes it a class.
        prior: Labels that will be commoner or rarer in new data than in these, each
            with a factor, as `{"Macrophage": 2}`.
        truth: Columns like `labels`, which held-out cells are scored against in their
            place. Cells that are blank in them are not scored.
        groups: A column of `obs`, such as the study or donor, whose values are held
            out in turn. The default is each data set, or fifths of a single one.
        layer: The matrix to read in each data set; "raw" is `.raw`.
        n_genes: How many genes to choose.
        genes: A table or CSV file with the columns `gene`, `aliases` (joined by "|")
            and `role`: "ignore" for genes not to use, "inside" for genes that only the
            labelled types express, and "outside" for genes that they never do.
        ontology: Each label's Cell Ontology id.
        search: How many settings to try, by 5-fold cross-validation.
        evaluate: Whether to test on held-out cells and calibrate confidence by them,
            which costs one more fit a group. The name of a true/false column of `obs`
            tests only those cells.
        rng: The seed.
        n_jobs: The most threads to use. The default is all that the process may.

    Returns:
        A `Model`, with its held-out figures.

    Example:
        >>> model = cellshap.train([first, second], labels="cell_type")
        >>> cellshap.annotate(third, model=model)
    """
    from cellshap.annotation.train.pipeline import Options, train_model
    from cellshap.annotation.train.profiles import drawn_cells

    options = Options(
        labels=[labels] if isinstance(labels, str) else list(labels),
        groups=groups,
        coarse=coarse,
        prior=prior or {},
        truth=[truth] if isinstance(truth, str) else truth,
        n_genes=n_genes,
        genes=read_genes(genes),
        ontology=ontology or {},
        search=search,
        evaluate=evaluate,
    )
    real, means = _named(datasets, "data set"), _named(profiles, "profiles")
    if not real and not means:
        raise InputError("`datasets` is empty. Give at least one labelled data set.")
    names = made_unique(name for name, _ in real + means)
    generator = np.random.default_rng(as_seed(rng))
    with threads.limit(n_jobs):
        opened = [open_cells(as_anndata(data), layer=layer) for _, data in real]
        drawn = [
            drawn_cells(as_anndata(it), options.labels, generator) for _, it in means
        ]
        model = train_model(
            dict(zip(names, opened, strict=False)),
            dict(zip(names[len(real) :], drawn, strict=True)),
            options,
            generator,
        )
    model.warn()
    return model


def _named(datasets: Any, noun: str) -> list[tuple[str, Any]]:
    if datasets is None:
        return []
    if isinstance(datasets, Mapping):
        return [(str(name), data) for name, data in datasets.items()]
    parts = datasets if isinstance(datasets, list | tuple) else [datasets]
    return [
        (Path(part).stem if isinstance(part, str | PathLike) else f"{noun} {at}", part)
        for at, part in enumerate(parts, start=1)
    ]


def _as_model(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, str | PathLike):
        bundle = store.read(model)
        if bundle.kind == Model.kind:
            return Model.from_bundle(bundle)
    raise InputError(
        "`model` is not a model. Give what training returned, or the file that it was "
        "saved to."
    )
