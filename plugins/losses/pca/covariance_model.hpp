// One shard's idea of the pooled covariance C, whose leading subspace is ILEA's proposal.
//
// It starts as a sample covariance S from that shard, or as 0 where that would be too large to
// form. Every round tells C exactly on the subspace that was evaluated, and the model is made to
// agree on all of those. Its errors lie mostly in the few directions next to the subspace, and
// these are just the ones that the steps explore. Vectors are rows throughout.
#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "manifork/decompositions.hpp"

namespace pca {

using mf::Index;
using mf::Matrix;

inline Matrix inner_products(const Matrix& a, const Matrix& b) { return a * b.transpose(); }

inline void append_rows(Matrix& to, const Matrix& rows) {
  to.conservativeResize(to.rows() + rows.rows(), rows.cols());
  to.bottomRows(rows.rows()) = rows;
}

// The `count` largest eigenvalues of a symmetric matrix, falling, and their vectors.
inline mf::Spectrum leading(const Matrix& symmetric, Index count) {
  const mf::Spectrum all(mf::symmetric_part(symmetric));
  std::vector<Index> order(all.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return all.values[a] > all.values[b]; });
  order.resize(std::min<size_t>(count, order.size()));
  return {all.vectors(order, Eigen::all), all.values(order)};
}

// An orthonormal basis and a symmetric operator's images of it.
struct KnownSpace {
  Matrix basis;
  Matrix images;

  // Makes rows orthonormal to the basis and to one another, and does the same to their images if
  // any are given. Rows of which less than `least` is left are dropped.
  void orthonormalise(Matrix& rows, Matrix* own_images, double least) const {
    for (int pass = 0; pass < 2; ++pass, least = 0.5) {
      if (basis.rows() > 0) {
        const Matrix along = inner_products(rows, basis);
        rows -= mf::times(along, basis);
        if (own_images != nullptr) *own_images -= mf::times(along, images);
      }
      const mf::Spectrum gram = leading(inner_products(rows, rows), rows.rows());
      const double floor = std::max(least * least, 1e-10 * gram.values[0]);
      const Index kept = (gram.values.array() > floor).count();
      if (kept == 0) return rows.resize(0, rows.cols());
      const Matrix whiten = mf::scale_rows(gram.values.head(kept).cwiseSqrt().cwiseInverse(),
                                           gram.vectors.topRows(kept));
      rows = mf::times(whiten, rows);
      if (own_images != nullptr) *own_images = mf::times(whiten, *own_images);
    }
  }

  void add(const Matrix& rows, const Matrix& own_images) {
    append_rows(basis, rows);
    append_rows(images, own_images);
  }

  // The best `count` vectors within the space (Rayleigh and Ritz).
  KnownSpace best(Index count) const {
    const Matrix turn = leading(inner_products(basis, images), count).vectors;
    return {mf::times(turn, basis), mf::times(turn, images)};
  }
};

using Operator = std::function<Matrix(const Matrix& rows)>;

// The symmetric operator that agrees with `known` on its space, and with `base` across it.
inline Operator corrected(Operator base, const KnownSpace& known, const Matrix& base_images) {
  Matrix defect = known.images - base_images;
  defect -= mf::times(mf::symmetric_part(inner_products(defect, known.basis)), known.basis) / 2;
  return [base = std::move(base), basis = known.basis, defect](const Matrix& rows) {
    return Matrix(base(rows) + mf::times(inner_products(rows, basis), defect) +
                  mf::times(inner_products(rows, defect), basis));
  };
}

// The block Lanczos method: takes in `rows`, then their images, and so on.
inline void extend(KnownSpace& space, const Operator& apply, Matrix rows, Index blocks) {
  for (Index block = 0; block < blocks; ++block) {
    // Each row's own size sets what counts as rounding in it.
    Matrix fresh = mf::scale_rows(rows.rowwise().norm().cwiseMax(1e-300).cwiseInverse(), rows);
    space.orthonormalise(fresh, nullptr, 1e-14);
    if (fresh.rows() == 0) return;
    rows = apply(fresh);
    space.add(fresh, rows);
  }
}

// The operator's leading vectors, from so many blocks that begin with `start`.
inline Matrix leading_vectors(const Operator& apply, KnownSpace start, Index blocks) {
  const Index rank = start.basis.rows();
  extend(start, apply, start.images, blocks - 1);
  return start.best(rank).basis;
}

// Goes on towards the leading vectors of C itself, where each product is a pass over the rows. The
// space keeps the runners-up, from one restart and one call to the next.
inline Matrix refine(KnownSpace& space, const Operator& covariance, Index rank) {
  extend(space, covariance, space.images.topRows(rank), 7);
  space = space.best(4 * rank);
  return space.basis.topRows(rank);
}

class CovarianceModel {
 public:
  bool has_sample() const { return sample_.size() > 0; }

  void set_sample(Matrix covariance) {
    sample_ = std::move(covariance);
    trust_ = 1;
  }

  // After a proposal that made things worse. Early on the sample is to blame. Later it is rounding:
  // each image is a difference of earlier ones, so errors compound over many rounds. Then all is
  // forgotten but `current`, unless that has been tried too often.
  void distrust(const KnownSpace& current) {
    trust_ *= 0.6;
    if (lessons_ <= 12) return;
    known_ = current;
    ++fresh_starts_;
  }

  Index lessons() const { return lessons_; }
  bool worn_out() const { return fresh_starts_ > 4; }

  // Takes in C on the rows of an orthonormal matrix.
  void learn(const KnownSpace& evaluated) {
    const Index rank = evaluated.basis.rows();
    ++lessons_;
    if (worn_out()) return;
    if (known_.basis.rows() > 9 * rank) known_ = known_.best(5 * rank);
    // A new direction's image is a difference of images, which rounding swamps if it is too short.
    const mf::Vector sizes = evaluated.images.rowwise().norm();
    const double least =
        std::clamp(1e-12 * sizes.maxCoeff() / (sizes.minCoeff() + 1e-300), 1e-10, 1e-4);
    KnownSpace fresh = evaluated;
    known_.orthonormalise(fresh.basis, &fresh.images, least);
    if (fresh.basis.rows() > 0) known_.add(fresh.basis, fresh.images);
  }

  // The leading vectors of the sample alone.
  Matrix first_guess(Matrix random) const {
    const Operator sample = [this](const Matrix& rows) { return times_sample(rows); };
    mf::orthonormalise_rows(random);
    for (int restart = 0; restart < 2; ++restart) {
      random = leading_vectors(sample, {random, sample(random)}, blocks(random.rows()));
    }
    return random;
  }

  // The model's leading vectors. It is made exact at `current` once more, so that the optimum is a
  // fixed point however rough the rest is.
  Matrix propose(const KnownSpace& current) const {
    const Operator learnt = corrected([this](const Matrix& rows) { return times_sample(rows); },
                                      known_, times_sample(known_.basis));
    const Operator model = corrected(learnt, current, learnt(current.basis));
    return leading_vectors(model, current, blocks(current.basis.rows()));
  }

 private:
  static Index blocks(Index rank) { return std::clamp<Index>(100 / rank, 4, 30); }

  Matrix times_sample(const Matrix& rows) const {
    if (!has_sample()) return Matrix::Zero(rows.rows(), rows.cols());
    return trust_ * mf::times(sample_, Matrix(rows.transpose())).transpose();
  }

  Matrix sample_;
  double trust_ = 1;
  Index lessons_ = 0;
  Index fresh_starts_ = 0;
  KnownSpace known_;
};

}  // namespace pca
