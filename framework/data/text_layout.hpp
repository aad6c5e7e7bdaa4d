// Works out from its first rows how a text file holds its table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/columns.hpp"
#include "data/fields.hpp"
#include "data/request.hpp"

namespace manifork {

struct TextLayout {
  Dialect dialect;
  std::vector<std::string> names;  // Empty without a header.
  Index width = 0;                 // Fields in a row, not counting a trailing delimiter's.
  Index widest = 0;                // Counting them.
  size_t body = 0;                 // The offset of the first row of data.
  Index body_line = 1;
  Index second_header_line = 0;  // Text below the header, which may then have been a title.
};

// Throws where the file can be read in two ways, and names the option that settles it.
TextLayout detect_layout(std::string_view text, const DataRequest& request);

}  // namespace manifork
