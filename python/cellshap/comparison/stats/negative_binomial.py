"""A negative binomial regression for each gene, by Fisher scoring.

log μ = log size + a level for each block + columns × coefficients, with variance
μ + τμ². The levels are eliminated from each step, so pairs cost no more than singles.
Genes are fitted a tile at a time, in the innermost loops, which the processor vectorises.
Single precision finds the fit, and double precision gives its likelihood.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellshap import threads
from cellshap.comparison.design.design_matrix import Design
from cellshap.comparison.design.projection import Array
from cellshap.threads import kernel

PRIOR_COUNT = 0.125  # in a unit of average size, as in edgeR: keeps fold changes finite
_MOST_STEPS = 40
_CLOSE_ENOUGH = 1e-3  # the gain in χ² at which the steps end
_TILE = 64
_WORTH_THREADS = 2**18  # counts
_ONE = np.float32(1)  # a plain 1 would make a whole loop double precision


class Fit(NamedTuple):
    """Arrays are by gene, or units by genes."""

    log_fold: Array  # natural
    information: Array  # 1 / its variance
    likelihood_ratio: Array  # twice the gain in log likelihood from the effect
    chi_square: Array  # of the residuals, over the design's noise
    df_share: Array  # of the design's degrees of freedom, those that zeros leave
    score: Array  # the slope of the log likelihood where there is no effect
    residuals: NDArray[np.float32]
    influence: NDArray[np.float32]  # what one more count would add to the score


class _Model(NamedTuple):
    """Arrays are by unit."""

    sizes: NDArray[np.float32]  # with a mean of 1
    tau: NDArray[np.float32]
    block: NDArray[np.intp]
    columns: NDArray[np.float32]  # covariates, then the effect; by unit


class _Tile(NamedTuple):
    """The state of a fit. The last axis is genes, and the one before it units."""

    y: Any
    mu: Any
    weight: Any
    slope: Any  # of the log likelihood in log μ
    free: Any  # each column, less what the levels and the columns before it can fit
    step: Any
    by_block: Any  # two sums, and a spare
    by_column: Any  # each one's information, and its coefficient's next step


def fit(counts: NDArray[Any], sizes: Array, dispersion: Array, design: Design) -> Fit:
    """`counts` is units by genes, and `dispersion` is each unit's τ."""
    columns = np.vstack([design.covariates.T, design.effect])
    # Single precision could not tell apart large and similar values, such as years.
    columns -= columns.mean(axis=1, keepdims=True)
    single = partial(np.ascontiguousarray, dtype=np.float32)
    model = _Model(
        single(sizes / sizes.mean()), single(dispersion), design.block, single(columns)
    )
    counts, (n_units, n_genes) = single(counts), counts.shape
    shapes: list[Any] = [(n_units,)] * 4 + [columns.shape] + [(n_units,)]
    shapes += [(3, design.block.max() + 1), (2, len(columns))]
    slopes = design.replicate if design.has_slopes else np.empty(0, np.intp)
    by_gene, by_unit = np.empty((6, n_genes)), np.empty((2, *counts.shape), np.float32)

    def fit_tiles(starts: NDArray[np.intp]) -> None:
        tile = _Tile(*(np.zeros((*shape, _TILE), np.float32) for shape in shapes))
        _fit_genes(
            counts, starts, model, tile, slopes, design.pair < 0, by_gene, by_unit
        )

    n_parts = threads.count() if counts.size > _WORTH_THREADS else 1
    parts = np.array_split(np.arange(0, n_genes, _TILE), n_parts)
    list(threads.ordered_map(fit_tiles, parts))
    return Fit(*by_gene, *by_unit)


@kernel
def _fit_genes(
    counts: Any,
    starts: Any,
    model: Any,
    tile: Any,
    slopes: Any,
    is_single: Any,
    by_gene: Any,
    by_unit: Any,
) -> None:
    n_columns, null = len(model.columns), np.empty_like(tile.mu)
    for start in starts:
        width, found = min(_TILE, counts.shape[1] - start), np.zeros((6, _TILE))
        _start(counts, start, width, model, tile)
        _maximise(model, tile, n_columns - 1, found[0])
        for unit in range(len(counts)):
            own, influence = tile.free[-1, unit], by_unit[1, unit, start:]
            for gene in range(_TILE):
                null[unit, gene] = tile.mu[unit, gene]
                found[5, gene] += own[gene] * tile.slope[unit, gene]
            for gene in range(width):
                influence[gene] = own[gene] * tile.weight[unit, gene] / null[unit, gene]
        _maximise(model, tile, n_columns, found[0])
        _likelihood_ratio(model, tile, null, found[2])
        for unit in range(len(counts)):
            prior, t = np.float32(PRIOR_COUNT) * model.sizes[unit], model.tau[unit]
            y, mu, residuals = tile.y[unit], tile.mu[unit], by_unit[0, unit, start:]
            for gene in range(width):
                # Pearson's, but as large for half the mean as for twice it, like a deviance.
                typical = (mu[gene] + y[gene] + y[gene]) * np.float32(1 / 3)
                residuals[gene] = (y[gene] - mu[gene]) / np.sqrt(
                    mu[gene] * (_ONE + t * typical)
                )
            for gene in range(width):
                found[3, gene] += residuals[gene] * residuals[gene]
                found[4, gene] += _ONE - prior / max(mu[gene], prior)
        if len(slopes):
            _chi_square_of_slopes(tile, slopes, is_single, found[3])
        for gene in range(width):
            found[1, gene] = tile.by_column[0, -1, gene]
            found[4, gene] /= len(counts)
            for which in range(6):
                by_gene[which, start + gene] = found[which, gene]


@kernel
def _start(counts: Any, start: int, width: int, model: Any, tile: Any) -> None:
    """Each block's Poisson fit. Lanes beyond the last gene hold the prior alone."""
    totals, block_sizes = tile.by_block[0], np.zeros(len(counts), np.float32)
    totals.fill(0)
    for unit in range(len(counts)):
        y, given = tile.y[unit], counts[unit, start:]
        y.fill(np.float32(PRIOR_COUNT) * model.sizes[unit])
        for gene in range(width):
            y[gene] += given[gene]
        _add(totals[model.block[unit]], y, _ONE)
        block_sizes[model.block[unit]] += model.sizes[unit]
    for unit in range(len(counts)):
        at = model.block[unit]
        share = model.sizes[unit] / block_sizes[at]
        for gene in range(_TILE):
            tile.mu[unit, gene] = totals[at, gene] * share
    _weigh(model, tile)


@kernel
def _maximise(model: Any, tile: Any, n_fitted: int, log_fold: Any) -> None:
    """Move μ to its best fit with the first columns, and add up the effect's steps."""
    mass, pull = tile.by_block[0], tile.by_block[1]
    lengths, changes = tile.by_column[0], tile.by_column[1]
    for number in range(_MOST_STEPS + 1):
        gain, part = np.zeros(_TILE, np.float32), np.zeros(_TILE, np.float32)
        for at in range(len(mass)):
            _add_products(gain, mass[at], pull[at], pull[at])
        for column in range(n_fitted):
            _add_products(gain, lengths[column], changes[column], changes[column])
        if number == _MOST_STEPS or gain.max() < _CLOSE_ENOUGH:
            break
        for unit in range(len(tile.y)):
            step, own = tile.step[unit], pull[model.block[unit]]
            for gene in range(_TILE):
                step[gene] = own[gene]
            for column in range(n_fitted):
                change, free = changes[column], tile.free[column, unit]
                for gene in range(_TILE):
                    step[gene] += change[gene] * free[gene]
            for gene in range(_TILE):
                part[gene] = max(part[gene], abs(step[gene]))
        for gene in range(_TILE):  # long steps overshoot, and a gene that is done waits
            part[gene] = min(1.0, 2 / part[gene]) * (1 if number < 8 else 0.5)
            part[gene] *= gain[gene] >= _CLOSE_ENOUGH
            log_fold[gene] += (
                part[gene] * changes[-1, gene] * (n_fitted == len(changes))
            )
        for unit in range(len(tile.y)):
            step, mu = tile.step[unit], tile.mu[unit]
            for gene in range(_TILE):
                mu[gene] *= _exp(part[gene] * step[gene])
        _weigh(model, tile)
    for gene in range(_TILE):
        log_fold[gene] += changes[-1, gene] * (n_fitted == len(changes))


@kernel
def _weigh(model: Any, tile: Any) -> None:
    """All that the next step needs, at the present μ, by weighted Gram-Schmidt."""
    mass, pull, means = tile.by_block[0], tile.by_block[1], tile.by_block[2]
    lengths, changes = tile.by_column[0], tile.by_column[1]
    weight, slope, units = tile.weight, tile.slope, range(len(tile.y))
    tile.by_block.fill(0)
    tile.by_column.fill(0)
    for unit in units:
        y, mu, tau, at = tile.y[unit], tile.mu[unit], model.tau[unit], model.block[unit]
        own_weight, own_slope = weight[unit], slope[unit]
        for gene in range(_TILE):
            damping = _ONE / (_ONE + tau * mu[gene])
            own_weight[gene] = mu[gene] * damping
            own_slope[gene] = (y[gene] - mu[gene]) * damping
        _add(mass[at], own_weight, _ONE)
        _add(pull[at], own_slope, _ONE)
    _divide(pull, mass)
    for column in range(len(lengths)):
        values, free = model.columns[column], tile.free[column]
        means.fill(0)
        for unit in units:
            _add(means[model.block[unit]], weight[unit], values[unit])
        _divide(means, mass)
        for unit in units:
            own, mean, value = free[unit], means[model.block[unit]], values[unit]
            for gene in range(_TILE):
                own[gene] = value - mean[gene]
        for earlier in range(column):
            overlap, other = np.zeros(_TILE, np.float32), tile.free[earlier]
            for unit in units:
                _add_products(overlap, weight[unit], other[unit], free[unit])
            for gene in range(_TILE):
                overlap[gene] /= lengths[earlier, gene]
            for unit in units:
                for gene in range(_TILE):
                    free[unit, gene] -= overlap[gene] * other[unit, gene]
        length, change = lengths[column], changes[column]
        for unit in units:
            own, own_slope = free[unit], slope[unit]
            _add_products(length, weight[unit], own, own)
            for gene in range(_TILE):
                change[gene] += own[gene] * own_slope[gene]
        for gene in range(_TILE):
            change[gene] /= length[gene]


@kernel
def _likelihood_ratio(model: Any, tile: Any, null: Any, total: Any) -> None:
    """2 Σ y log(μ / μ₀) - (y + 1/τ) log((1 + τμ) / (1 + τμ₀)), with μ₀ the null's."""
    for unit in range(len(null)):
        y, mu, t = tile.y[unit], tile.mu[unit], np.float64(model.tau[unit])
        for gene in range(_TILE):
            before, after = np.float64(null[unit, gene]), np.float64(mu[gene])
            move, spread = (
                _log(after / before),
                _log((1 + t * after) / (1 + t * before)),
            )
            total[gene] += 2 * (y[gene] * move - (y[gene] + 1 / t) * spread)
    for gene in range(_TILE):
        total[gene] = max(total[gene], 0.0)


@kernel
def _chi_square_of_slopes(
    tile: Any, replicate: Any, is_single: Any, total: Any
) -> None:
    sums = np.zeros((2, len(replicate), _TILE))
    for unit in range(len(replicate)):
        for gene in range(_TILE):
            own = _ONE if is_single[unit] else tile.free[-1, unit, gene]
            sums[0, replicate[unit], gene] += own * tile.slope[unit, gene]
            sums[1, replicate[unit], gene] += own * own * tile.weight[unit, gene]
    total.fill(0)
    for at in range(len(replicate)):
        for gene in range(_TILE):
            total[gene] += sums[0, at, gene] ** 2 / (sums[1, at, gene] + 1e-12)


@kernel
def _add(total: Any, values: Any, factor: Any) -> None:
    for gene in range(_TILE):
        total[gene] += factor * values[gene]


@kernel
def _add_products(total: Any, weight: Any, one: Any, other: Any) -> None:
    for gene in range(_TILE):
        total[gene] += weight[gene] * one[gene] * other[gene]


@kernel
def _divide(sums: Any, mass: Any) -> None:
    for at in range(len(sums)):
        for gene in range(_TILE):
            sums[at, gene] /= mass[at, gene]


@kernel
def _exp(x: Any) -> Any:
    """Unlike the library's, this and `_log` vectorise. It is for x from -2 to 2."""
    x *= np.float32(1 / 16)
    rest = x * np.float32(1 / 720) + np.float32(1 / 120)
    rest = (rest * x + np.float32(1 / 24)) * x + np.float32(1 / 6)
    rise = ((rest * x + np.float32(1 / 2)) * x + _ONE) * x
    for _ in range(4):
        rise *= rise + np.float32(2)
    return _ONE + rise


@kernel
def _log(x: float) -> float:
    """From the exponent, and the series of 2 atanh for the rest."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # so that the rest is from √½ to √2
    rest = np.int64(bits - (exponent << 52)).view(np.float64)
    s, series = (rest - 1) / (rest + 1), 0.0
    for odd in range(13, 0, -2):
        series = series * (s * s) + 1 / odd
    return float(np.int32(exponent) * np.log(2) + 2 * s * series)
