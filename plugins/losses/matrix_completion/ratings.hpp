// One shard's ratings, user by user.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "manifork/memory.hpp"
#include "manifork/rows.hpp"

namespace completion {

using mf::Index;

template <class Real>
struct Entry {
  int32_t item;
  Real value;
};

// The shard's user u has the code u * shard_count + shard.
class Ratings {
 public:
  // So many entries past the last may be read, to fetch their items early.
  static constexpr Index slack = 16;

  Ratings() = default;

  // Takes the rows for which user_of(code) gives one of `users` places. Values are kept as floats
  // if that loses nothing.
  template <class UserOf>
  Ratings(const mf::Rows& rows, Index users, UserOf user_of) : starts_(users + 1) {
    // A counting sort in a few parts, each with its own place in every user's run.
    const Index parts =
        std::clamp<Index>(rows.count() / std::max<Index>(32 * users, 1 << 18), 1, 8);
    const Index step = (rows.count() - 1) / parts + 1;
    std::vector<std::vector<Index>> next(parts, std::vector<Index>(users));
    const int32_t* codes = rows.labels(0);
    std::atomic<bool> wide = false;
    for_parts(rows, step, [&](Index part, Index first, const double* values, Index count) {
      Index* counts = next[part].data();
      for (Index i = first; i < first + count; ++i) {
        if (const Index user = user_of(codes[i]); user >= 0) ++counts[user];
      }
      const auto given = mf::view(values, count);
      if (given.cast<float>().cast<double>() != given) wide = true;
    });
    for (Index user = 0; user < users; ++user) {
      Index place = starts_[user];
      for (std::vector<Index>& own : next) own[user] = std::exchange(place, place + own[user]);
      starts_[user + 1] = place;
    }
    ends_.assign(starts_.begin() + 1, starts_.end());
    fit_ends_ = ends_;

    const auto scatter = [&]<class Real>(mf::Buffer<Entry<Real>>& entries) {
      entries = allocate<Real>();
      for_parts(rows, step, [&](Index part, Index first, const double* values, Index count) {
        Index* places = next[part].data();
        const int32_t* items = rows.labels(1) + first;
        for (Index i = 0; i < count; ++i) {
          const Index user = user_of(codes[first + i]);
          if (user >= 0) entries[places[user]++] = {items[i], static_cast<Real>(values[i])};
        }
      });
    };
    wide ? scatter(doubles_) : scatter(floats_);
  }

  Index users() const { return std::ssize(ends_); }
  Index size() const { return starts_.back(); }

  // A user's ratings are [begin, end). Those from fit_end on are held out.
  Index begin(Index user) const { return starts_[user]; }
  Index fit_end(Index user) const { return fit_ends_[user]; }
  Index end(Index user) const { return ends_[user]; }

  // Calls use(entries) with their own type.
  template <class Use>
  void visit(Use use) const {
    floats_ ? use(floats_.get()) : use(doubles_.get());
  }

  // Calls add(first user, last user, sums) for runs of users with about `grain` ratings.
  template <class Add>
  mf::Vector sum(Index grain, Index size, Add add) const {
    const Index tasks = std::clamp<Index>(this->size() / grain, 1, 256);
    const auto bound = [&](Index task) -> Index {
      if (task == tasks) return users();
      const Index rating = task * this->size() / tasks;
      return std::lower_bound(starts_.begin(), starts_.end(), rating) - starts_.begin();
    };
    return mf::parallel_sum(tasks, 1, size, [&](Index task, Index, const mf::VectorSpan& sums) {
      add(bound(task), bound(task + 1), sums);
    });
  }

  // Replaces each repeated pair by one rating, their mean. Returns how many pairs were repeated.
  Index merge_repeats(Index items) {
    const double repeated = sum(16 * items, 1, [&](Index first, Index last, mf::VectorSpan count) {
      std::vector<int32_t> last_user(items, -1);
      for (Index user = first; user < last; ++user) {
        bool repeats = false;
        visit([&](const auto* entries) {
          for (Index i = begin(user); i < end(user); ++i) {
            repeats |=
                std::exchange(last_user[entries[i].item], static_cast<int32_t>(user)) == user;
          }
        });
        if (repeats) fit_ends_[user] = -1;
        count[0] += repeats ? 1 : 0;
      }
    })[0];
    if (repeated == 0) return 0;
    if (size() < widest_small_data) widen();  // A mean of three may not fit a float.
    return static_cast<Index>(sum(1 << 16, 1, [&](Index first, Index last, mf::VectorSpan pairs) {
      for (Index user = first; user < last; ++user) {
        if (fit_ends_[user] < 0) visit([&](auto* entries) { pairs[0] += merge(entries, user); });
      }
    })[0]);
  }

  // Holds out the ratings for which chosen(user, item) is true.
  template <class Chosen>
  void hold_out(Chosen chosen) {
    sum(1 << 16, 0, [&](Index first, Index last, const mf::VectorSpan&) {
      visit([&](auto* entries) {
        for (Index user = first; user < last; ++user) {
          const auto kept = [&](const auto& entry) { return !chosen(user, entry.item); };
          fit_ends_[user] =
              std::partition(entries + begin(user), entries + end(user), kept) - entries;
        }
      });
    });
  }

  void fit_all() { fit_ends_ = ends_; }

 private:
  static constexpr Index widest_small_data = 1'000'000;

  template <class Visit>
  static void for_parts(const mf::Rows& rows, Index step, Visit visit) {
    mf::parallel_sum(rows.count(), step, 0, [&](Index first, Index last, const mf::VectorSpan&) {
      mf::Vector scratch;
      for (Index row = first; row < last; row += rows.block_rows()) {
        const Index count = std::min(rows.block_rows(), last - row);
        visit(first / step, row, rows.block(row, count, scratch).values.data(), count);
      }
    });
  }

  template <class Real>
  mf::Buffer<Entry<Real>> allocate() const {
    mf::Buffer<Entry<Real>> entries = mf::allocate<Entry<Real>>(size() + slack);
    std::fill_n(&entries[size()], slack, Entry<Real>{});
    return entries;
  }

  void widen() {
    if (!floats_) return;
    doubles_ = allocate<double>();
    for (Index i = 0; i < size(); ++i) doubles_[i] = {floats_[i].item, floats_[i].value};
    floats_.reset();
  }

  template <class Real>
  double merge(Entry<Real>* entries, Index user) {
    Entry<Real>* kept = entries + begin(user);
    Entry<Real>* const last = entries + end(user);
    std::sort(kept, last, [](const Entry<Real>& a, const Entry<Real>& b) {
      return std::pair(a.item, a.value) < std::pair(b.item, b.value);
    });
    double pairs = 0;
    for (const Entry<Real>* run = kept; run != last;) {
      const int32_t item = run->item;
      double total = 0;
      double count = 0;
      for (; run != last && run->item == item; ++run, ++count) total += run->value;
      *kept++ = {item, static_cast<Real>(total / count)};
      pairs += count > 1 ? 1 : 0;
    }
    fit_ends_[user] = ends_[user] = kept - entries;
    return pairs;
  }

  std::vector<Index> starts_{0};
  std::vector<Index> fit_ends_;
  std::vector<Index> ends_;
  mf::Buffer<Entry<float>> floats_;
  mf::Buffer<Entry<double>> doubles_;
};

}  // namespace completion
