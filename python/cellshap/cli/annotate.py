"""`cellshap annotate`, `gate` and `train`."""

from typing import Any

import click

import cellshap
from cellshap.cli import options as shared
from cellshap.cli.options import PATH, given, names, option


@click.command(short_help="Label each cell, with a confidence.")
@shared.data
@option(
    "--model", "FILE", "From 'cellshap train'. Default: the shipped one.", type=PATH
)
@shared.layer
@option("--smooth", "N", "Average each cell with N neighbours.", type=int)
@option("--clusters", "COLUMN", "Give each of these clusters one label, by vote.")
@option("--explain", "LABEL", "Keep per-cell SHAP values: broad, fine, or one label.")
@shared.n_jobs
@shared.scheduler
@shared.reading
@shared.output
def annotate(data: tuple[str, ...], **options: Any) -> None:
    """Label each cell from its RNA, and say how sure the label is.

    DATA is one or more files, folders or sample sheets.
    """
    from cellshap.cli.job import Job

    options = given(options)
    job = Job("annotate", data, options)
    with job.cells() as adata:
        job.finish(cellshap.annotate(adata, **options))


@click.command(short_help="Label each cell from its surface proteins.")
@shared.data
@option("--tree", "FILE", "A table of gates. Default: human blood.", type=PATH)
@option(
    "--thresholds",
    "MARKER VALUE",
    "Set a threshold, in arcsinh units; may repeat.",
    type=(str, float),
    multiple=True,
)
@shared.reading
@shared.output
def gate(data: tuple[str, ...], **options: Any) -> None:
    """Label each cell by gates on its antibody counts.

    DATA is one or more files, folders or sample sheets.
    """
    from cellshap.cli.job import Job

    options = given(options)
    if "thresholds" in options:
        options["thresholds"] = dict(options["thresholds"])
    job = Job("gate", data, options)
    with job.cells() as adata:
        job.finish(cellshap.gate(adata, **options))


@click.command(short_help="Train an annotator on your own labels.")
@click.argument("data", nargs=-1)
@names(
    "--labels", "COLUMN", "One column of labels or two, coarse first.", required=True
)
@option(
    "--profiles",
    "FILE",
    "A reference of mean profiles or sorted bulk samples; may repeat.",
    multiple=True,
)
@option(
    "--coarse",
    "LABEL CLASS",
    "A class that a coarse label may be; repeat it for each.",
    nargs=2,
    multiple=True,
)
@option(
    "--prior",
    "LABEL FACTOR",
    "How many times as common a label will be in new data; may repeat.",
    type=(str, float),
    multiple=True,
)
@names(
    "--truth", "COLUMN", "Labels to score held-out cells against. Default: --labels."
)
@option("--groups", "COLUMN", "Cells to hold out together. Default: each data set.")
@shared.layer
@option("--n-genes", "N", "How many genes the model uses. Default: 1000.", type=int)
@option("--genes", "FILE", "A table of genes: gene, aliases, role.", type=PATH)
@option(
    "--ontology",
    "LABEL ID",
    "A label's Cell Ontology id; may repeat.",
    nargs=2,
    multiple=True,
)
@option("--search", "N", "Settings to try by cross-validation. Default: 0.", type=int)
@option("--evaluate/--no-evaluate", None, "Measure held-out accuracy. Default: yes.")
@shared.rng
@shared.n_jobs
@shared.reading
@shared.output
def train(data: tuple[str, ...], **options: Any) -> None:
    """Train a model for 'cellshap annotate --model OUT/model.cellshap'.

    DATA is one file, folder or sample sheet for each data set.
    """
    from cellshap.cli.job import Job

    options = given(options)
    for name in options.keys() & {"ontology", "prior"}:
        options[name] = dict(options[name])
    if pairs := options.get("coarse"):
        options["coarse"] = {
            label: [child for its, child in pairs if its == label] for label, _ in pairs
        }
    job = Job("train", [*data, *options.pop("profiles", ())], options)
    read = list(job.datasets().items())
    cells, means = dict(read[: len(data)]), dict(read[len(data) :])
    job.finish(cellshap.train(cells, profiles=means, **options))
