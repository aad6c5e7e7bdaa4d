// A picture as data, whether a plugin described it or the framework did.
#pragma once

#include <string>
#include <vector>

#include "support/json.hpp"

namespace manifork {

// The kinds up to `cells` are those of manifork/figure.hpp.
enum class Mark {
  line,
  reference,
  points,
  marks,
  bars,
  band,
  intervals,
  cells,
  trace,   // A line with a dot at each value.
  region,  // A closed, filled outline.
  guide,   // Faint lines behind the data.
  cross,   // The answer.
  ring     // What the answer is judged by.
};

struct Series {
  Mark mark = Mark::line;
  std::string name;  // Empty to leave it out of the legend.
  std::vector<double> x = {};
  std::vector<double> y = {};
  std::vector<double> z = {};  // The upper ends, or the cells' values.

  void add(double across, double up) {
    x.push_back(across);
    y.push_back(up);
  }
};

struct Axis {
  std::string label;
  bool log = false;
  std::vector<double> ticks = {};  // Chosen from the data if empty.
  bool from_zero = false;
};

struct Figure {
  enum class Frame { plot, map, bare };  // The last two have one scale on both axes.

  std::string title;
  std::string caption;
  Axis x = {};
  Axis y = {};
  std::vector<Series> series = {};
  Frame frame = Frame::plot;
};

// What plugins reported under "/figures". A series that is malformed is named in the caption.
std::vector<Figure> figures_from_json(const Json& figures);

// With few enough values to draw. A line keeps its peaks and a band its width.
Series thinned(const Series& series);

}  // namespace manifork
