# Writing into each kind of object. NULL removes what is there.

objectKind <- function(x) {
    if (isPlain(x)) "plain" else containerKind(x)
}

# Seurat's keys hold only letters and digits.
plainKey <- function(key) {
    gsub("[._]", "", key)
}

cellTableOf <- function(x) {
    switch(objectKind(x), plain = x$cells, seurat = part(x, "meta.data"), SummarizedExperiment::colData(x))
}

extrasOf <- function(x) {
    as.list(switch(objectKind(x), plain = x, seurat = part(x, "misc"), S4Vectors::metadata(x)))
}

setExtras <- function(x, extras) {
    switch(objectKind(x), plain = x <- extras, seurat = attr(x, "misc") <- extras, S4Vectors::metadata(x) <- extras)
    x
}

# Seurat objects are written by their slots, since SeuratObject 5 refuses to change older ones.
setColumns <- function(x, columns) {
    if (!length(columns)) {
        return(x)
    }
    table <- cellTableOf(x)
    gone <- vapply(columns, is.null, NA)
    for (name in names(columns)[gone]) {
        table[[name]] <- NULL
    }
    if (!all(gone)) {
        table[names(columns)[!gone]] <- columns[!gone]
    }
    switch(objectKind(x),
        plain = x$cells <- table,
        seurat = attr(x, "meta.data") <- table,
        SummarizedExperiment::colData(x) <- table
    )
    x
}

setReduction <- function(x, name, axes) {
    switch(objectKind(x),
        plain = x$reductions[[name]] <- axes,
        seurat = attr(x, "reductions")[[name]] <- if (!is.null(axes)) {
            SeuratObject::CreateDimReducObject(
                axes,
                assay = assayNames(x)[1], key = paste0(plainKey(name), "_"), global = TRUE
            )
        },
        sce = SingleCellExperiment::reducedDim(x, name) <- axes,
        se = x <- setColumns(x, as.data.frame(`rownames<-`(axes, NULL)))
    )
    if (isPlain(x) && !length(x[["reductions"]])) {
        x$reductions <- NULL
    }
    x
}

# Features are found by `prefix` and their name, in Seurat and in scater alike. Other
# objects have no place for a second set of features, and keep them in the result.
setAssay <- function(x, name, prefix, values) {
    colnames(values) <- namesOfCells(x)
    if (objectKind(x) == "seurat") {
        rownames(values) <- make.unique(gsub("[_|]", "-", rownames(values)))
        assay <- SeuratObject::CreateAssayObject(data = values)
        SeuratObject::Key(assay) <- prefix
        attr(x, "assays")[[name]] <- assay
    } else if (objectKind(x) == "sce") {
        rownames(values) <- paste0(prefix, rownames(values))
        SingleCellExperiment::altExp(x, name) <- SingleCellExperiment::SingleCellExperiment(list(shap = values))
    }
    x
}

removeAssay <- function(x, name) {
    if (isSeurat(x)) {
        attr(x, "assays")[[name]] <- NULL
        if (part(x, "active.assay") == name) {
            attr(x, "active.assay") <- names(part(x, "assays"))[1]
        }
    } else {
        SingleCellExperiment::altExp(x, name) <- NULL
    }
    x
}

removeLayer <- function(x, name) {
    if (isSeurat(x)) {
        SeuratObject::LayerData(x, name) <- NULL
    } else {
        SummarizedExperiment::assay(x, name) <- NULL
    }
    x
}
