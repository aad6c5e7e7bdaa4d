// Kernel density estimation. With one bandwidth, the shards' sums add up to the pooled estimate.
#include <optional>

#include "bandwidth.hpp"
#include "cell_sums.hpp"
#include "figures.hpp"
#include "grid_sums.hpp"
#include "manifork/export/statistics.hpp"
#include "places.hpp"

namespace kde {
namespace {

class Density {
 public:
  using Workshop = mf::Workshop<mf::Rows>;

  Density(const mf::Context& context, const mf::Shape& row)
      : context_(context), width_(row.size()), kernel_(context.integer("order")) {
    if (context.integer("order") % 2 != 0) {
      throw mf::bad_input("loss.order: expected 2, 4, 6 or 8, found ", context.integer("order"));
    }
    if (context.is_text("bandwidth")) {
      selector_.emplace(context, context.text("bandwidth"), kernel_);
      local_ = context.text("bandwidth") == "local";
    } else {
      bandwidth_ = mf::per_column(context, "bandwidth", width_);
    }
    if (context.has("at")) {
      if (context.has("grid")) throw mf::bad_input("loss: expected 'at' or 'grid', found both");
      points_ = listed_points(context, width_);
    } else {
      grid_size_ = grid_size(context, width_);
      if (grid_size_ == 0 && !context.job().has("test")) {
        throw mf::bad_input("loss.at: a grid over ", width_, " columns is too large to be the ",
                            "default; give 'at', 'grid' or 'test', or fewer data.columns");
      }
    }
  }

  const mf::Manifold& space() const { return *space_; }
  static mf::Rows prepare(const mf::Rows& rows) { return rows; }

  void set_up(const Workshop& workshop) {
    total_weight_ = workshop.shards().total_weight();
    if (grid_size_ > 0 || (selector_ && !local_)) survey_and_select(workshop);
    shown_ = points_.rows();
    if (const auto test = workshop.test()) {
      points_.conservativeResize(shown_ + test->count(), width_);
      points_.bottomRows(test->count()) = test->copy(0, test->count());
      if (shown_ == 0) shown_ = test->count();
    }
    space_ = context_.make_manifold(R"("euclidean")", mf::Shape(points_.rows()));
  }

  // A shard's part of the density at each point; then, if it has its own bandwidths, of their mean.
  Index statistics_size() const { return points_.rows() + (local_ ? width_ : 0); }

  void add_statistics(const mf::Rows& rows, mf::VectorSpan statistics) const {
    const Vector bandwidth = local_ ? own_bandwidth(rows) : bandwidth_;
    statistics.head(points_.rows()) += sums(ScaledKernel(kernel_, bandwidth), rows) / total_weight_;
    if (local_) statistics.tail(width_) += rows.total_weight() / total_weight_ * bandwidth;
  }

  Vector conclude(mf::VectorView totals) {
    if (local_) bandwidth_ = totals.tail(width_);
    return totals.head(points_.rows());
  }

  void finish(const Workshop& workshop, mf::VectorView densities,
              const mf::Evaluation& /*none*/) const {
    const Vector density = densities.head(shown_);
    if (width_ == 1) {
      context_.report("bandwidth", bandwidth_[0]);
    } else {
      context_.report("bandwidth", bandwidth_);
    }
    context_.report("at", width_ == 1 ? mf::Shape(shown_) : mf::Shape(shown_, width_),
                    points_.data());
    context_.report("density", density);
    workshop.set_estimate(mf::Shape(shown_), density.data());
    if (const auto test = workshop.test()) score(*test, densities.tail(test->count()));
    if (workshop.model()) save_table(workshop.model(), density);
    if (mf::Figure::wanted(context_)) {
      draw_density(context_, points_.topRows(shown_), density, grid_size_);
    }

    if (density.minCoeff() < 0) {
      context_.warn("the density is negative in places, as a kernel of order ", kernel_.order(),
                    " allows; it is not clipped, so that it integrates to 1");
    }
    if (const Index shards = (workshop.shards().shares().array() > 0).count();
        local_ && shards > 1) {
      const double excess = 1 / kernel_.rate(static_cast<double>(shards), width_);
      context_.warn(
          "the local bandwidth oversmooths: each of the ", shards, " shards chooses for ",
          "its own few rows, which on like shards is ", std::round(100 * excess) / 100,
          " times too wide for their average; the default, 'plugin', chooses for all rows");
    }
  }

 private:
  Vector sums(const ScaledKernel& kernel, const mf::Rows& rows) const {
    if (width_ == 1) {
      const CellSums cells(kernel, points_.col(0));
      if (cells.pays_for(rows.count())) return cells.over(rows);
    }
    const Index on_grid = width_ > 1 && grid_size_ > 0 ? shown_ : 0;
    const Index others = points_.rows() - on_grid;
    Vector all(points_.rows());
    if (on_grid > 0) all.head(on_grid) = GridSums(kernel, ticks_).over(rows);
    if (others == 0) return all;
    all.tail(others) =
        KernelSums(kernel, mf::middle_rows(mf::as_batch(points_), on_grid, others)).over(rows);
    return all;
  }

  void survey_and_select(const Workshop& workshop) {
    const Index ranked = grid_size_ > 0 || selector_->needs_bins() ? width_ : 0;
    const mf::Batch messages = workshop.shards().gather(
        mf::Survey::message_size(width_, ranked), [&](Index shard, mf::VectorSpan message) {
          mf::Survey::write(*workshop.shard(shard), ranked, message);
        });
    const mf::Survey survey(messages, width_, ranked);
    if (selector_) selector_->check(survey, "the data");
    if (local_) {  // Only for the grid's margin.
      const double rows = survey.summary().count / static_cast<double>(workshop.shards().count());
      bandwidth_.setConstant(width_, kernel_.normal_bandwidth(rows, width_));
      for (Index j = 0; j < width_; ++j) bandwidth_[j] *= survey.extent(j).scale;
    } else if (selector_) {
      const auto write = [&](const mf::Rows& rows, mf::VectorSpan sums) {
        sums += bin(rows, survey);
      };
      bandwidth_ = selector_->select(survey, selector_->needs_bins()
                                                 ? workshop.sum(width_ * Nodes::message_size, write)
                                                 : Vector());
    }
    if (grid_size_ == 0) return;
    ticks_ = grid_ticks(survey, bandwidth_, grid_size_);
    points_ = grid_points(ticks_);
  }

  Vector own_bandwidth(const mf::Rows& rows) const {
    const mf::Survey survey = mf::Survey::of(rows);
    selector_->check(survey, mf::text("shard ", rows.shard()));
    return selector_->select(survey, bin(rows, survey));
  }

  void score(const mf::Rows& test, mf::VectorView density) const {
    double total = 0;
    Index missed = 0;
    for (Index i = 0; i < test.count(); ++i) {
      const double weight = test.weights() != nullptr ? test.weights()[i] : 1;
      if (density[i] > 0) {
        total += weight * std::log(density[i]);
      } else if (weight > 0) {
        ++missed;
      }
    }
    if (missed == 0) return context_.report("test_log_density", total / test.total_weight());
    context_.warn("the density is not positive at ", missed, " of the ", test.count(),
                  " test rows, so there is no test_log_density");
  }

  void save_table(const mf::Model& model, const Vector& density) const {
    std::vector<std::string> names(width_ + 1, "density");
    for (Index j = 0; j < width_; ++j) names[j] = mf::column_name(context_, j, "x");
    mf::Batch table(shown_, width_ + 1);
    table << points_.topRows(shown_), density;
    model.put_table("density", names, table);
  }

  mf::Context context_;
  Index width_;
  Kernel kernel_;
  std::optional<Selector> selector_;
  bool local_ = false;
  Index grid_size_ = 0;

  Vector bandwidth_;
  mf::Batch ticks_;
  mf::Batch points_;  // Those that are shown come first, and the test rows last.
  Index shown_ = 0;
  double total_weight_ = 0;
  std::optional<mf::Manifold> space_;
};

}  // namespace
}  // namespace kde

MF_PLUGIN(mf::loss<kde::Density>(), mf::statistics<kde::Density>())
