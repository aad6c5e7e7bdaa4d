// Columns of opaque ids, such as users or sites: 007 is not 7, and NA is a name like any other.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "comm/team.hpp"

namespace manifork {

// The labels of some consecutive rows. Most ids are small whole numbers, which need no dictionary:
// a key from 0 up is that number, and a key of ~i is texts[i].
struct LabelRun {
  static constexpr int32_t key_limit = 100'000'000;

  std::vector<int32_t> keys;
  std::vector<std::string> texts;
};

class LabelRunBuilder {
 public:
  // A field of delimited text, which must outlive the builder. Returns false if it is not UTF-8,
  // since such labels could not be told apart in a result.
  [[nodiscard]] bool add(std::string_view field);
  void add(double number) {
    const bool small = number >= 0 && number < LabelRun::key_limit;
    if (small && static_cast<uint32_t>(number) == number)
      return add_small(static_cast<uint32_t>(number));
    add_as_text(number);
  }
  void add_small(uint32_t number) { run_.keys.emplace_back(number); }
  LabelRun finish();

 private:
  void add_as_text(double number);

  LabelRun run_;
  std::unordered_map<std::string_view, int32_t> known_fields_;
  std::unordered_map<double, int32_t> known_numbers_;
};

class Labels {
 public:
  Array<int32_t> codes;            // One a row, once encoded.
  std::vector<std::string> names;  // Of each code.

  void append(LabelRun run) { runs_.push_back(std::move(run)); }
  void append(Labels&& other);

  // Collective. Numbers the labels of all ranks in sorted order, so that codes depend neither on
  // the order of the rows nor on the ranks.
  void encode(Team& team);

  // Takes the codes of another dictionary; labels that it lacks follow its own.
  void recode(const std::vector<std::string>& known);

 private:
  std::vector<LabelRun> runs_;
};

// For each name, its place among `known`, or -1. Where only that differs, 12.0 finds 12.
std::vector<int32_t> find_labels(const std::vector<std::string>& names,
                                 const std::vector<std::string>& known);

}  // namespace manifork
