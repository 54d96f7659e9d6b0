# What the engine says, as R conditions in R's words.

snakeCase <- function(names) {
    gsub("([A-Z])", "_\\L\\1", as.character(names), perl = TRUE)
}

# Python's words for things, and R's. Applied in order, outside quotes.
vocabulary <- c(
    "`data(sets)?`" = "`x`",
    "`sets`" = "`geneSets`",
    "(`\\w+)=" = "\\1 = ",
    "\\bNone`" = "NULL`",
    "\\bTrue`" = "TRUE`",
    "\\bFalse`" = "FALSE`"
)

# The engine puts options in backticks by their Python names, and users' own names in quotes.
reword <- function(text) {
    text <- as.character(text)
    if (!any(grepl("`", text, fixed = TRUE))) {
        return(text)
    }
    quotes <- gregexpr("(?<!\\w)'.*?'(?!\\w)", text, perl = TRUE)
    regmatches(text, quotes, invert = TRUE) <- lapply(regmatches(text, quotes, invert = TRUE), rewordProse)
    text
}

rewordProse <- function(text) {
    options <- names(c(formals(compareConditions), formals(annotateCells), formals(trainAnnotator)))
    named <- gregexpr("(?<=`)\\w+(?=[`=])", text, perl = TRUE)
    regmatches(text, named) <- lapply(regmatches(text, named), function(words) {
        at <- match(words, snakeCase(options))
        replace(words, !is.na(at), options[at[!is.na(at)]])
    })
    for (pattern in names(vocabulary)) {
        text <- gsub(pattern, vocabulary[[pattern]], text, perl = TRUE)
    }
    text
}

inform <- function(text, class) {
    message(structure(class = c(class, "message", "condition"), list(message = paste0(text, "\n"), call = NULL)))
}

caution <- function(text) {
    warning(warningCondition(text, class = "cellshap_warning"))
}

# Shows each stage once, and how far it has come when it is slow.
progressReporter <- function(patience = 5) {
    shown <- new.env()
    function(line) {
        stage <- sub(": \\d+%$", "", line)
        due <- is.null(shown[[stage]]) || (stage != line && Sys.time() > shown[[stage]] + patience)
        if (due && isTRUE(getOption("cellshap.verbose", TRUE))) {
            assign(stage, Sys.time(), envir = shown)
            inform(line, "cellshap_progress")
        }
        invisible()
    }
}

relayError <- function(error) {
    switch(error$kind,
        input = refuse(reword(error$message)),
        setup = setupError(error$message),
        stop(errorCondition(
            paste0("The engine failed (", error$message, "). Please report this, with the error's field `traceback`."),
            traceback = error$traceback, class = c("cellshap_engine_error", "cellshap_error")
        ))
    )
}

# `python` is NULL if none was found.
setupError <- function(cause, python = enginePython()) {
    cause <- paste0(
        "cellshap cannot run its engine", if (!is.null(python)) paste(" with the Python at", python), ": ",
        trimws(cause, "right", "[.[:space:]]"), "."
    )
    stop(errorCondition(
        paste(cause, "cellshapDoctor() says how to mend this."),
        cause = cause, class = c("cellshap_setup_error", "cellshap_error")
    ))
}
