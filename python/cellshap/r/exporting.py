"""From an AnnData to R."""

from typing import Any

from anndata import AnnData

from cellshap.errors import InputError
from cellshap.r import naming
from cellshap.r.parts import Parts
from cellshap.r.session import call, repeated_names_allowed, start, warn_of_losses
from cellshap.terms import NOTES


def to_seurat(adata: AnnData) -> Any:
    """Convert to a Seurat 5 object, held by rpy2. Needs the R package SeuratObject.

    X is the layer `counts`, `data` or `scale.data`, as its values suggest, unless it
    came from R with a name. `obsm["protein"]` is the assay ADT. A `ConversionWarning`
    names all that is left out or renamed.
    """
    return _convert(adata, "seurat", "buildSeurat", "Seurat object")


def to_sce(adata: AnnData) -> Any:
    """Convert to a SingleCellExperiment, held by rpy2. Needs that R package.

    X is the assay `counts`, `logcounts` or `scaled`, as its values suggest, unless it
    came from R with a name. `obsm["protein"]` is the altExp ADT. A `ConversionWarning`
    names all that is left out.
    """
    return _convert(adata, "experiment", "buildExperiment", "SingleCellExperiment")


def _convert(adata: AnnData, target: str, builder: str, title: str) -> Any:
    start()
    from rpy2.robjects import RS4

    from cellshap.r.to_r import named_list

    if not isinstance(adata, AnnData):
        raise InputError(f"A {type(adata).__name__} was given. Give an AnnData.")
    lost: list[str] = []
    with repeated_names_allowed():
        parts = _take_apart(adata.to_memory(), target, lost)
    built = call(builder, named_list(parts, lost))
    warn_of_losses(lost, title)
    return RS4(built)


def _take_apart(adata: AnnData, target: str, lost: list[str]) -> dict[str, Any]:
    uns = dict(adata.uns)
    found = uns.get(naming.R_RECORD)
    came_from_r = isinstance(found, dict) and "look" in found
    record = uns.pop(naming.R_RECORD) if came_from_r else {}
    if came_from_r:
        uns.pop(NOTES, None)  # they tell of the way here
    parts = Parts(target, record)
    parts.add_matrices(adata)
    for key, values in adata.obsm.items():
        if not parts.add_obsm(key, values):
            lost.append(f"obsm/{key}")
    lost += [f"varm/{key}" for key in adata.varm]
    lost += [f"varp/{key}" for key in adata.varp]
    if parts.way_back:
        uns[naming.ANNDATA_RECORD] = parts.way_back

    obs = adata.obs.reset_index(drop=True)
    idents = obs.get(record.get("added_ident", record.get("ident")))
    if target == "seurat":
        obs = obs.drop(columns=record.get("added_ident", []), errors="ignore")
    return {
        "cells": adata.obs_names,
        "obs": obs,
        "assays": parts.ordered_assays(),
        "reductions": parts.reductions,
        "graphs": dict(adata.obsp),
        "misc": uns,
        "idents": idents,
        **{key: record.get(key) for key in ("default", "project", "internal")},
    }
