"""The figures that each kind of result gets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg

from cellshap import pl
from cellshap.errors import InputError
from cellshap.pl import choose, lookup

# A file's name, its plot, its fixed options, and which of the user's choices it takes.
Figures = dict[str, tuple[Any, dict[str, Any], tuple[str, ...]]]

_CONTRAST, _TYPE = ("contrast",), ("contrast", "cell_type")
_FINE = {"level": "fine"}
_FIGURES: dict[str, Figures] = {
    "comparison": {
        "ranking": (pl.ranking, {}, _CONTRAST),
        "contrasts": (pl.contrasts, {}, ()),
        "embedding": (pl.embedding, {}, _CONTRAST),
        "embedding_condition": (pl.embedding, {"color": "condition"}, _CONTRAST),
        "heatmap": (pl.heatmap, {}, ("contrast", "genes")),
        "pathways": (pl.pathways, {}, _CONTRAST),
        "similarity": (pl.similarity, {}, _CONTRAST),
        "markers": (pl.markers, {}, ()),
        "abundance": (pl.abundance, {}, ()),
        "abundance_change": (pl.abundance_change, {}, _CONTRAST),
        "volcano": (pl.volcano, {}, (*_TYPE, "genes")),
        "expression": (pl.expression, {}, ("contrast", "gene")),
        "responses": (pl.responses, {}, _TYPE),
        "subset": (pl.subset, {}, _TYPE),
        "sample_pca": (pl.sample_pca, {}, ("cell_type",)),
        "move": (pl.move, {}, _TYPE),
    },
    "annotation": {
        "label_map": (pl.label_map, {}, ()),
        "label_map_fine": (pl.label_map, {"color": "fine"}, ()),
        "label_counts": (pl.label_counts, {}, ()),
        "label_counts_fine": (pl.label_counts, _FINE, ()),
        "entropy": (pl.entropy, {}, ()),
        "label_genes": (pl.label_genes, {}, ("label",)),
    },
    "gating": {
        "gates": (pl.gates, {}, ()),
        "label_counts": (pl.label_counts, {}, ()),
        "label_counts_fine": (pl.label_counts, _FINE, ()),
    },
    "model": {
        "confusion": (pl.confusion, {}, ()),
        "confusion_fine": (pl.confusion, _FINE, ()),
        "cutoff": (pl.cutoff, {}, ()),
        "accuracy": (pl.accuracy, {}, ()),
        "label_genes": (pl.label_genes, {}, ("label",)),
    },
}
_DPI, _MOST_PIXELS = 150, 6_000


def file_names(kind: str, suffix: str) -> list[str]:
    return [f"{name}.{suffix}" for name in _FIGURES[kind]]


def draw(
    result: Any,
    kind: str,
    folder: Path,
    suffix: str,
    contrast: str | None = None,
    cell_type: str | None = None,
    genes: Sequence[str] | None = None,
) -> list[str]:
    """Write each figure that the result has something for, and give their names."""
    choices: dict[str, Any] = {"label": cell_type}
    if kind == "comparison":
        choices = _comparison_choices(result, contrast, cell_type, genes)
    elif contrast or genes or (cell_type and kind == "gating"):
        raise InputError(
            f"`contrast`, `cell_type` and `genes` do not suit this {kind}."
        )
    elif cell_type:
        pl.label_genes(result, cell_type)  # refuses a wrong name
    drawn = []
    for name, (plot, options, taken) in _FIGURES[kind].items():
        if name == "contrasts" and len(result.contrasts) < 2:
            continue
        try:
            figure = plot(result, **options, **{it: choices[it] for it in taken})
        except InputError:
            continue  # The names were checked, so the result lacks this plot's table.
        _save(figure, folder / f"{name}.{suffix}")
        drawn.append(name)
    return drawn


def _save(figure: Any, path: Path) -> None:
    dpi = min(_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
    if path.suffix == ".png":  # `savefig` would draw it twice
        figure.set_dpi(dpi)
        FigureCanvasAgg(figure).print_png(path, pil_kwargs={"compress_level": 3})
    else:
        figure.savefig(path, dpi=dpi)


def _comparison_choices(
    result: Any,
    contrast: str | None,
    cell_type: str | None,
    genes: Sequence[str] | None,
) -> dict[str, Any]:
    lookup.one_of("contrast", contrast, result.contrasts["contrast"])
    shown = genes = lookup.genes_named(result, "genes", genes) if genes else None
    if len(result.cell_types) or cell_type:
        row = lookup.type_row(result, contrast, cell_type)
        own = lookup.rows_of(result.genes, row["contrast"], row["cell_type"])
        shown = genes or list(choose.named_genes(own, 3)["gene"])
    return {"contrast": contrast, "cell_type": cell_type, "genes": genes, "gene": shown}
