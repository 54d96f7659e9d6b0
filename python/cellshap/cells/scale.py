"""What a matrix's values are, and how they become counts or transformed intensities."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cellshap.cells.blocks import Block, from_arrays
from cellshap.cells.recover import recover_counts
from cellshap.errors import InputError, listing

TRANSFORMS = ("auto", "lognorm", "arcsinh", "none")
COFACTORS = {"mass": 5.0, "flow": 150.0}

_LARGEST_PANEL = 100  # features; more than any cytometer measures
_LARGEST_LOG = 20.0  # log2 of a million
_LARGEST_TOTAL = 1e9
_BASES = (float(np.e), 2.0, 10.0)
_DECIMAL_STEPS = (10, 100, 1000, 10_000)


class ScaledValuesError(InputError):
    """The values are scaled gene by gene, so counts cannot be had from them."""


@dataclass(frozen=True)
class Scale:
    """`counts` and `normalised` values decode to counts; the others to what is compared."""

    kind: Literal["counts", "normalised", "intensities", "ready"]
    base: float | None = None
    exact: bool = True
    cofactor: float = 1.0

    @property
    def gives_counts(self) -> bool:
        return self.kind in ("counts", "normalised")

    def decode(self, block: Block) -> Block:
        _require_finite(block)
        if self.gives_counts and block.data.min(initial=0) < 0:
            raise _scaled("Some values are negative")
        if self.kind == "normalised":
            return recover_counts(block, self.base, search=self.exact)[0]
        if self.kind == "intensities":
            values = np.arcsinh(block.data / np.float32(self.cofactor))
            return from_arrays(values, block.indices, block.indptr, block.shape)
        return block

    def __str__(self) -> str:
        if self.kind == "normalised":
            log = {0.0: "", 2.0: "log2-", 10.0: "log10-"}.get(self.base or 0.0, "log-")
            how = "recovered" if self.exact else "estimated"
            return f"counts, {how} from {log}normalised values"
        if self.kind == "intensities":
            return f"intensities, as arcsinh(x / {self.cofactor:g})"
        return "counts" if self.kind == "counts" else "values, used as they are"


def find_scale(
    sample: Block,
    transform: str = "auto",
    cofactor: float | None = None,
    instrument: str | None = None,
) -> Scale:
    """Tell the scale from a sample of cells. `instrument` is "mass" or "flow", if known."""
    if transform not in TRANSFORMS:
        raise InputError(f"`transform` is {transform!r}. Choose {listing(TRANSFORMS)}.")
    if cofactor is not None and not (cofactor > 0 and transform in ("auto", "arcsinh")):
        raise InputError('`cofactor` must be above 0, with `transform="arcsinh"`.')
    _require_finite(sample)
    if transform == "none":
        return Scale("ready")
    if transform == "arcsinh" or cofactor is not None:
        return Scale(
            "intensities", cofactor=cofactor or COFACTORS[instrument or "mass"]
        )
    if transform == "auto" and (instrument or sample.shape[1] <= _LARGEST_PANEL):
        return _panel_scale(sample, instrument)
    return _rna_scale(sample)


def _panel_scale(sample: Block, instrument: str | None) -> Scale:
    values = sample.toarray()
    is_small = np.abs(values).max() <= _LARGEST_LOG
    negative, zeros = values.min() < 0, np.mean(values == 0)
    spread = values.std(axis=0)
    centres = values.mean(axis=0)[spread > 0] / spread[spread > 0]
    if negative and centres.size and np.median(np.abs(centres)) < 0.15 and is_small:
        raise _scaled("The values are centred on zero")
    if instrument:
        raw = Scale("intensities", cofactor=COFACTORS[instrument])
        return Scale("ready") if is_small else raw
    if not negative:
        if _is_whole(sample).all():
            if zeros > 0.01 or np.median(values) < 50:
                return Scale("counts")
        elif normalised := _normalised(sample, linear=zeros > 0.1):
            return normalised
        elif zeros > 0.1 and _mostly_whole(sample):
            return Scale("counts")
    if is_small:
        return Scale("ready")
    # Mass cytometers spread their many zeros over -1..0; flow noise is far wider.
    if negative and np.mean(np.abs(values) <= 1) > 0.15:
        return Scale("intensities", cofactor=COFACTORS["mass"])
    raise InputError(
        f"These {sample.shape[1]} features could be counts, raw intensities or finished "
        'values. Set `transform`: "lognorm" for counts, "arcsinh" for intensities (with '
        '`cofactor` 5 for mass and 150 for flow cytometry), or "none".'
    )


def _rna_scale(sample: Block) -> Scale:
    if sample.data.min(initial=0) < 0:
        raise _scaled("Some values are negative")
    whole = _is_whole(sample)
    if whole.all():
        return Scale("counts")
    sample = sample[np.flatnonzero(~whole)]
    if normalised := _normalised(sample, linear=True):
        return normalised
    if _rare_genes_are_highest(sample):
        raise _scaled("The rarest genes have the highest values")
    if sample.data.max() > _LARGEST_LOG or _mostly_whole(sample):
        return Scale("counts")
    # Logs of corrected counts, or of some genes only. No cell sums to over a million.
    base = _BASES[0] if _totals(sample, _BASES[0]).max() < 1.01e6 else 2.0
    return Scale("normalised", base, exact=False)


def _normalised(sample: Block, *, linear: bool) -> Scale | None:
    """The scale on which cells are multiples of one count, or have one total."""
    sample = from_arrays(sample.data, sample.indices, sample.indptr, sample.shape)
    logs = _BASES if sample.data.max() <= _LARGEST_LOG else ()
    totals = {base: _totals(sample, base) for base in (*logs, None)}
    # Too large a base gives numbers so large that all of them pass for whole.
    bases: list[float | None] = [b for b in logs if totals[b].max() < _LARGEST_TOTAL]
    if linear:
        bases.append(None)
    exact = [_share_exact(sample, base) for base in bases]
    if max(exact, default=0) > 0.9:
        return Scale("normalised", bases[int(np.argmax(exact))])
    for base in bases:
        low, high = np.quantile(totals[base], [0.05, 0.95])
        if high < 1.02 * low:
            return Scale("normalised", base, exact=False)
    return None


def _share_exact(sample: Block, base: float | None) -> float:
    """The share of cells whose values are whole multiples of one count."""
    counts, exact = recover_counts(sample, base)
    # Values with two decimals are all multiples of 0.01, which is not a count.
    factors = counts.sum(axis=1) / np.maximum(sample.sum(axis=1), 1e-30)
    is_rounding = np.isclose(factors[:, None], _DECIMAL_STEPS, rtol=1e-4).any(axis=1)
    return 0.0 if is_rounding.mean() > 0.5 else float(exact.mean())


def _totals(sample: Block, base: float | None) -> Any:
    values = sample.astype(np.float64)
    return (values if base is None else (values * np.log(base)).expm1()).sum(axis=1)


def _is_whole(sample: Block) -> Any:
    """Which cells hold whole numbers only."""
    fractions = np.concatenate([[0], np.cumsum(sample.data != np.rint(sample.data))])
    return np.diff(fractions[sample.indptr]) == 0


def _mostly_whole(sample: Block) -> bool:
    """Corrected counts stay near whole numbers; logs are there by chance, one in five."""
    nearest = np.maximum(np.rint(sample.data), 1)
    return bool(np.mean(np.abs(sample.data - nearest) < 0.1) > 0.6)


def _rare_genes_are_highest(sample: Block) -> bool:
    """The mark of genes divided by their spread, without centring."""
    detected = np.bincount(sample.indices)
    seen = detected > 0
    level = np.bincount(sample.indices, sample.data)[seen] / detected[seen]
    if np.ptp(detected[seen]) == 0 or np.ptp(level) == 0:
        return False
    return bool(np.corrcoef(np.log(detected[seen]), np.log(level))[0, 1] < -0.6)


def _require_finite(block: Block) -> None:
    if not np.isfinite(block.data).all():
        raise InputError(
            "The matrix holds NaN or infinite values. Remove those cells or features, "
            "or choose another matrix with `layer`."
        )


def _scaled(evidence: str) -> ScaledValuesError:
    return ScaledValuesError(
        f"{evidence}, so the data are scaled or corrected, and no counts were found. "
        "Give raw counts or log-normalised values, with `layer` if they are in one."
    )
