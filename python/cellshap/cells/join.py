"""Several data sets as one, on the features that they share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from cellshap.cells.blocks import by_rows, glimpse
from cellshap.cells.names import ensembl_ids, feature_names, made_unique, match_features
from cellshap.cells.scale import ScaledValuesError, find_scale
from cellshap.errors import InputError, listing
from cellshap.terms import NOTES

_FEWEST_VALUES = 50
_LARGEST_PANEL = 100
_LARGEST_TRANSFORMED, _SMALLEST_RAW = 15, 50


def join(parts: Mapping[str, AnnData], key: str) -> AnnData:
    """Stack the parts in memory, with their names in the new `obs` column `key`.

    A feature, layer or `obsm` entry is kept if every part has it, so nothing is
    filled with zeros. What was left out is told in `uns["cellshap_notes"]`.
    """
    if not parts:
        raise InputError("There are no data sets to join. Give at least one.")
    notes = _notes(parts)
    uns = _shared_uns(parts)
    var, columns = _shared_features({n: p.var for n, p in parts.items()}, bool(uns))
    if lost := _lost(parts, columns):
        notes.append(
            f"Features that some data sets lack were left out ({len(lost):,}, with "
            f"{len(var):,} kept): {listing(lost, 6)}."
        )
    layers = {
        name: {n: p.layers[name] for n, p in parts.items()}
        for name in _shared_keys([part.layers for part in parts.values()])
    }
    main = {name: part.X for name, part in parts.items()}
    if mixed := _mixed_scales(main):
        if "counts" not in layers or _mixed_scales(layers["counts"]):
            raise InputError(f"{mixed}. Give all as raw counts or intensities.")
        main = layers["counts"]
        notes.append(f"{mixed}, so the layer 'counts' was used.")
    joined = AnnData(
        X=_stack(main, columns),
        obs=_obs(parts, key),
        var=var,
        layers={
            n: _stack(m, columns) for n, m in layers.items() if not _mixed_scales(m)
        },
        uns={**uns, NOTES: notes},
    )
    for name in _shared_keys([part.obsm for part in parts.values()]):
        values = [part.obsm[name] for part in parts.values()]
        if all(isinstance(value, pd.DataFrame) for value in values):
            joined.obsm[name] = pd.concat(values, join="inner").set_axis(
                joined.obs_names
            )
        elif all(
            isinstance(v, np.ndarray) and v.shape[1:] == values[0].shape[1:]
            for v in values
        ):
            joined.obsm[name] = np.concatenate(values)
    raws = {name: part.raw for name, part in parts.items()}
    if None not in raws.values():
        matrices = {name: raw.X for name, raw in raws.items()}
        if not _mixed_scales(matrices):
            var, columns = _shared_features(
                {n: r.var for n, r in raws.items()}, bool(uns)
            )
            joined.raw = AnnData(X=_stack(matrices, columns), var=var)
    return joined


def _shared_features(
    tables: Mapping[str, pd.DataFrame], markers: bool
) -> tuple[pd.DataFrame, list[NDArray[np.intp]]]:
    """The shared features, in the first table's order, and their positions."""
    first = next(iter(tables.values()))
    shared = np.ones(len(first), dtype=bool)
    columns = []
    for name, var in tables.items():
        positions = _positions(first, var, markers)
        shared &= positions >= 0
        if not shared.any():
            raise InputError(
                f"{name!r} shares no features with the data sets before it: it has "
                f"{listing(var.index, 3)}, and they have {listing(first.index, 3)}. "
                "Give data of one species and panel, with one kind of name."
            )
        columns.append(positions)
    var = first[shared].copy()
    var.index = made_unique(var.index)
    return var, [positions[shared] for positions in columns]


def _positions(
    first: pd.DataFrame, var: pd.DataFrame, markers: bool
) -> NDArray[np.intp]:
    if first.index.equals(var.index) and not first.index.str.isdigit().all():
        return np.arange(len(first))
    # Ids come first, since symbols change between releases of a genome.
    ids = ensembl_ids(first) or []
    by_id = match_features(ids, var) if ids else -1
    # Genes match by case too, or mouse would pass for human.
    by_name = match_features(feature_names(first), var, any_case=markers)
    positions = np.where(by_id >= 0, by_id, by_name)
    return np.where(pd.Index(positions).duplicated(), -1, positions)


def _lost(
    parts: Mapping[str, AnnData], columns: Sequence[NDArray[np.intp]]
) -> list[str]:
    lost: dict[str, None] = {}
    for part, kept in zip(parts.values(), columns, strict=True):
        if len(kept) < part.n_vars:
            lost |= dict.fromkeys(feature_names(part.var).delete(kept))
    return list(lost)


def _mixed_scales(matrices: Mapping[str, Any]) -> str | None:
    """Say how the matrices' scales differ, if they do."""
    by_scale = {scale: name for name, m in matrices.items() if (scale := _scale(m))}
    if len(by_scale) <= 1:
        return None
    (one, first), (other, second), *_ = by_scale.items()
    return f"{first!r} holds {one}, but {second!r} holds {other}"


def _scale(matrix: Any) -> str | None:
    """What a matrix holds, or None if that cannot be told."""
    if matrix is None:
        return "no values"
    sample = glimpse(by_rows(matrix)) if matrix.shape[0] else None
    if sample is None or sample.nnz < _FEWEST_VALUES:
        return None
    if matrix.shape[1] <= _LARGEST_PANEL:
        # One gate or sample of a panel says little: go by the size of its values.
        largest = np.abs(sample.data).max()
        if largest > _SMALLEST_RAW or (sample.data % 1 == 0).all():
            return "raw values"
        return "transformed values" if largest < _LARGEST_TRANSFORMED else None
    try:
        scale = find_scale(sample)
    except ScaledValuesError:
        return "scaled values"
    if scale.base is None:
        return "counts" if scale.kind == "counts" else "normalised values"
    return f"log-normalised values (base {scale.base:.3g})"


def _stack(matrices: Mapping[str, Any], columns: Sequence[NDArray[np.intp]]) -> Any:
    if all(matrix is None for matrix in matrices.values()):
        return None
    blocks = []
    for matrix, kept in zip(matrices.values(), columns, strict=True):
        block = _in_memory(matrix)
        whole = np.array_equal(kept, np.arange(block.shape[1]))
        blocks.append(block if whole else block[:, kept])
    if any(sparse.issparse(block) for block in blocks):
        return sparse.vstack(
            [sparse.csr_matrix(block) for block in blocks], format="csr"
        )
    return np.concatenate(blocks)


def _in_memory(matrix: Any) -> Any:
    rows = matrix if sparse.issparse(matrix) else matrix[: matrix.shape[0]]
    rows = rows.compute() if hasattr(rows, "compute") else rows
    return sparse.csr_matrix(rows) if sparse.issparse(rows) else np.asarray(rows)


def _obs(parts: Mapping[str, AnnData], key: str) -> pd.DataFrame:
    tables = [part.obs for part in parts.values()]
    obs = pd.concat(tables, ignore_index=True)
    for column in obs.columns:
        pieces = [table[column] for table in tables if column in table]
        if all(isinstance(piece.dtype, pd.CategoricalDtype) for piece in pieces):
            levels = [level for piece in pieces for level in piece.cat.categories]
            obs[column] = pd.Categorical(obs[column], list(dict.fromkeys(levels)))
    codes = np.repeat(np.arange(len(parts)), [len(table) for table in tables])
    obs[key] = pd.Categorical.from_codes(codes, list(parts))
    cells = [cell for table in tables for cell in table.index.tolist()]
    if len(set(cells)) < len(cells):
        cells = made_unique(f"{c}_{n}" for c, n in zip(cells, obs[key], strict=True))
    return obs.set_axis(pd.Index(cells, dtype=str))


def _shared_uns(parts: Mapping[str, AnnData]) -> dict[str, Any]:
    by_kind = {
        p.uns.get("cytometry", {}).get("kind"): name for name, p in parts.items()
    }
    kinds = [kind for kind in by_kind if kind]
    if len(kinds) > 1:
        raise InputError(
            f"{by_kind['mass']!r} is mass cytometry, but {by_kind['flow']!r} is flow "
            "cytometry. Compare data from one kind of instrument."
        )
    return {"cytometry": {"kind": kinds[0]}} if kinds else {}


def _shared_keys(mappings: Sequence[Mapping[str, Any]]) -> list[str]:
    # Since anndata 0.13, X is the layer named None.
    return [k for k in mappings[0] if k and all(k in other for other in mappings)]


def _notes(parts: Mapping[str, AnnData]) -> list[str]:
    """Each part's notes once, naming the parts unless a note holds for all."""
    owners = defaultdict(list)
    for name, part in parts.items():
        for note in part.uns.get(NOTES, []):
            owners[str(note)].append(name)
    return [
        note if len(names) == len(parts) else f"{listing(names, 3)}: {note}"
        for note, names in owners.items()
    ]
