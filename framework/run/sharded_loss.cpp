#include "run/sharded_loss.hpp"

namespace manifork {

ShardedLoss::ShardedLoss(Loader& loader, const Choice& choice, Report& report, const Dataset& data)
    : data_(data),
      context_(loader, choice, report),
      table_(*context_.library().find<mf_loss_table>(MF_LOSS)),
      start_(context_.library().find<mf_start_table>(MF_START)),
      completion_(context_.library().find<mf_completion_table>(MF_COMPLETION)),
      guide_(context_.library().find<mf_guide_table>(MF_GUIDE)),
      phases_(context_.library().find<mf_phases_table>(MF_PHASES)) {
  void* self = nullptr;
  mf::call(table_.create, context_.table(), &data.row_shape(), &self);
  self_ = {self, table_.destroy};
}

void ShardedLoss::prepare_shards() {
  shards_.resize(data_.local_count());
  mf::parallel_for(data_.local_count(), [&](Index local) {
    const Index shard = data_.first_local() + local;
    const mf_rows& rows = data_.local_rows(shard);
    data_.naming_rows(shard, [&] {
      if (data_.shard_shares()[shard] > 0) {
        shards_[local] = prepare(rows);
      } else if (rows.count > 0) {  // Still checked, so that errors do not depend on the cut.
        mf_rows unweighted = rows;
        unweighted.weights = nullptr;
        unweighted.total_weight = static_cast<double>(rows.count);
        prepare(unweighted);
      }
    });
  });
}

Prepared ShardedLoss::prepare(const mf_rows& rows) const {
  void* result = nullptr;
  mf::call(table_.prepare, self_.get(), &rows, &result);
  return {{result, table_.release}, rows.total_weight};
}

void ShardedLoss::set_up(const mf_workshop& workshop) {
  if (phases_ != nullptr && phases_->set_up != nullptr) {
    mf::call(phases_->set_up, self_.get(), &workshop);
  }
  space_.emplace(table_.space(self_.get()));
}

void ShardedLoss::tune(const mf_workshop& workshop) {
  if (phases_ != nullptr && phases_->tune != nullptr) {
    mf::call(phases_->tune, self_.get(), &workshop);
  }
}

void ShardedLoss::finish(const mf_workshop& workshop, mf::VectorView point,
                         std::optional<mf::Evaluation> pooled) {
  if (phases_ == nullptr || phases_->finish == nullptr) return;
  const auto call = [&](const mf_evaluation* at) {
    mf::call(phases_->finish, self_.get(), &workshop, point.data(), at);
  };
  pooled ? pooled->lend(call) : call(nullptr);
}

const Prepared* ShardedLoss::find_shard(Index shard) const {
  const Index local = shard - data_.first_local();
  const bool held = local >= 0 && local < data_.local_count() && shards_[local].weight > 0;
  return held ? &shards_[local] : nullptr;
}

const Prepared& ShardedLoss::shard(Index shard) const {
  if (const Prepared* rows = find_shard(shard)) return *rows;
  throw run_error("a plugin asked for shard {}, of which this process has no data", shard);
}

void* ShardedLoss::plugin_shard(Index shard) const {
  const Prepared* rows = find_shard(shard);
  return rows != nullptr ? rows->data.get() : nullptr;
}

mf::Evaluation ShardedLoss::terms(const Prepared& rows, mf::VectorView point) const {
  mf::Evaluation at = mf::Evaluation::receive(
      space().size(),
      [&](mf_evaluation* sums) {
        const bool defined = mf::within_domain(
            [&] { mf::call(table_.evaluate, self_.get(), rows.data.get(), point.data(), sums); });
        if (!defined) sums->value = mf::infinity;
      },
      extra_size());
  at.value /= rows.weight;
  at.mean_curvature /= rows.weight;
  at.least_curvature /= rows.weight;
  at.gradient *= 1 / rows.weight;  // Divisions would show where the gradient is long.
  at.extras /= rows.weight;
  return at;
}

Index ShardedLoss::extra_size() const {
  return completion_ != nullptr ? completion_->extra_size(self_.get()) : 0;
}

void ShardedLoss::complete(mf::VectorView point, bool pooled, mf::Evaluation& at) const {
  if (!at.finite()) {
    at.value = mf::infinity;
    at.gradient.setZero();
    return;
  }
  at.lend([&](mf_evaluation* means) {
    if (completion_ != nullptr) {
      mf::call(completion_->complete, self_.get(), point.data(), pooled ? 1 : 0, means);
    }
    if (pooled && guide_ != nullptr) mf::call(guide_->observe, self_.get(), point.data(), means);
  });
}

mf::Evaluation ShardedLoss::evaluate(const Prepared& rows, mf::VectorView point) const {
  mf::Evaluation at = terms(rows, point);
  complete(point, false, at);
  return at;
}

Index ShardedLoss::summary_size() const {
  return start_ != nullptr ? start_->summary_size(self_.get()) : 0;
}

void ShardedLoss::summarise(const Prepared& rows, mf::VectorSpan summary) const {
  if (summary.size() > 0) mf::call(start_->summarise, self_.get(), rows.data.get(), summary.data());
}

mf::Vector ShardedLoss::start(mf::VectorView summary) const {
  mf::Vector point(space().size());
  const bool found = start_ != nullptr && mf::within_domain([&] {
                       mf::call(start_->start, self_.get(), summary.data(), point.data());
                     });
  // Not from the seed itself, from which a generator draws its true parameters.
  return found ? point : space().random_point(mf::mix(seed() + 1));
}

mf::Vector ShardedLoss::start(const Prepared& rows) const {
  mf::Vector summary = mf::Vector::Zero(summary_size());
  summarise(rows, {summary.data(), summary.size()});
  return start(summary);
}

}  // namespace manifork
