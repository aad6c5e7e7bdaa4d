#include "run/sharded_loss.hpp"

namespace manifork {

ShardedLoss::ShardedLoss(Loader& loader, const Choice& choice, Report& report, const Dataset& data)
    : data_(data),
      context_(loader, choice, report),
      table_(*context_.library().find<mf_loss_table>(MF_LOSS)),
      start_(context_.library().find<mf_start_table>(MF_START)) {
  void* self = nullptr;
  mf::call(table_.create, context_.table(), &data.row_shape(), &self);
  self_ = {self, table_.destroy};
  space_.emplace(table_.space(self));
}

void ShardedLoss::prepare() {
  for (Index i = 0; i < data_.local_count(); ++i) shards_.emplace_back(nullptr, table_.release);
  mf::parallel_for(data_.local_count(), [&](Index local) {
    const Index shard = data_.first_local() + local;
    mf_rows rows = data_.local_rows(shard);
    if (rows.count == 0) return;
    const bool weightless = data_.shard_shares()[shard] == 0;
    if (weightless) {  // Still checked, so that the errors do not depend on the cut.
      rows.weights = nullptr;
      rows.total_weight = static_cast<double>(rows.count);
    }
    void* result = nullptr;
    on_shard(shard, [&] {
      mf::call(table_.prepare, self_.get(), weightless ? &rows : &data_.local_rows(shard), &result);
    });
    shards_[local].reset(result);
    if (weightless) shards_[local].reset();
  });
}

mf::Evaluation ShardedLoss::evaluate(Index shard, mf::VectorView point) const {
  mf::Evaluation at{mf::infinity, mf::Vector::Zero(space().size())};
  on_shard(shard, [&] {
    mf::within_domain([&] {
      at = mf::Evaluation::receive(space().size(), [&](mf_evaluation* sums) {
        mf::call(table_.evaluate, self_.get(), prepared(shard), point.data(), sums);
      });
    });
  });
  const double weight = data_.local_rows(shard).total_weight;
  return {at.value / weight, at.gradient / weight, at.mean_curvature / weight,
          at.least_curvature / weight};
}

Index ShardedLoss::summary_size() const {
  return start_ != nullptr ? start_->summary_size(self_.get()) : 0;
}

void ShardedLoss::summarise(Index shard, mf::VectorSpan summary) const {
  if (start_ == nullptr) return;
  on_shard(shard,
           [&] { mf::call(start_->summarise, self_.get(), prepared(shard), summary.data()); });
}

mf::Vector ShardedLoss::start(mf::VectorView summary) const {
  mf::Vector point(space().size());
  const bool found = start_ != nullptr && mf::within_domain([&] {
                       mf::call(start_->start, self_.get(), summary.data(), point.data());
                     });
  return found ? point : space().random_point(context_.table()->seed);
}

const void* ShardedLoss::prepared(Index shard) const {
  const Index local = shard - data_.first_local();
  if (local < 0 || local >= data_.local_count() || data_.shard_shares()[shard] == 0) {
    throw run_error("a plugin asked for shard {}, of which this process has no data", shard);
  }
  return shards_[local].get();
}

void ShardedLoss::on_shard(Index shard, const std::function<void()>& work) const {
  try {
    work();
  } catch (const mf::Error& error) {
    if (error.row() < 0 || error.row() >= data_.shard_rows()[shard]) throw;
    throw mf::Error(error.status(), data_.describe_row(shard, error.row()) + ": " + error.what());
  }
}

}  // namespace manifork
