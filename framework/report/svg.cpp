#include "report/svg.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "report/html.hpp"
#include "report/scale.hpp"
#include "support/error.hpp"

namespace manifork {
namespace {

// Narrow, so that the text is still legible when the picture is scaled to a phone.
constexpr double picture_width = 420;
constexpr double letter_width = 7.6;
constexpr int colour_count = 6;

double half_spacing(const std::vector<double>& values) {
  if (values.size() < 2) return 0.5;
  return std::abs(values.back() - values.front()) / static_cast<double>(values.size() - 1) / 2;
}

std::string svg_path(std::string_view style, const std::string& steps) {
  return steps.empty() ? "" : fmt::format(R"(<path class="{}" d="{}"/>)", style, steps);
}

// Turns series into paths, for two scales that are already placed.
class Pen {
 public:
  Pen(const Scale& x, const Scale& y, double floor) : x_(x), y_(y), floor_(floor) {}

  std::string draw(const Series& series, int colour) const {
    // Every other line is broken, so that one drawn over an equal one does not hide it.
    const char* line = colour >= colour_count ? "line again"
                       : colour % 2 == 1      ? "line broken"
                                              : "line";
    return fmt::format(R"(<g class="c{}">{}</g>)", colour % colour_count, paths(series, line));
  }

 private:
  std::string paths(const Series& series, const char* line) const {
    switch (series.mark) {
      case Mark::line:
        return svg_path(line, joined(series));
      case Mark::reference:
        return svg_path("reference", joined(series));
      case Mark::guide:
        return svg_path("guide", joined(series));
      case Mark::region:
        return svg_path("region", joined(series));
      case Mark::points:
        return svg_path("points", stamped(series, "h0"));
      case Mark::marks:
        return svg_path("marks", stamped(series, "h0"));
      case Mark::trace:
        return svg_path(line, joined(series)) +
               (series.x.size() <= 25 ? svg_path("marks", stamped(series, "h0")) : "");
      case Mark::cross:
        return svg_path("cross", stamped(series, "m-4-4l8 8m0-8l-8 8"));
      case Mark::ring:
        return svg_path("ring", stamped(series, "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0"));
      case Mark::band:
        return svg_path("band", between(series));
      case Mark::intervals:
        return svg_path("intervals", uprights(series));
      case Mark::bars:
        return svg_path("bars", bars(series));
      case Mark::cells:
        return cells(series);
    }
    return "";
  }

  bool shows(const Series& series, size_t i) const {
    return x_.shows(series.x[i]) && y_.shows(series.y[i]) &&
           (series.z.empty() || y_.shows(series.z[i]));
  }

  std::string step(char verb, double x, double y) const {
    return fmt::format("{}{:.1f} {:.1f}", verb, x_(x), y_(y));
  }

  template <class Each>
  std::string for_shown(const Series& series, Each each) const {
    std::string steps;
    for (size_t i = 0; i < series.x.size(); ++i) {
      if (shows(series, i)) steps += each(i);
    }
    return steps;
  }

  std::string joined(const Series& series) const {
    return for_shown(series, [&](size_t i) {
      return step(i > 0 && shows(series, i - 1) ? 'L' : 'M', series.x[i], series.y[i]);
    });
  }

  std::string stamped(const Series& series, const char* shape) const {
    return for_shown(series, [&](size_t i) { return step('M', series.x[i], series.y[i]) + shape; });
  }

  std::string uprights(const Series& series) const {
    return for_shown(series, [&](size_t i) {
      return step('M', series.x[i], series.y[i]) + step('L', series.x[i], series.z[i]);
    });
  }

  std::string between(const Series& series) const {
    std::string steps =
        for_shown(series, [&](size_t i) { return step('L', series.x[i], series.y[i]); });
    for (size_t i = series.x.size(); i-- > 0;) {
      if (shows(series, i)) steps += step('L', series.x[i], series.z[i]);
    }
    if (!steps.empty()) steps[0] = 'M';
    return steps;
  }

  std::string bars(const Series& series) const {
    const double half = 0.8 * half_spacing(series.x);
    if (!x_.shows(half)) return "";
    return for_shown(series, [&](size_t i) {
      return step('M', series.x[i] - half, series.y[i]) +
             fmt::format("H{:.1f}V{:.1f}H{:.1f}z", x_(series.x[i] + half),
                         y_.shows(0) ? y_(0) : floor_, x_(series.x[i] - half));
    });
  }

  // One path for each shade.
  std::string cells(const Series& series) const {
    constexpr int shades = 12;
    const double dx = half_spacing(series.x);
    const double dy = half_spacing(series.y);
    double top = 0;
    for (const double value : series.z) top = std::isfinite(value) ? std::max(top, value) : top;
    std::array<std::string, shades + 1> steps;
    for (size_t k = 0; k < series.z.size(); ++k) {
      const double x = series.x[k / series.y.size()];
      const double y = series.y[k % series.y.size()];
      const double shade = std::round(series.z[k] / top * shades);
      if (!(shade >= 1 && shade <= shades && x_.shows(x - dx) && y_.shows(y - dy))) continue;
      steps[static_cast<size_t>(shade)] +=
          step('M', x - dx, y - dy) +
          fmt::format("H{:.1f}V{:.1f}H{:.1f}z", x_(x + dx), y_(y + dy), x_(x - dx));
    }
    std::string drawn;
    for (int shade = 1; shade <= shades; ++shade) {
      drawn += fmt::format(R"(<g opacity="{:.2f}">{}</g>)", 1.0 * shade / shades,
                           svg_path("cells", steps[shade]));
    }
    return drawn;
  }

  const Scale& x_;
  const Scale& y_;
  double floor_;
};

void include_series(const Series& series, Scale& x, Scale& y) {
  const bool boxes = series.mark == Mark::bars || series.mark == Mark::cells;
  for (const double value : series.x) x.include(value, boxes ? half_spacing(series.x) : 0);
  for (const double value : series.y) y.include(value);
  if (series.mark == Mark::bars) y.include(0);
  if (series.mark == Mark::cells) return;
  for (const double value : series.z) y.include(value);
}

std::string draw_axes(const Figure& figure, const Scale& x, const Scale& y, double left,
                      double right, double top, double bottom) {
  std::string grid;
  std::string labels;
  const auto label = [&](double across, double down, const char* anchor, const std::string& text) {
    labels += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", across, down,
                          anchor, escape_html(text));
  };
  for (const Tick& tick : y.ticks(figure.y.ticks, 7)) {
    grid += fmt::format("M{:.1f} {:.1f}H{}", left, y(tick.value), right);
    label(left - 5, y(tick.value) + 4, "end", tick.label);
  }
  double taken = 0;
  for (const Tick& tick : x.ticks(figure.x.ticks, 7)) {
    grid += fmt::format("M{:.1f} {}V{}", x(tick.value), top, bottom);
    const double half = letter_width * static_cast<double>(tick.label.size()) / 2;
    if (x(tick.value) - half < taken || x(tick.value) + half > picture_width) continue;
    label(x(tick.value), bottom + 16, "middle", tick.label);
    taken = x(tick.value) + half + 6;
  }
  label((left + right) / 2, bottom + 34, "middle", figure.x.label);
  label(0, top - 8, "start", figure.y.label);
  return svg_path("grid", grid) + labels;
}

// The series drawn again in a box of its own.
std::string legend_entry(const Series& series, int colour) {
  Scale x(false);
  Scale y(false);
  for (Scale* scale : {&x, &y}) {
    scale->include(0);
    scale->include(1);
  }
  x.place(1, 23);
  y.place(11, 1);
  Series sample{series.mark, "", {0.5}, {0.5}};
  if (series.mark == Mark::line || series.mark == Mark::trace || series.mark == Mark::reference) {
    sample = {
        series.mark == Mark::reference ? Mark::reference : Mark::line, "", {0, 1}, {0.5, 0.5}};
  } else if (series.mark == Mark::band) {
    sample = {Mark::band, "", {0, 1}, {0, 0}, {1, 1}};
  } else if (series.mark == Mark::intervals) {
    sample = {Mark::intervals, "", {0.5}, {0}, {1}};
  } else if (series.mark == Mark::region) {
    sample = {Mark::region, "", {0.2, 0.8, 0.8, 0.2, 0.2}, {0, 0, 1, 1, 0}};
  } else if (series.mark == Mark::bars || series.mark == Mark::cells) {
    sample = {Mark::bars, "", {0.5}, {1}};
  }
  return fmt::format(R"(<span><svg viewBox="0 0 24 12" aria-hidden="true">{}</svg>{}</span>)",
                     Pen(x, y, 11).draw(sample, colour), escape_html(series.name));
}

bool takes_colour(Mark mark) {
  return mark == Mark::line || mark == Mark::trace || mark == Mark::marks || mark == Mark::bars ||
         mark == Mark::cells;
}

}  // namespace

std::string draw_figure(const Figure& figure) {
  Scale x(figure.x.log);
  Scale y(figure.y.log);
  std::vector<Series> all;
  for (const Series& series : figure.series)
    include_series(all.emplace_back(thinned(series)), x, y);
  for (const double tick : figure.x.ticks) x.include(tick);
  if (figure.x.from_zero) x.include(0);
  if (figure.y.from_zero) y.include(0);
  x.pad();
  y.pad();

  const bool bare = figure.frame == Figure::Frame::bare;
  const double height = figure.frame == Figure::Frame::plot ? 280 : 340;
  const double top = bare ? 0 : 26;
  const double bottom = bare ? height : height - 42;
  const double right = bare ? picture_width : picture_width - 8;
  double left = 0;
  y.place(bottom, top);
  // Equal scales change the ticks, which change the margin: twice settles it.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Tick& tick : bare ? std::vector<Tick>() : y.ticks(figure.y.ticks, 7)) {
      left = std::max(left, 8 + letter_width * static_cast<double>(tick.label.size()));
    }
    x.place(left, right);
    if (figure.frame != Figure::Frame::plot) Scale::equalise(x, y);
  }

  std::string picture = bare ? "" : draw_axes(figure, x, y, left, right, top, bottom);
  std::string legend;
  int colour = 0;
  for (const Series& series : all) {
    picture += Pen(x, y, bottom).draw(series, colour) + "\n";
    if (!series.name.empty()) legend += legend_entry(series, colour);
    if (takes_colour(series.mark)) ++colour;
  }
  return fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg><div class="legend">{}</div>)",
      picture_width, height, escape_html(figure.title), picture, legend);
}

}  // namespace manifork
