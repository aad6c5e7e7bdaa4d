#include "data/csv_writer.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "data/fields.hpp"
#include "manifork/host.hpp"
#include "support/text.hpp"

namespace manifork {

void append_csv_text(std::string& out, std::string_view text) {
  double ignored = 0;
  const bool formula =
      text.find_first_of("=+-@") == 0 && read_cell(text, '.', ignored) != CellKind::number;
  const std::string safe = (formula ? "'" : "") + printable(text);
  // Where a spreadsheet splits at semicolons, one inside the text could also start a formula.
  if (safe.find_first_of(",;\"") == std::string::npos && !safe.starts_with('#')) {
    out += safe;
    return;
  }
  out += '"';
  for (const char letter : safe) out.append(letter == '"' ? 2 : 1, letter);
  out += '"';
}

void append_csv_number(std::string& out, double value) {
  std::array<char, 32> digits;
  // The shortest form of 100000 would be 1e+05, which as an id is another text.
  const bool whole =
      std::abs(value) < 1e15 && value == static_cast<double>(static_cast<int64_t>(value));
  char* end = whole ? std::to_chars(digits.begin(), digits.end(), static_cast<int64_t>(value)).ptr
                    : std::to_chars(digits.begin(), digits.end(), value).ptr;
  out.append(digits.data(), end - digits.data());
}

std::string csv_header(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    append_csv_text(text, name);
    text += &name == &names.back() ? '\n' : ',';
  }
  return text;
}

std::string csv_rows(mf::BatchView rows, const std::vector<std::string>* ids) {
  const Index step = std::max<Index>(1, 16384 / std::max<Index>(rows.cols(), 1));
  std::vector<std::string> parts((rows.rows() + step - 1) / step);
  mf::parallel_for(std::ssize(parts), [&](Index part) {
    std::string text;
    text.reserve(20 * std::min(step, rows.rows()) * rows.cols());
    for (Index i = part * step; i < std::min(rows.rows(), (part + 1) * step); ++i) {
      if (ids != nullptr) {
        append_csv_text(text, (*ids)[i]);
        text += ',';
      }
      for (Index j = 0; j < rows.cols(); ++j) {
        append_csv_number(text, rows(i, j));
        text += j + 1 < rows.cols() ? ',' : '\n';
      }
    }
    parts[part] = std::move(text);
  });
  size_t length = 0;
  for (const std::string& part : parts) length += part.size();
  std::string text;
  text.reserve(length);
  for (const std::string& part : parts) text += part;
  return text;
}

}  // namespace manifork
