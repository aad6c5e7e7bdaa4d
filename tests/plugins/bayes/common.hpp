// What the tests of Bayesian combination share.
#pragma once

#include <fmt/format.h>

#include "support/support.hpp"

namespace test {

inline Json method(const char* tempering, const char* combiner) {
  return {{"name", "bayes"}, {"tempering", tempering}, {"combiner", combiner}};
}

inline Json with(Json job, const char* key, const Json& value) {
  job[key] = value;
  return job;
}

inline Batch matrix(const Json& rows) {
  const Vector flat = numbers(rows);
  const Index count = std::ssize(rows);
  return mf::BatchView(flat.data(), count, flat.size() / count);
}

inline Batch product(const Batch& a, const Batch& b) { return a.lazyProduct(b); }

// By Gauss and Jordan's elimination, for positive definite matrices.
inline Batch inverse(Batch a) {
  Batch result = Batch::Identity(a.rows(), a.rows());
  for (Index k = 0; k < a.rows(); ++k) {
    for (Index i = 0; i < a.rows(); ++i) {
      if (i == k) continue;
      const double factor = a(i, k) / a(k, k);
      result.row(i) -= factor * result.row(k);
      a.row(i) -= factor * a.row(k);
    }
  }
  for (Index k = 0; k < a.rows(); ++k) result.row(k) /= a(k, k);
  return result;
}

inline double relative_gap(const Batch& a, const Batch& b) {
  if (a.size() != b.size()) return mf::infinity;
  return gap(mf::view(a.data(), a.size()), mf::view(b.data(), b.size())) / b.cwiseAbs().maxCoeff();
}

// The covariance among a point's stored coordinates, which does not depend on the basis.
inline Batch ambient_covariance(const Json& region) {
  const Batch basis = matrix(region["basis"]);
  return product(basis.transpose(), product(matrix(region["covariance"]), basis));
}

inline std::string warnings(const Json& result) { return result["warnings"].dump(); }

}  // namespace test
