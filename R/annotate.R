#' Label immune cells, with a confidence for each
#'
#' Gives each cell a broad and a fine label from its RNA. Cells that resemble nothing the
#' model knows are `"Unknown"`. The shipped model is for blood, tissues and tumours of human and mouse.
#'
#' @inheritParams compareConditions
#' @param model A model from [trainAnnotator()], or the path of a saved one. `NULL` is the shipped model.
#' @param keyAdded The prefix of the new columns. `NULL` returns the result in place of `x`.
#' @param smooth The number of neighbours to average each cell's prediction over. They are found in
#'   the object's PCA, if it has one.
#' @param clusters A column of clusters, or one value for each cell: the cells of a cluster vote on
#'   its label. `"ident"` is `Idents()` or `colLabels()`.
#' @param explain `"broad"`, `"fine"` or one label: keeps each cell's SHAP values for its own label,
#'   or for that one.
#' @return `x`, with the columns `cellshap_broad`, `cellshap_broad_confidence`, `cellshap_fine`,
#'   `cellshap_novelty`, `cellshap_ontology_id` and so on. A matrix comes back as
#'   `list(counts, cells)`. [getResult()] gives the whole result, a list of class
#'   `cellshap_annotation`, with the data frames `cells`, `labels`, `genes` and `probabilities`.
#' @examplesIf engineAvailable()
#' blood <- annotateCells(exampleCells())
#' table(blood$cells$cellshap_broad, blood$cells$cell_type)
#' @export
annotateCells <- function(x, model = NULL, layer = NULL, keyAdded = "cellshap", smooth = 0, clusters = NULL,
                          explain = NULL, nJobs = NULL, assay = NULL, colData = NULL) {
    x <- withCellTable(x, colData)
    checkKey(keyAdded, x, "annotation")
    if (!is.null(model)) {
        model <- if (is.character(model)) checkPath(model, "model") else checkResult(model, "model", "model")
    }
    data <- withColumns(takeApart(x, assay, layer), x, list(clusters = clusters))
    for (name in reductionNamesOf(x)) {
        kind <- tolower(sub("^X_", "", name))
        if (kind %in% c("umap", "tsne", if (isTRUE(smooth > 0)) "pca")) {
            data <- withAxes(data, paste0("X_", kind), reductionOf(x, name))
        }
    }
    arguments <- c(mget(c("data", "model", "smooth", "explain", "nJobs")), list(layer = data$layer), data$columns)
    resultOrObject(callEngine("annotate", arguments), x, keyAdded, data)
}

#' Label cells from their surface protein
#'
#' Gates CITE-seq antibody counts as a cytometrist would, with thresholds found from the data.
#' The labels can train an annotator.
#'
#' @inheritParams annotateCells
#' @param x A Seurat object with an ADT assay, a SingleCellExperiment with an ADT altExp, or a
#'   matrix of antibodies by cells.
#' @param tree The gates: a data frame like the result's `tree`, or the path of such a CSV file.
#' @param thresholds Named numbers, in `asinh(count / 5)`, that replace the thresholds found.
#' @param assay The assay or altExp of antibody counts. `NULL` finds it by its name.
#' @return `x`, with the columns `gate_broad`, `gate_fine`, `gate_broad_quality` and
#'   `gate_fine_quality`. [getResult()] gives the whole result, a list of class `cellshap_gating`,
#'   with the data frames `cells`, `labels`, `gates`, `tree` and `skipped`.
#' @examplesIf engineAvailable()
#' # Simulated counts of five antibodies on B and T cells.
#' set.seed(1)
#' stained <- cbind(B = c(0, 0, 0, 1, 0), CD4 = c(1, 1, 0, 0, 0), CD8 = c(1, 0, 1, 0, 0),
#'                  Mono = c(0, 0, 0, 0, 1))[, rep(1:4, 200)]
#' adt <- matrix(rpois(length(stained), 5 + 200 * stained), nrow = 5)
#' rownames(adt) <- c("CD3", "CD4", "CD8", "CD19", "CD14")
#' gateCells(adt, keyAdded = NULL)
#' @export
gateCells <- function(x, tree = NULL, thresholds = NULL, keyAdded = "gate", assay = NULL, layer = NULL,
                      colData = NULL) {
    x <- withCellTable(x, colData)
    checkKey(keyAdded, x, "gating")
    if (is.null(assay) && !isPlain(x) && length(proteinAssays(x))) {
        assay <- proteinAssays(x)[1]
    }
    data <- takeApart(x, assay, layer)
    if (isPlain(x) || !is.null(assay)) {
        data <- withProtein(data)
    } else if (!any(c("feature_types", "feature_type", "Type") %in% names(data$features))) {
        refuse("None of the assays ", quoted(assayNames(x)), " is named like antibody counts. Name one in `assay`.")
    }
    arguments <- list(data = data, tree = tableOrPath(tree, "tree"), thresholds = byName(thresholds, "thresholds"))
    resultOrObject(callEngine("gate", arguments), x, keyAdded, data)
}

#' Train an annotator on your own labels
#'
#' Learns labels from RNA, measures the accuracy on cells that were held out, and returns a model
#' for [annotateCells()].
#'
#' @inheritParams compareConditions
#' @param x One data set, as [compareConditions()] takes it, or a list of them.
#' @param labels One column of labels, or two, the coarse one first. `"ident"` is `Idents()` or
#'   `colLabels()`.
#' @param groups A column whose values are held out together, such as donors. By default each data
#'   set is held out in turn, and a single one is split five ways.
#' @param nGenes The number of genes that the model uses.
#' @param genes What is known of some genes: a data frame or CSV file with the columns `gene`,
#'   `aliases` (joined by `|`) and `role`. The role is `"ignore"` for genes not to use, `"inside"` for
#'   genes that only the labelled types express, and `"outside"` for genes that they never do.
#' @param ontology Cell Ontology ids, named by label.
#' @param search The number of settings to try by cross-validation.
#' @param evaluate `FALSE` skips measuring the accuracy.
#' @param profiles References whose columns are mean profiles or sorted bulk samples, such as
#'   celldex's, given like `x`, beside it or alone. `NA` marks a gene that was not measured.
#' @param coarse Labels that are no class, each with the classes that it may be, as
#'   `list(Myeloid = c("Monocyte", "DC"))`. By default `"T"` is one beside `"CD4 T"` and `"CD8 T"`;
#'   `list()` makes it a class.
#' @param prior Labels that will be commoner or rarer in new data than in these, each with a
#'   factor, as `c(Macrophage = 2)`.
#' @param truth Columns like `labels`, which held-out cells are scored against in their place.
#' @return A list of class `cellshap_model`, with the data frames `classes`, `genes`, `accuracy`,
#'   `per_class` and `confusion`, among others. Keep it with [saveResult()] or [saveRDS()].
#' @examplesIf engineAvailable()
#' blood <- exampleCells()
#' model <- trainAnnotator(blood, labels = "cell_type", nGenes = 100, evaluate = FALSE)
#' annotateCells(blood, model = model, keyAdded = NULL)
#' @export
trainAnnotator <- function(x = NULL, labels, groups = NULL, layer = NULL, nGenes = 1000, genes = NULL, ontology = NULL,
                           search = 0, evaluate = TRUE, rng = NULL, nJobs = NULL, assay = NULL, colData = NULL,
                           profiles = NULL, coarse = NULL, prior = NULL, truth = NULL) {
    if (missing(labels) || !is.character(labels) || !length(labels) %in% 1:2) {
        refuse("`labels` must name one column of labels, or two, the coarse one first.")
    }
    columns <- stats::setNames(as.list(labels), c("broad", "fine")[seq_along(labels)])
    others <- c(list(groups = groups), stats::setNames(as.list(truth), sprintf("truth%d", seq_along(truth))))
    datasets <- labelledSets(withCellTable(x, colData), c(columns, others), assay, layer)
    first <- if (length(datasets)) datasets[[1]]
    if (!is.null(coarse)) {
        classes <- lapply(byName(coarse, "coarse"), function(names) I(as.character(names)))
        coarse <- stats::setNames(classes, rlang::names2(classes))
    }
    callEngine("train", Filter(Negate(is.null), c(
        list(
            datasets = datasets, profiles = labelledSets(withCellTable(profiles), columns), labels = I(labels),
            groups = first$columns$groups, layer = first$layer, genes = tableOrPath(genes, "genes"),
            ontology = byName(ontology, "ontology"), prior = byName(prior, "prior"),
            truth = if (length(truth)) I(truth), rng = seed(rng)
        ),
        mget(c("coarse", "nGenes", "search", "evaluate", "nJobs"))
    )))
}

# One data set or several, as a list.
labelledSets <- function(x, columns, assay = NULL, layer = NULL) {
    if (!is.null(x)) {
        lapply(if (isSeveral(x)) lapply(x, withCellTable) else list(x), function(one) {
            withColumns(takeApart(one, assay, layer), one, columns)
        })
    }
}
