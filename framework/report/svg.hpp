// Draws a figure.
#pragma once

#include <string>

#include "report/figure.hpp"

namespace manifork {

// Inline SVG, then the legend as HTML, which can wrap. Both need the style sheet of style.hpp.
std::string draw_figure(const Figure& figure);

}  // namespace manifork
