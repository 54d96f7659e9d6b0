# The R half of r_overhead.py, which runs it. Prints seconds and bytes for each call.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
container <- arguments[2]
pkgload::load_all(quiet = TRUE, helpers = FALSE, export_all = FALSE)
options(cellshap.verbose = FALSE)

readSlot <- function(name, what) {
    path <- file.path(folder, name)
    readBin(path, what, file.size(path) / 4, size = 4)
}

build <- function(n = NULL) {
    cells <- utils::read.csv(file.path(folder, "cells.csv"), colClasses = "factor")
    genes <- gsub("_", "-", readLines(file.path(folder, "genes.txt")))
    rownames(cells) <- paste0("cell", seq_len(nrow(cells)))
    counts <- methods::new("dgCMatrix",
        x = readSlot("data", "double"), i = readSlot("indices", "integer"), p = readSlot("indptr", "integer"),
        Dim = c(length(genes), nrow(cells)), Dimnames = list(genes, rownames(cells))
    )
    if (!is.null(n)) {
        cells <- utils::head(cells, n)
        counts <- counts[, rownames(cells)]
    }
    if (container == "SingleCellExperiment") {
        return(SingleCellExperiment::SingleCellExperiment(list(counts = counts), colData = cells))
    }
    x <- SeuratObject::CreateSeuratObject(counts, meta.data = cells)
    if (container == "Seurat, split") {
        x[["RNA"]] <- split(x[["RNA"]], f = x$condition)
    }
    x
}

resident <- function(field) {
    1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

work <- switch(arguments[5],
    compare = function(x) cellshap::compareConditions(x, "condition", "cell_type", "donor", rng = 0),
    annotate = cellshap::annotateCells
)

x <- build()
invisible(work(build(as.integer(arguments[4]))))
for (call in seq_len(as.integer(arguments[3]))) {
    gc()
    cat("5", file = "/proc/self/clear_refs") # resets the peak
    before <- resident("VmRSS")
    seconds <- system.time(work(x))[["elapsed"]]
    cat(seconds, resident("VmHWM") - before, "\n")
}
