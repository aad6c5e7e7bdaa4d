#include "data/labels.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

#include "data/csv_writer.hpp"
#include "data/fields.hpp"
#include "manifork/host.hpp"
#include "support/cpu_clones.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// A set of whole numbers that tells each one's place in it, at a bit and a half for every number
// up to the largest.
class NumberSet {
 public:
  // Passes over negative ones.
  void insert(const std::vector<int32_t>& numbers) {
    for (const int32_t number : numbers) {
      if (number < 0) continue;
      const size_t word = number / 64U;
      if (word >= words_.size()) words_.resize(word * 3 / 2 + 1);
      // Most are known, and a store would make the next look at this word wait.
      const uint64_t bit = uint64_t{1} << (number % 64U);
      if ((words_[word] & bit) == 0) words_[word] |= bit;
    }
  }

  // Ascending. Call it before place().
  std::vector<int32_t> list() {
    std::vector<int32_t> numbers;
    before_.clear();
    for (uint64_t word : words_) {
      const auto base = static_cast<int32_t>(64 * before_.size());
      before_.push_back(static_cast<int32_t>(numbers.size()));
      for (; word != 0; word &= word - 1) numbers.push_back(base + std::countr_zero(word));
    }
    return numbers;
  }

  int32_t place(int32_t number) const {
    const uint64_t lower = (uint64_t{1} << (number % 64U)) - 1;
    return before_[number / 64U] + std::popcount(words_[number / 64U] & lower);
  }

 private:
  std::vector<uint64_t> words_;
  std::vector<int32_t> before_;
};

FOR_EACH_CPU_LEVEL void write_codes(const std::vector<int32_t>& keys, const NumberSet& numbers,
                                    const std::vector<int32_t>& of_text, int32_t* codes) {
  for (const int32_t key : keys) *codes++ = key >= 0 ? numbers.place(key) : of_text[~key];
}

// A column of whole numbers is written as 12.0 once pandas has taken it for floats.
std::string_view without_zero_fraction(std::string_view name) {
  const size_t digits = name.find_first_not_of("0123456789");
  return digits != std::string_view::npos && name.substr(digits) == ".0" ? name.substr(0, digits)
                                                                         : name;
}

// Collective: the texts of all ranks, sorted and each once.
std::vector<std::string> merge_texts(const std::unordered_map<std::string_view, int32_t>& own,
                                     Team& team) {
  std::vector<char> letters;
  std::vector<size_t> lengths;
  for (const auto& entry : own) {
    letters.insert(letters.end(), entry.first.begin(), entry.first.end());
    lengths.push_back(entry.first.size());
  }
  letters = team.all_gather(letters);
  std::vector<std::string> texts;
  const char* next = letters.data();
  for (const size_t length : team.all_gather(lengths)) {
    texts.emplace_back(std::exchange(next, next + length), length);
  }
  std::ranges::sort(texts);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  return texts;
}

}  // namespace

bool LabelRunBuilder::add(std::string_view field) {
  int32_t number = -1;
  const char* end = field.data() + field.size();
  const bool canonical = field[0] > '0' || field.size() == 1;
  if (canonical && std::from_chars(field.data(), end, number).ptr == end && number >= 0 &&
      number < LabelRun::key_limit) {
    run_.keys.push_back(number);
    return true;
  }
  const auto [entry, added] =
      known_fields_.try_emplace(field, ~static_cast<int32_t>(run_.texts.size()));
  if (added) run_.texts.push_back(unescape(field));
  run_.keys.push_back(entry->second);
  return !added || is_utf8(field);
}

void LabelRunBuilder::add_as_text(double number) {
  const auto [entry, added] =
      known_numbers_.try_emplace(number, ~static_cast<int32_t>(run_.texts.size()));
  if (added) append_csv_number(run_.texts.emplace_back(), number);
  run_.keys.push_back(entry->second);
}

LabelRun LabelRunBuilder::finish() {
  run_.keys.shrink_to_fit();
  return std::move(run_);
}

void Labels::append(Labels&& other) {
  for (LabelRun& run : other.runs_) append(std::move(run));
}

void Labels::encode(Team& team) {
  NumberSet numbers;
  std::unordered_map<std::string_view, int32_t> text_codes;
  std::vector<Index> starts{0};
  for (const LabelRun& run : runs_) {
    numbers.insert(run.keys);
    for (const std::string& text : run.texts) text_codes.try_emplace(text);
    starts.push_back(starts.back() + std::ssize(run.keys));
  }
  numbers.insert(team.all_gather(numbers.list()));
  for (const int32_t number : numbers.list()) names.push_back(std::to_string(number));
  for (std::string& text : merge_texts(text_codes, team)) {
    if (const auto own = text_codes.find(text); own != text_codes.end()) {
      own->second = static_cast<int32_t>(names.size());
    }
    names.push_back(std::move(text));
  }

  codes.resize(starts.back());
  mf::parallel_for(std::ssize(runs_), [&](Index i) {
    std::vector<int32_t> of_text;
    for (const std::string& text : runs_[i].texts) of_text.push_back(text_codes.at(text));
    const std::vector<int32_t> keys = std::move(runs_[i].keys);
    write_codes(keys, numbers, of_text, codes.data() + starts[i]);
  });
  runs_.clear();
}

void Labels::recode(const std::vector<std::string>& known) {
  std::vector<int32_t> places = find_labels(names, known);
  const std::vector<std::string> own = std::exchange(names, known);
  for (size_t code = 0; code < own.size(); ++code) {
    if (places[code] >= 0) continue;
    places[code] = static_cast<int32_t>(names.size());
    names.push_back(own[code]);
  }
  for (int32_t& code : codes) code = places[code];
}

std::vector<int32_t> find_labels(const std::vector<std::string>& names,
                                 const std::vector<std::string>& known) {
  std::vector<int32_t> places(names.size(), -1);
  const auto match = [&](auto key_of) {
    std::unordered_map<std::string_view, size_t> missing(names.size());
    for (size_t code = 0; code < names.size(); ++code) {
      if (places[code] < 0) missing.emplace(key_of(names[code]), code);
    }
    for (size_t place = 0; place < known.size() && !missing.empty(); ++place) {
      if (auto found = missing.extract(key_of(known[place]))) {
        places[found.mapped()] = static_cast<int32_t>(place);
      }
    }
  };
  match([](std::string_view name) { return name; });
  match(&without_zero_fraction);
  return places;
}

}  // namespace manifork
