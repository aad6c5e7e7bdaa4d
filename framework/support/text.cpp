#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <numeric>
#include <optional>

namespace manifork {
namespace {

// Levenshtein's distance, with case ignored.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : a) {
    size_t diagonal = costs[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = costs[j];
      costs[j] = std::min({replace, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

// Takes the first character off the text; nothing if it is not UTF-8.
std::optional<char32_t> take_character(std::string_view& text) {
  namespace utf = boost::locale::utf;
  auto next = text.begin();
  const utf::code_point character = utf::utf_traits<char>::decode(next, text.end());
  if (character == utf::illegal || character == utf::incomplete) return std::nullopt;
  text.remove_prefix(next - text.begin());
  return character;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view before = text;
    const std::optional<char32_t> character = take_character(text);
    if (!character || *character < 0x20 || *character == 0x7f) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(before[0]));
      text = before.substr(1);
    } else if (*character >= 0x80 && *character < 0xa0) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(*character));
    } else {
      result += before.substr(0, before.size() - text.size());
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t longest = 60;
  size_t length = std::min(text.size(), longest);
  const auto continues_a_character = [&] { return (text[length] & 0xc0) == 0x80; };
  while (length > 0 && length < text.size() && continues_a_character()) --length;
  return fmt::format("'{}{}'", printable(text.substr(0, length)),
                     length < text.size() ? "..." : "");
}

std::string suggest(std::string_view found, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  found = found.substr(0, 100);
  const auto distance = [&](const std::string& name) {
    const bool abbreviates = std::min(found.size(), name.size()) >= 3 &&
                             (name.starts_with(found) || found.starts_with(name));
    return std::min<size_t>(edit_distance(found, name.substr(0, 100)), abbreviates ? 2 : 100);
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  if (distance(*nearest) <= std::max<size_t>(2, found.size() / 3) &&
      distance(*nearest) < found.size()) {
    return fmt::format("; did you mean {}?", in_quotes(*nearest));
  }
  constexpr std::ptrdiff_t most = 20;
  const auto last = names.begin() + std::min(most, std::ssize(names));
  return printable(fmt::format("; expected one of: {}{}", fmt::join(names.begin(), last, ", "),
                               last == names.end() ? "" : ", ..."));
}

std::string counted(std::ptrdiff_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace manifork
