// Ratings files that are not plain tables.
//
//   Matrix Market   a banner, comments, "rows columns entries", then "user item value" lines
//   Netflix Prize   a "movie:" line, then "user,rating,date" lines
//   MovieLens       "user::item::rating::time" lines
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "manifork/context.hpp"
#include "manifork/export/reader.hpp"

namespace completion {

class RatingsFile {
  using Index = mf::Index;

 public:
  explicit RatingsFile(std::string_view text) : text_(text) {
    body_ = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
    while (body_ < std::ssize(text) && is_skipped(line_at(body_))) body_ = next_line(body_);
    const std::string_view first = line_at(body_);
    const size_t digits = first.find_first_not_of("0123456789");
    if (lower_case(first).starts_with("%%matrixmarket")) {
      mf::at_row(body_, [&] { read_banner(lower_case(first)); });
    } else if (digits > 0 && digits != std::string_view::npos) {
      if (first.substr(digits) == ":") layout_ = Layout::netflix;
      if (first.substr(digits).starts_with("::")) layout_ = Layout::movielens;
    }
  }

  mf_file_info info() const { return {layout_ == Layout::other ? 0 : 3, stated_rows_}; }

  std::vector<double> read(Index begin, Index end) const {
    std::vector<double> rows;
    Index offset = begin <= body_ ? body_ : next_line(begin - 1);
    double movie = layout_ == Layout::netflix ? movie_before(offset) : 0;
    for (; offset < end; offset = next_line(offset)) {
      const std::string_view line = line_at(offset);
      if (is_skipped(line)) continue;
      mf::at_row(offset, [&] { read_line(line, movie, rows); });
    }
    return rows;
  }

 private:
  enum class Layout { other, matrix_market, netflix, movielens };

  static bool is_blank(unsigned char letter) { return letter <= ' '; }

  static std::string lower_case(std::string_view line) {
    std::string lower(line.substr(0, 200));
    std::transform(lower.begin(), lower.end(), lower.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });
    return lower;
  }

  bool is_skipped(std::string_view line) const {
    return line.empty() || line[0] == '#' || (layout_ == Layout::matrix_market && line[0] == '%');
  }

  Index next_line(Index offset) const {
    return static_cast<Index>(std::min(text_.find('\n', offset), text_.size() - 1) + 1);
  }

  // Without blanks at either end.
  std::string_view line_at(Index offset) const {
    if (offset >= std::ssize(text_)) return {};
    std::string_view line = text_.substr(offset, next_line(offset) - offset);
    while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
    while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
    return line;
  }

  // Takes a number and the separator after it from the front of the line.
  template <class Number>
  static double take(std::string_view& line, std::string_view separator, const char* what) {
    if (line.starts_with('+')) line.remove_prefix(1);
    Number value{};
    const auto [after, problem] = std::from_chars(line.data(), line.data() + line.size(), value);
    const std::string_view rest = line.substr(after - line.data());
    const bool ends =
        rest.empty() || (separator == " " ? is_blank(rest[0]) : rest.starts_with(separator));
    if (problem != std::errc() || !ends || !std::isfinite(static_cast<double>(value))) {
      throw mf::bad_input("expected ", what, ", found '", line.substr(0, 40), "'");
    }
    line = rest.substr(std::min(rest.size(), separator.size()));
    while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
    return static_cast<double>(value);
  }

  void read_banner(const std::string& banner) {
    const auto says = [&](const char* word) { return banner.find(word) != std::string::npos; };
    if (!says("coordinate") || says("pattern") || says("complex")) {
      throw mf::bad_input("expected a Matrix Market file of real or integer coordinates");
    }
    layout_ = Layout::matrix_market;
    mirror_ = says("skew") ? -1 : says("symmetric") ? 1 : 0;
    const Index banner_offset = body_;
    do {
      body_ = next_line(body_);
    } while (body_ < std::ssize(text_) && is_skipped(line_at(body_)));
    std::string_view sizes = line_at(body_);
    mf::at_row(body_ - banner_offset, [&] {
      users_ = take<uint32_t>(sizes, " ", "the number of rows");
      items_ = take<uint32_t>(sizes, " ", "the number of columns");
      const double entries = take<uint64_t>(sizes, " ", "the number of entries");
      if (entries > 0x1p53) throw mf::bad_input("expected a possible number of entries");
      if (mirror_ == 0) stated_rows_ = static_cast<Index>(entries);
    });
    body_ = next_line(body_);
  }

  double movie_before(Index offset) const {
    for (size_t colon = offset; colon > 0;) {
      colon = text_.rfind(':', colon - 1);
      if (colon == std::string_view::npos) break;
      const auto start = std::max<Index>(body_, static_cast<Index>(text_.rfind('\n', colon) + 1));
      std::string_view line = line_at(start);
      if (line.ends_with(':') && !is_skipped(line)) {
        return mf::at_row(start, [&] { return take<uint32_t>(line, ":", "a movie's number"); });
      }
    }
    return 0;  // The first line of the file is the first movie's.
  }

  void read_line(std::string_view line, double& movie, std::vector<double>& rows) const {
    if (layout_ == Layout::netflix && line.ends_with(':')) {
      movie = take<uint32_t>(line, ":", "a movie's number");
      return;
    }
    const char* separator = layout_ == Layout::netflix     ? ","
                            : layout_ == Layout::movielens ? "::"
                                                           : " ";
    const double user = take<uint32_t>(line, separator, "a user's number");
    const double item =
        layout_ == Layout::netflix ? movie : take<uint32_t>(line, separator, "an item's number");
    const double value = take<double>(line, separator, "a rating");
    // "1,4,5,2005-09-06" is not the rating 4.
    const bool more_fields = layout_ == Layout::matrix_market
                                 ? !line.empty() && line[0] != '%'
                                 : line.find(separator) != std::string_view::npos;
    if (more_fields)
      throw mf::bad_input("expected the line to end, found '", line.substr(0, 40), "'");
    if (layout_ == Layout::matrix_market &&
        (user < 1 || user > users_ || item < 1 || item > items_)) {
      throw mf::bad_input("expected an entry within ", users_, " x ", items_,
                          ", counted from 1, found (", user, ", ", item, ")");
    }
    rows.insert(rows.end(), {user, item, value});
    if (mirror_ != 0 && user != item) rows.insert(rows.end(), {item, user, mirror_ * value});
  }

  std::string_view text_;
  Layout layout_ = Layout::other;
  Index body_ = 0;
  Index stated_rows_ = -1;
  double users_ = 0;
  double items_ = 0;
  double mirror_ = 0;  // What an entry is multiplied by across the diagonal; 0 if it has no twin.
};

// Ids are numbers too, so only the header can show that a table's columns are in another order.
inline void check_column_order(const mf::Options& job) {
  if (job.has("data/columns") || !job.has("columns/0")) return;
  std::string name = job.text("columns/0");
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const char* word :
       {"user", "item", "movie", "product", "customer", "time", "timestamp", "date"}) {
    if (name != word && name != mf::text(word, "id") && name != mf::text(word, "_id")) continue;
    throw mf::bad_input("expected ratings in the third column, found '", name,
                        "'; name user, item and rating, in that order, in data.columns");
  }
}

}  // namespace completion
