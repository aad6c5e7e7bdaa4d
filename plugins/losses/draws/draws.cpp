// Combines the MCMC output of shards. The strategy combines their moments; the draws then follow.
#include <algorithm>

#include "chain.hpp"
#include "figures.hpp"
#include "manifork/export/posterior.hpp"
#include "manifork/region.hpp"

namespace draws {
namespace {

using mf::Combiner;
using mf::Tempering;
using Workshop = mf::Workshop<Chain>;

// At rising levels, with linear interpolation. The values are reordered.
Eigen::RowVector3d quantiles(Vector& values, const Eigen::RowVector3d& levels) {
  Eigen::RowVector3d found;
  double* const end = values.data() + values.size();
  double* unsorted = values.data();
  for (Index k = 0; k < levels.size(); ++k) {
    const double place = levels[k] * static_cast<double>(values.size() - 1);
    double* below = values.data() + static_cast<Index>(place);
    std::nth_element(std::exchange(unsorted, below), below, end);
    const double above = below + 1 < end ? *std::min_element(below + 1, end) : *below;
    found[k] = std::lerp(*below, above, place - std::floor(place));
  }
  return found;
}

// As one step of a JSON pointer, where a number would be a place in a list.
std::string escaped(const std::string& name) {
  std::string step = name.find_first_not_of("-0123456789") == std::string::npos ? "x" : "";
  for (const char letter : name) {
    step += letter == '~' ? "~0" : letter == '/' ? "~1" : std::string(1, letter);
  }
  return step;
}

class Draws {
 public:
  Draws(const mf::Context& context, const mf::Shape& row)
      : context_(context),
        job_(context.job()),
        space_(context.job_manifold(row)),
        full_(context.text("covariance") == "full") {
    for (Index k = 0; k < space_.size(); ++k) {
      const std::string key = mf::text("columns/", k);
      names_.push_back(job_.has(key) ? job_.text(key) : mf::text("x", k));
    }
    if (full_ && space_.size() > 2000) {
      throw mf::bad_input("found ", space_.size(),
                          " parameters, and a full covariance takes 2000; ",
                          R"(choose some in data.columns, or set "covariance": "diagonal")");
    }
  }

  const mf::Manifold& space() const { return space_; }
  Chain prepare(const mf::Rows& rows) const { return {rows, full_}; }

  void set_up(const Workshop& workshop) {
    const mf::Shards shards = workshop.shards();
    check_split(shards.count());
    shares_ = context_.has("sizes") ? context_.numbers("sizes") : Vector::Ones(shards.count());
    if (shares_.size() != shards.count()) {
      throw mf::bad_input("loss.sizes: expected one for each of the ", shards.count(),
                          " shards, found ", shares_.size());
    }
    shares_ /= shares_.sum();
    count_ = shards.rows(0);
    for (Index shard = 0; shard < shards.count(); ++shard) {
      if (shards.rows(shard) == 0)
        throw mf::bad_input(place(shard), ": expected draws, found none");
      count_ = std::min(count_, shards.rows(shard));
    }
  }

  std::optional<Tempering> given_tempering() const {
    if (!context_.has("tempering")) return std::nullopt;
    return mf::tempering_named(context_.text("tempering"));
  }

  void begin(const mf::Method& method) {
    combiner_ = method.combiner;
    const Tempering tempering = given_tempering().value_or(method.tempering);
    if (method.tempering != tempering || mf::tempering_for(combiner_) != tempering ||
        combiner_ == Combiner::rbcm) {
      throw mf::bad_input(
          "strategy: the tempering '", name_of(method.tempering), "' with the combiner '",
          name_of(combiner_), "' does not fit draws whose tempering is '", name_of(tempering),
          "'. For 'prior' (or a flat prior) use consensus; for 'likelihood', wasp or the combiner ",
          "'median'; for 'none', bcm");
    }
    if (combiner_ == Combiner::bcm && !context_.has("prior_variance")) {
      throw mf::bad_input(
          "loss.prior_variance: untempered draws hold the prior once for each shard, ",
          "and bcm needs it to divide it out; for a flat prior, state 'prior'");
    }
    if (!given_tempering() && shares_.size() > 1) {
      context_.warn("loss.tempering is not stated; the answer holds only if the samplers used '",
                    name_of(tempering), "'");
    }
  }

  mf::PosteriorForm posterior_form() const { return {space_.size(), full_, true}; }
  Vector shares() const { return shares_; }

  mf::Gaussian prior() const {
    const Vector precisions = context_.has("prior_variance")
                                  ? Vector(for_each_parameter("prior_variance").cwiseInverse())
                                  : Vector::Zero(space_.size());
    return {for_each_parameter("prior_mean"),
            full_ ? Matrix(precisions.asDiagonal()) : Matrix(precisions), true};
  }

  // The sampler has done the tempering.
  mf::Gaussian local_posterior(const Chain& chain, const mf::Powers& /*powers*/) const {
    if (const std::string defect = chain.defect(names_); !defect.empty()) {
      throw mf::bad_input(place(chain.rows.shard()), ": ", defect);
    }
    const Index needed = 10 * chain.law.matrix.cols();
    if (chain.rows.count() < needed && combiner_ != Combiner::median) {
      context_.warn("a shard has fewer than ", needed, " draws, so its covariance is noisy");
    }
    return chain.law;
  }

  Vector accept(const mf::Combined& combined) {
    combined_ = combined;
    return combined.posterior.mean;
  }

  void finish(const Workshop& workshop, mf::VectorView, const mf::Evaluation&) const {
    Vector total = workshop.sum(count_ * space_.size(), [&](const Chain& chain, auto message) {
      contribute(chain, {message.data(), count_, space_.size()});
    });
    mf::BatchSpan draws(total.data(), count_, space_.size());
    draws.rowwise() += combined_.posterior.mean.transpose();
    summarise(draws);
    if (mf::Figure::wanted(context_)) draw_histograms(context_, names_, draws);
    if (const mf::Model model = workshop.model()) model.put_table("draws", names_, draws);
  }

 private:
  Index file_count() const { return job_.is_list("data/path") ? job_.length("data/path") : 1; }

  std::string place(Index shard) const {
    if (file_count() != shares_.size() || job_.has("shards/by") || !job_.has("data/path")) {
      return mf::text("shard ", shard);
    }
    return job_.text(job_.is_list("data/path") ? mf::text("data/path/", shard) : "data/path");
  }

  // Pieces of one sampler's draws would pass for shards, and make the answer too narrow.
  void check_split(Index shards) const {
    const std::string assign =
        job_.has("shards/assign") ? job_.text("shards/assign") : "contiguous";
    const Index files = file_count();
    if (job_.has("shards/by") || assign == "files") return;
    if (shards == files && (files == 1 || !job_.has("shards"))) return;
    if (!job_.has("shards") || assign != "contiguous" || (files > 1 && shards != files)) {
      throw mf::bad_input("shards: expected one for each sampler, found ", shards, " for ", files,
                          R"( file(s); set "shards": {"assign": "files"}, or {"by": COLUMN})");
    }
    context_.warn("the draws are cut into ", shards, " equal blocks, which is right only if every ",
                  "sampler made as many");
  }

  Vector for_each_parameter(const std::string& option) const {
    if (!context_.is_list(option)) return Vector::Constant(space_.size(), context_.number(option));
    if (context_.length(option) != space_.size()) {
      throw mf::bad_input("loss.", option, ": expected a number or a list of ", space_.size(),
                          ", found a list of ", context_.length(option));
    }
    return context_.numbers(option);
  }

  // A shard's term of the combined draws, about their mean.
  void contribute(const Chain& chain, mf::BatchSpan draws) const {
    const mf::Gaussian& target = combined_.posterior;
    const Index shard = chain.rows.shard();
    const auto multiple = [&](double factor) { return Matrix::Constant(draws.cols(), 1, factor); };
    // Draw t is S sum_j P_j x_jt, or sum_j w_j x_jt.
    if (combiner_ == Combiner::poe) {
      return chain.map_draws(compose(target.matrix, chain.law.precision()), target.mean, draws);
    }
    if (combiner_ == Combiner::average) {
      return chain.map_draws(multiple(shares_[shard]), target.mean, draws);
    }
    // The others are mixtures, in which each shard fills a run of draws by its weight.
    const auto boundary = [&](Index shards) {
      return std::lround(combined_.weights.head(shards).sum() * static_cast<double>(count_));
    };
    const Index first = boundary(shard);
    const Index count = boundary(shard + 1) - first;
    if (count == 0) return;
    const mf::BatchSpan own(&draws(first, 0), count, draws.cols());
    if (combiner_ == Combiner::median) return chain.map_draws(multiple(1), target.mean, own);
    chain.map_draws(optimal_map(chain.law.matrix, target.matrix), chain.law.mean, own);
  }

  void summarise(const mf::MatrixView& draws) const {
    const double tail = (1 - mf::job_level(context_)) / 2;
    const Vector variances = combined_.posterior.variances();
    context_.report("draws", static_cast<double>(count_));
    Matrix ranks(draws.cols(), 3);
    mf::parallel_for(draws.cols(), [&](Index k) {
      Vector column = draws.col(k);
      ranks.row(k) = quantiles(column, {tail, 0.5, 1 - tail});
    });
    for (Index k = 0; k < draws.cols(); ++k) {
      context_.report(mf::text("parameters/", k).c_str(), names_[k]);
      const auto report = [&](const char* key, double value) {
        context_.report(mf::text("summary/", escaped(names_[k]), "/", key).c_str(), value);
      };
      report("mean", combined_.posterior.mean[k]);
      report("sd", std::sqrt(variances[k]));
      report("lower", ranks(k, 0));
      report("median", ranks(k, 1));
      report("upper", ranks(k, 2));
    }
  }

  mf::Context context_;
  mf::Options job_;
  mf::Manifold space_;
  bool full_;
  std::vector<std::string> names_;
  Vector shares_;
  Index count_ = 0;  // Of the combined draws: that of the shortest chain.
  Combiner combiner_ = Combiner::poe;
  mf::Combined combined_;
};

}  // namespace
}  // namespace draws

MF_PLUGIN(mf::loss<draws::Draws>(), mf::posterior<draws::Draws>())
