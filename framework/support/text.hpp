// Text for messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace manifork {

bool is_utf8(std::string_view text);

// With escapes for control characters, which a terminal would obey, and for bytes that are not
// UTF-8.
std::string printable(std::string_view text);

// The user's text in quotes, printable, and cut short if it is long.
std::string in_quotes(std::string_view text);

// "; did you mean 'x'?" if a name is close, or else "; expected one of: a, b, c".
std::string suggest(std::string_view found, const std::vector<std::string>& names);

// "1 row", "2 rows".
std::string counted(std::ptrdiff_t count, std::string_view noun);

}  // namespace manifork
