// Makes the factors of a product, and shares out the columns of a row among them.
#pragma once

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "manifork/context.hpp"

namespace product {

using mf::Index;

struct Factor {
  mf::Manifold space;
  Index number;  // From 1, for messages.
  Index column;  // Where it begins in a row,
  Index offset;  // and in a point or a tangent.

  Index columns() const { return space.row_shape().size(); }
};

// Copies `width` numbers from each of `count` rows. Short ones go many times faster if their width
// is known to the compiler.
template <Index fixed = 12>
void copy_rows(Index count, Index width, const double* from, Index from_stride, double* to,
               Index to_stride) {
  if constexpr (fixed > 0) {
    if (width != fixed) return copy_rows<fixed - 1>(count, width, from, from_stride, to, to_stride);
  }
  for (Index i = 0; i < count; ++i, from += from_stride, to += to_stride) {
    __builtin_prefetch(from + 512);
    std::memcpy(to, from, (fixed > 0 ? fixed : width) * sizeof(double));
  }
}

inline mf::Batch columns_of(mf::BatchView rows, Index first, Index count) {
  mf::Batch own(rows.rows(), count);
  copy_rows(rows.rows(), count, rows.data() + first, rows.cols(), own.data(), count);
  return own;
}

inline void set_columns(mf::BatchSpan rows, Index first, const mf::Batch& own) {
  copy_rows(rows.rows(), own.cols(), own.data(), own.cols(), rows.data() + first, rows.cols());
}

// Runs work, and names the factor in its errors.
template <class Work>
decltype(auto) in_factor(Index number, Work&& work) {
  try {
    return work();
  } catch (const mf::Error& error) {
    throw mf::Error(error.status(), mf::text("factor ", number, ": ", error.what()), error.row());
  }
}

struct Choice {
  std::string text;
  Index columns;  // 0 if not given.
};

inline std::vector<Choice> choices_of(const mf::Context& context) {
  std::vector<Choice> choices;
  nlohmann::json options = nlohmann::json::parse(context.options_json());
  for (nlohmann::json& factor : options["factors"]) {
    Index columns = 0;
    if (factor.contains("columns")) {
      const double given = factor["columns"].is_number() ? factor["columns"].get<double>() : 0;
      if (!(given >= 1 && given < 1e15 && given == std::floor(given))) {
        throw mf::bad_input("factor ", choices.size() + 1, ": expected a count of columns, found ",
                            factor["columns"].dump());
      }
      columns = static_cast<Index>(given);
      factor.erase("columns");
    }
    choices.push_back({factor.dump(), columns});
  }
  return choices;
}

// The counts of columns up to `most` that a manifold accepts. Only trying tells, for any plugin.
inline std::vector<Index> possible_columns(const mf::Context& context, const Choice& choice,
                                           Index most) {
  std::vector<Index> counts;
  std::optional<mf::Error> refusal;
  for (Index count = 1; count <= most; ++count) {
    try {
      context.make_manifold(choice.text.c_str(), mf::Shape(count));
      counts.push_back(count);
    } catch (const mf::Error& error) {
      refusal = error;
    }
  }
  if (counts.empty() && refusal) throw mf::Error(*refusal);
  return counts;
}

using Split = std::vector<Index>;

inline std::string describe(const Split& split) {
  std::string words;
  for (const Index count : split) words += mf::text(words.empty() ? "" : " + ", count);
  return words;
}

// The one way to give each factor its columns.
inline Split split_columns(const mf::Context& context, const std::vector<Choice>& choices,
                           Index width) {
  constexpr Index most_tried = 4096;
  Index spare = width;
  Index open = 0;
  for (const Choice& choice : choices) {
    spare -= choice.columns;
    open += choice.columns == 0 ? 1 : 0;
  }
  if (spare < open || (open == 0 && spare > 0)) {
    throw mf::bad_input("the factors take ", open > 0 ? "at least " : "", width - spare + open,
                        " columns, found ", width);
  }
  if (open > 1 && spare > most_tried) {
    throw mf::bad_input(R"(expected "columns" in the factors of so wide a row, found none in )",
                        open);
  }
  // For each total, up to two ways in which the factors so far reach it.
  std::map<Index, std::vector<Split>> ways{{0, {Split()}}};
  for (size_t k = 0; k < choices.size(); ++k) {
    std::vector<Index> counts{choices[k].columns > 0 ? choices[k].columns : spare};
    if (choices[k].columns == 0 && open > 1) {
      counts = in_factor(k + 1, [&] { return possible_columns(context, choices[k], spare); });
    }
    std::map<Index, std::vector<Split>> longer;
    for (const auto& [total, splits] : ways) {
      for (const Index count : counts) {
        if (total + count > width) break;
        std::vector<Split>& found = longer[total + count];
        for (size_t i = 0; i < splits.size() && found.size() < 2; ++i) {
          found.emplace_back(splits[i]).push_back(count);
        }
      }
    }
    ways = std::move(longer);
  }
  const std::vector<Split>& found = ways[width];
  if (found.empty()) throw mf::bad_input("the factors cannot share out ", width, " columns");
  if (found.size() > 1) {
    throw mf::bad_input("the ", width, " columns may be ", describe(found[0]), " or ",
                        describe(found[1]), R"(; give the factors their "columns")");
  }
  return found[0];
}

inline std::vector<Factor> make_factors(const mf::Context& context, Index width) {
  const std::vector<Choice> choices = choices_of(context);
  const Split split = split_columns(context, choices, width);
  std::vector<Factor> factors;
  for (Index k = 0, column = 0, offset = 0; k < std::ssize(choices); ++k) {
    const mf::Manifold space = in_factor(
        k + 1, [&] { return context.make_manifold(choices[k].text.c_str(), mf::Shape(split[k])); });
    factors.push_back({space, k + 1, column, offset});
    if (factors.back().columns() != split[k]) {
      throw mf::bad_input("factor ", k + 1, ": expected ", factors.back().columns(),
                          " columns, found ", split[k]);
    }
    column += split[k];
    offset += space.size();
  }
  return factors;
}

}  // namespace product
