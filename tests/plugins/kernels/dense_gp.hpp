// A textbook Gaussian process, for the plugin to be held against.
#pragma once

#include <Eigen/Cholesky>
#include <numbers>
#include <numeric>

#include "support/support.hpp"

namespace test::dense {

using Matrix = Eigen::MatrixXd;

struct Law {
  Vector mean;
  Matrix covariance;
};

inline Matrix inverse(const Matrix& a) {
  return a.llt().solve(Matrix::Identity(a.rows(), a.rows()));
}

// Rows hold inputs and then a target.
struct Process {
  std::string kernel = "rbf";
  Vector lengths{{0.7, 1.3}};
  double variance = 1.5;
  double noise = 0.05;

  static Process fitted(const std::string& kernel, const Json& metrics) {
    return {kernel, numbers(metrics["length_scale"]), metrics["variance"],
            metrics["noise_variance"]};
  }

  Json loss() const {
    return {{"name", "gp"},
            {"kernel", kernel},
            {"length_scale", std::vector(lengths.begin(), lengths.end())},
            {"variance", variance},
            {"noise_variance", noise},
            {"standardize", false}};
  }

  double profile(double r) const {
    if (kernel == "rbf") return std::exp(-r * r / 2);
    if (kernel == "matern32") return (1 + std::sqrt(3) * r) * std::exp(-std::sqrt(3) * r);
    return (1 + std::sqrt(5) * r + 5 * r * r / 3) * std::exp(-std::sqrt(5) * r);
  }

  Matrix covariance(const Batch& a, const Batch& b) const {
    Matrix k(a.rows(), b.rows());
    for (Index i = 0; i < a.rows(); ++i) {
      for (Index j = 0; j < b.rows(); ++j) {
        double square = 0;
        for (Index c = 0; c < lengths.size(); ++c) {
          square += std::pow((a(i, c) - b(j, c)) / lengths[c], 2);
        }
        k(i, j) = variance * profile(std::sqrt(square));
      }
    }
    return k;
  }

  // No weights stand for ones.
  Eigen::LLT<Matrix> factor(const Batch& rows, const Vector& weights = {}) const {
    Matrix k = covariance(rows, rows);
    for (Index i = 0; i < k.rows(); ++i) k(i, i) += noise / (weights.size() > 0 ? weights[i] : 1);
    return k.llt();
  }

  Law posterior(const Batch& rows, const Batch& at, const Vector& weights = {}) const {
    const Matrix cross = covariance(rows, at);
    const Matrix gain = factor(rows, weights).solve(cross).transpose();
    return {gain * Vector(rows.rightCols(1)), covariance(at, at) - gain * cross};
  }

  double log_likelihood(const Batch& rows, const Vector& weights = {}) const {
    const Eigen::LLT<Matrix> llt = factor(rows, weights);
    const Matrix y = rows.rightCols(1);
    return -y.cwiseProduct(Matrix(llt.solve(y))).sum() / 2 -
           llt.matrixLLT().diagonal().array().log().sum() -
           static_cast<double>(rows.rows()) * std::log(2 * std::numbers::pi) / 2;
  }
};

// Two normal inputs, and a smooth function of them with noise of variance 0.04.
inline Batch smooth_rows(Index count, uint64_t seed) {
  Batch rows = normal_rows(count, 3, seed);
  for (auto row : rows.rowwise()) row[2] = std::sin(2 * row[0]) + std::cos(row[1]) + 0.2 * row[2];
  return rows;
}

inline Batch sorted(const Batch& rows) {
  std::vector<Index> order(rows.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return rows(i, 0); });
  return rows(order, Eigen::all);
}

inline Batch beside(const Batch& rows, const Vector& column) {
  Batch wider(rows.rows(), rows.cols() + 1);
  wider << rows, column;
  return wider;
}

inline Json job_of(const Json& loss, const Batch& rows, const Batch& held_out) {
  return {{"loss", loss},
          {"data", {{"path", write_npy("train.npy", rows)}}},
          {"test", {{"path", write_npy("test.npy", held_out)}}}};
}

inline void expect_law(const Json& result, const Vector& mean, const Vector& variance,
                       double tolerance = 1e-9) {
  EXPECT_LT(gap(numbers(result["estimate"]), mean), tolerance);
  EXPECT_LT(gap(numbers(result["uncertainty"]["variance"]), variance), tolerance);
}

inline void expect_law(const Json& result, const Law& law, double tolerance = 1e-9) {
  expect_law(result, law.mean, law.covariance.diagonal(), tolerance);
}

inline std::string warnings(const Json& result) { return result["warnings"].dump(); }

}  // namespace test::dense
