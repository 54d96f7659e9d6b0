"""Every gene's change in every cell type, and its level in every sample.

Where all of that does not fit, a type's later genes lose their samples' values first,
then all but their change and its significance.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from cellshap.pl.choose import change_column
from cellshap.report.packing import Packed, Room, pack, size
from cellshap.report.tables import Digits, table, with_calls

if TYPE_CHECKING:
    from cellshap.comparison.results.result import Comparison

CASE = ["contrast", "cell_type"]
_SHARE = 0.8  # of the room, for the table of genes; the samples' values get the rest
_FEWEST_BYTES = 6  # for a row of that table
_TRIAL_FEATURES = 100
_SMALL = 5_000_000  # values: more than these are not tried at three decimals
_MOST_BRIEF = 30_000_000
_BRIEF = Digits("decimals", 1)
_STEPS = (
    0.1,
    0.5,
    None,
)  # for the changes that are not significant: the first that fits


def gene_data(
    result: "Comparison", samples: pd.DataFrame, room: Room
) -> dict[str, Any]:
    """`samples` are the rows of the result's that the page holds."""
    change = change_column(result.genes)
    titles = _titles(result, change)
    genes = result.genes[[*CASE, *titles, f"{change}_high"]]
    names = pd.Index(result.features["gene"])
    genes = genes.astype(dict.fromkeys([*CASE, "flag"], "category")).assign(
        gene=pd.Categorical.from_codes(names.get_indexer(genes["gene"]), names)
    )
    genes = with_calls(genes, genes[change].fillna(genes["delta"]))
    features = table(room, result.features, share=1)

    whole = None
    if len(genes) * _FEWEST_BYTES < _SHARE * room.left:
        whole = table(Room(room.left), genes, titles, within=CASE, share=_SHARE)
    brief = None
    if whole is None or whole["most"] is not None or not room.take(whole):
        brief = _brief(genes, change, room)
        whole = table(room, genes, titles, within=CASE, share=0.6)
    return {
        "tables": {"genes": whole, "features": features},
        "change": change,
        "brief": brief,
        "means": _means(result.means, samples, genes, room),
    }


def _titles(result: "Comparison", change: str) -> dict[str, str]:
    level = "CPM" if change == "log2_fold" else "Mean"
    return {
        "gene": result.info["feature_kind"].capitalize(),
        change: "log2 fold" if change == "log2_fold" else "Change",
        f"{change}_low": "95% interval",
        "padj": "Adjusted p",
        "pvalue": "p",
        "mean_reference": f"{level}, {{reference}}",
        "mean_test": f"{level}, {{test}}",
        "pct_reference": "% cells, {reference}",
        "pct_test": "% cells, {test}",
        "delta": "Change",
        "shap_score": "SHAP score",
        "specific": "Specific",
        "flag": "Flag",
    }


def _brief(genes: pd.DataFrame, change: str, room: Room) -> Packed | None:
    """Cases by features: each change to one decimal, and its flag or significance."""
    contrasts, types, names = (genes[name].cat for name in [*CASE, "gene"])
    shape = len(contrasts.categories), len(types.categories), len(names.categories)
    if np.prod(shape) > _MOST_BRIEF:
        return None
    place = np.ravel_multi_index((contrasts.codes, types.codes, names.codes), shape)
    is_significant, flags = genes["significant"].to_numpy(), genes["flag"].cat
    kinds = [*flags.categories, "up", "down"]
    calls = np.full(np.prod(shape), -1, np.int8)
    ways = len(kinds) - 1 - (genes["direction"] == "up").to_numpy()
    calls[place] = np.where(is_significant, ways, flags.codes)
    packed = {
        "contrasts": contrasts.categories.tolist(),
        "cell_types": types.categories.tolist(),
        "calls": pack(pd.Categorical.from_codes(calls, kinds)),
    }
    values, changes = genes[change].to_numpy(float), np.full(len(calls), np.nan)
    rounded = _BRIEF.round(values)
    for step in _STEPS:
        others = np.rint(values / step) * step if step else np.nan
        changes[place] = np.where(is_significant, rounded, _BRIEF.round(others))
        packed |= {"changes": pack(changes), "step": step}
        if room.take(packed, 0.85):
            return packed
    return None


def _means(
    means: Any, samples: pd.DataFrame, genes: pd.DataFrame, room: Room
) -> Packed:
    """For each cell type in turn, its leading features by its samples."""
    rows = samples.groupby("cell_type", observed=True).groups
    n_features = means.shape[1]
    every = dict.fromkeys(rows, np.arange(n_features))

    def packed(chosen: dict[str, Any], decimals: int) -> Packed:
        blocks = (
            means[np.ix_(rows[name], it)].T.ravel() for name, it in chosen.items()
        )
        values = union_categoricals([_rounded(it, decimals) for it in blocks], True)
        return {"cell_types": list(rows), "values": pack(values)}

    if len(samples) * n_features <= _SMALL:
        whole = packed(every, 3) | {"most": None}
        if room.take(whole):
            return whole
    order = _best_first(genes, list(rows))

    def build(most: int) -> Packed:
        if most == n_features:
            return packed(every, 2) | {"most": None}
        chosen = dict(zip(rows, order[:, :most], strict=True))
        return packed(chosen, 2) | {
            "most": most,
            "genes": pack(order[:, :most].ravel()),
        }

    # Leading features take more room than those of an even trial do.
    trial = order[:, :: n_features // _TRIAL_FEATURES + 1]
    each = size(packed(dict(zip(rows, trial, strict=True)), 2)) / trial.shape[1]
    return room.fill(build, n_features, 0.8 * each, 1)


def _rounded(values: Any, decimals: int) -> pd.Categorical:
    """Small values keep three decimals, or a weak gene's samples would all look alike."""
    values = values.astype(float)
    scale = np.where(np.abs(values) < 0.1, 1_000, 10**decimals)
    codes, levels = pd.factorize(np.rint(values * scale) / scale, size_hint=2**12)
    return pd.Categorical.from_codes(codes, levels, validate=False)


def _best_first(genes: pd.DataFrame, types: list[str]) -> Any:
    """Types by features, ordered by their best place in any contrast."""
    places = np.full((len(types), len(genes["gene"].cat.categories)), len(genes))
    own = pd.Index(types).get_indexer(genes["cell_type"].cat.categories)
    np.minimum.at(
        places,
        (own[genes["cell_type"].cat.codes], genes["gene"].cat.codes),
        genes.groupby(CASE, observed=True).cumcount().to_numpy(),
    )
    return np.argsort(places, axis=1, kind="stable")
