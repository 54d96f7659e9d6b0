test_that("a model trained in R survives both ways of saving it", {
    blood <- exampleBlood()
    first <- blood$cells$donor == blood$cells$donor[1]
    some <- function(cells) list(counts = blood$counts[, cells], cells = blood$cells[cells, ])
    model <- uncautioned(
        trainAnnotator(list(rest = some(!first)), "cell_type", nGenes = 100, evaluate = FALSE, rng = 0)
    )
    expect_s3_class(model, "cellshap_model")
    expect_output(print(model), "Tables:")

    labels <- uncautioned(annotateCells(some(first), model = unserialize(serialize(model, NULL)), keyAdded = NULL))
    expect_gt(mean(as.character(labels$cells$fine) == blood$cells$cell_type[first]), 0.9)
    path <- saveResult(model, withr::local_tempfile())
    expect_identical(uncautioned(annotateCells(some(first), model = path, keyAdded = NULL))$cells, labels$cells)
    expect_identical(loadResult(path), model)
    expectRefusal(annotateCells(blood, model = labels), "not a cellshap model")
})

test_that("SHAP values of the labels are written into the object", {
    x <- annotateCells(asSce(), explain = "broad", clusters = exampleBlood()$cells$cell_type)
    values <- getResult(x)$shap_values
    held <- SummarizedExperiment::assay(SingleCellExperiment::altExp(x, "cellshap_shap"))
    expect_identical(rownames(held), paste0("cellshapshap_", colnames(values)))
    expect_equal(unname(held), unname(t(values)))
})

test_that("antibodies are gated wherever they are kept", {
    x <- asSeurat()
    withr::local_seed(1)
    truth <- sample(c("B", "CD4 T", "CD8 T"), ncol(x), replace = TRUE)
    stained <- rbind(CD3 = truth != "B", CD4 = truth == "CD4 T", CD8 = truth == "CD8 T", CD19 = truth == "B")
    adt <- array(stats::rpois(length(stained), 5 + 200 * stained), dim(stained), list(rownames(stained), colnames(x)))
    expected <- gateCells(adt, keyAdded = NULL)
    expect_gt(mean(as.character(expected$cells$broad) == truth, na.rm = TRUE), 0.99)
    expect_gt(mean(!is.na(expected$cells$broad)), 0.9)

    expectRefusal(gateCells(x), "antibod")
    x[["ADT"]] <- SeuratObject::CreateAssayObject(counts = adt)
    expect_identical(unname(gateCells(x)$gate_broad), expected$cells$broad)
    sce <- asSce()
    SingleCellExperiment::altExp(sce, "Antibody Capture") <- SummarizedExperiment::SummarizedExperiment(adt)
    expect_identical(gateCells(sce, tree = expected$tree)$gate_broad, expected$cells$broad)

    moved <- gateCells(adt, thresholds = c(CD3 = 2.25), keyAdded = NULL)$gates
    expect_identical(unique(moved$threshold[moved$marker == "CD3"]), 2.25)
})

test_that("a model takes a prior, and is scored against the truth", {
    blood <- exampleBlood()
    blood$cells$gated <- replace(as.character(blood$cells$cell_type), blood$cells$cell_type != "B", NA)
    model <- uncautioned(trainAnnotator(blood, labels = "cell_type", nGenes = 50, prior = c(B = 2), truth = "gated"))
    expect_equal(model$info$settings$prior, list(B = 2))
    expect_setequal(as.character(model$per_class$label), "B")
})

test_that("mean profiles train a model", {
    needPackage("SummarizedExperiment")
    blood <- exampleBlood()
    means <- t(rowsum(t(as.matrix(blood$counts)), blood$cells$cell_type))
    profiles <- SummarizedExperiment::SummarizedExperiment(means, colData = data.frame(cell_type = colnames(means)))
    model <- uncautioned(trainAnnotator(
        profiles = profiles, labels = "cell_type", coarse = list(), nGenes = 100, evaluate = FALSE, rng = 0
    ))
    labels <- uncautioned(annotateCells(blood, model = model, keyAdded = NULL))
    expect_gt(mean(as.character(labels$cells$fine) == blood$cells$cell_type), 0.8)
})
