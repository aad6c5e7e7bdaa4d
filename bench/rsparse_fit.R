# Arguments: a folder with train.bin and test.bin (int32 triples), lambda, sweeps, rank, fits.
# Prints the least time of the fits, and the test RMSE.
suppressMessages({
  library(Matrix)
  library(rsparse)
})
lgr::get_logger("rsparse")$set_threshold("error")
arguments <- commandArgs(trailingOnly = TRUE)
read_triples <- function(name) {
  path <- file.path(arguments[1], name)
  matrix(readBin(path, "integer", file.size(path) / 4), ncol = 3, byrow = TRUE)
}
train <- read_triples("train.bin")
test <- read_triples("test.bin")
sizes <- c(max(train[, 1], test[, 1]), max(train[, 2], test[, 2]))
ratings <- sparseMatrix(train[, 1], train[, 2], x = as.numeric(train[, 3]), dims = sizes)

seconds <- Inf
for (attempt in seq_len(as.integer(arguments[5]))) {
  set.seed(1)
  model <- WRMF$new(
    rank = as.integer(arguments[4]), lambda = as.numeric(arguments[2]), dynamic_lambda = FALSE,
    feedback = "explicit", solver = "cholesky", with_user_item_bias = TRUE, with_global_bias = TRUE,
    precision = "float"
  )
  taken <- system.time(
    users <- model$fit_transform(ratings, n_iter = as.integer(arguments[3]), convergence_tol = -1)
  )
  seconds <- min(seconds, taken[["elapsed"]])
}
users <- float::dbl(users)
items <- t(float::dbl(model$components))
predicted <- model$global_bias + rowSums(users[test[, 1], ] * items[test[, 2], ])
cat(seconds, sqrt(mean((pmin(pmax(predicted, 1), 5) - test[, 3])^2)), "\n")
