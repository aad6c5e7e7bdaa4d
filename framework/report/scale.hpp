// One axis of a plot: from values to places on the page, with round numbers as ticks.
#pragma once

#include <string>
#include <vector>

#include "manifork/arrays.hpp"

namespace manifork {

struct Tick {
  double value;
  std::string label;
};

class Scale {
 public:
  explicit Scale(bool log) : log_(log) {}

  bool shows(double value) const;

  // First include every value, then pad, then place.
  void include(double value, double half_width = 0);
  void pad();
  void place(double from, double to);

  // Widens whichever of the two is magnified more, so that a circle is round.
  static void equalise(Scale& a, Scale& b);

  double operator()(double value) const;

  // At the wanted values, or else at about `count` round ones.
  std::vector<Tick> ticks(const std::vector<double>& wanted, int count) const;

 private:
  std::vector<double> round_values(int count) const;

  bool log_;
  double low_ = mf::infinity;  // As logarithms on a log scale.
  double high_ = -mf::infinity;
  bool whole_ = true;  // Counts get no ticks between them.
  double from_ = 0;
  double to_ = 1;
};

}  // namespace manifork
