// Predictions from a saved model: for pairs, or each user's best unseen items.
#pragma once

#include <vector>

#include "manifork/export/predictor.hpp"
#include "manifork/matrices.hpp"
#include "saved.hpp"

namespace completion {

class Recommender {
 public:
  Recommender(const mf::Context& context, const mf::Request& request)
      : settings_(context),
        pairs_(request.rows),
        items_(request.model.rows("items", -1, settings_.rank + 1)),
        top_(std::min(request.top, items_.rows())),
        packing_(items_.rows()) {
    const mf::Model& model = request.model;
    settings_.lambda = model.number("lambda");
    settings_.mean = model.number("mean");
    settings_.spread = model.number("spread");
    for (Index shard = 0; shard < static_cast<Index>(model.number("shards")); ++shard) {
      const mf::BatchView users = model.rows(mf::text("users/", shard), -1, settings_.rank + 1);
      const auto ends = model.vector(mf::text("seen_ends/", shard), users.rows());
      const auto seen = model.vector(mf::text("seen/", shard));
      if (!std::is_sorted(ends.begin(), ends.end()) || !(ends.minCoeff() >= 0) ||
          packing_.words(static_cast<Index>(ends.maxCoeff())) > seen.size()) {
        throw mf::bad_input("the saved model's lists of rated items are damaged");
      }
      saved_.push_back({users, ends.data(), seen.data()});
      known_users_ += users.rows();
    }
    if (request.given) take_in(*request.given);
    for (Index user = 0; top_ > 0 && user < (request.given ? given_.users() : known_users_);
         ++user) {
      if (!request.given || is_given(user)) listed_.push_back(user);
    }
  }

  std::vector<mf::Column> columns() const {
    if (!pairs_) return {{"user", 0}, {"item", 1}, {"prediction"}, {"rank"}};
    return {{"user", 0}, {"item", 1}, {"prediction"}, {"unknown_user"}, {"unknown_item"}};
  }

  Index task_count() const {
    const Index count = pairs_ ? pairs_->count() : std::ssize(listed_);
    return (count + step() - 1) / step();
  }

  mf::Batch run(Index task) const {
    const Index first = task * step();
    return pairs_ ? predict_pairs(first, std::min(step(), pairs_->count() - first))
                  : best_items(first, std::min(step(), std::ssize(listed_) - first));
  }

 private:
  struct SavedShard {
    mf::BatchView users;
    const double* ends;
    const double* seen;
  };

  Index step() const { return pairs_ ? 8192 : std::clamp<Index>(16384 / top_, 1, 32); }

  // Solves for the users of these ratings, with the items as they are. An item that the model has
  // not seen says nothing of a user's tastes, but its rating still counts towards their bias.
  void take_in(const mf::Rows& rows) {
    given_ = Ratings(rows, rows.label_count(0), [](int32_t code) { return code; });
    given_.merge_repeats(rows.label_count(1));
    mf::Batch all = mf::Batch::Zero(std::max(rows.label_count(1), items_.rows()), items_.cols());
    all.topRows(items_.rows()) = items_;
    const mf::Batch factors = all.leftCols(settings_.width());
    const ItemTable<double> table(settings_, mf::as_batch(factors), all.col(settings_.rank));
    given_users_ = solve_users(settings_, table, given_);
  }

  bool is_given(Index user) const {
    return user < given_.users() && given_.end(user) > given_.begin(user);
  }

  // The factors and then the bias; nullptr for an unknown user.
  const double* find_user(Index user) const {
    if (is_given(user)) return &given_users_(user, 0);
    if (user >= known_users_) return nullptr;
    const mf::BatchView& users = saved_[user % std::ssize(saved_)].users;
    if (user / std::ssize(saved_) >= users.rows())
      throw mf::bad_input("the saved model lacks a user");
    return mf::row_of(users, user / std::ssize(saved_)).data();
  }

  mf::Batch predict_pairs(Index first, Index count) const {
    const Index rank = settings_.rank;
    mf::Batch output(count, 5);
    for (Index i = 0; i < count; ++i) {
      const Index user = pairs_->labels(0)[first + i];
      const Index item = pairs_->labels(1)[first + i];
      const double* w = find_user(user);
      const double* v = item < items_.rows() ? mf::row_of(items_, item).data() : nullptr;
      double prediction =
          settings_.mean + (w != nullptr ? w[rank] : 0) + (v != nullptr ? v[rank] : 0);
      if (w != nullptr && v != nullptr) prediction += mf::view(w, rank).dot(mf::view(v, rank));
      output.row(i) << static_cast<double>(user), static_cast<double>(item),
          settings_.clip(prediction), w == nullptr ? 1 : 0, v == nullptr ? 1 : 0;
    }
    return output;
  }

  void strike_seen(Index user, double* scores) const {
    const auto strike = [&](Index item) {
      if (item < items_.rows()) scores[item] = -mf::infinity;
    };
    if (is_given(user)) {
      given_.visit([&](const auto* entries) {
        for (Index i = given_.begin(user); i < given_.end(user); ++i) strike(entries[i].item);
      });
    }
    if (user >= known_users_) return;
    const SavedShard& shard = saved_[user % std::ssize(saved_)];
    const Index own = user / std::ssize(saved_);
    for (auto i = static_cast<Index>(own > 0 ? shard.ends[own - 1] : 0);
         i < static_cast<Index>(shard.ends[own]); ++i) {
      strike(packing_.get(shard.seen, i));
    }
  }

  // The best items first; of equals, the one with the lower code.
  std::vector<Index> leaders(const double* scores) const {
    const auto better = [&](Index a, Index b) {
      return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
    };
    std::vector<Index> heap;
    double bar = -mf::infinity;
    constexpr Index run = 32;
    for (Index first = 0; first < items_.rows(); first += run) {
      const Index count = std::min(run, items_.rows() - first);
      if (count == run &&
          Eigen::Map<const Eigen::Vector<double, run>>(scores + first).maxCoeff() <= bar) {
        continue;
      }
      for (Index item = first; item < first + count; ++item) {
        if (!(scores[item] > bar)) continue;
        if (std::ssize(heap) == top_) {
          std::pop_heap(heap.begin(), heap.end(), better);
          heap.pop_back();
        }
        heap.push_back(item);
        std::push_heap(heap.begin(), heap.end(), better);
        if (std::ssize(heap) == top_) bar = scores[heap[0]];
      }
    }
    std::sort_heap(heap.begin(), heap.end(), better);
    return heap;
  }

  // Ranked before clipping, so that the best of many top marks still comes first.
  mf::Batch best_items(Index first, Index count) const {
    const Index rank = settings_.rank;
    mf::Batch output(count * top_, 4);
    Index rows = 0;
    mf::Vector scores(items_.rows());
    for (Index i = 0; i < count; ++i) {
      const Index user = listed_[first + i];
      mf::Vector w = mf::view(find_user(user), rank + 1);
      const double offset = settings_.mean + std::exchange(w[rank], 1);
      scores.noalias() = by_factor_ * w;
      strike_seen(user, scores.data());
      double place = 0;
      for (const Index item : leaders(scores.data())) {
        output.row(rows++) << static_cast<double>(user), static_cast<double>(item),
            settings_.clip(offset + scores[item]), ++place;
      }
    }
    return output.topRows(rows);
  }

  Settings settings_;
  std::optional<mf::Rows> pairs_;
  mf::BatchView items_;
  Eigen::MatrixXd by_factor_ = items_;
  Index top_;
  PackedItems packing_;
  std::vector<SavedShard> saved_;
  Index known_users_ = 0;
  Ratings given_;
  mf::Batch given_users_;
  std::vector<Index> listed_;  // The users whose best items are wanted.
};

}  // namespace completion
