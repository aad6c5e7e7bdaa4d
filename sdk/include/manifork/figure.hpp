// Describes a picture for report.html as data. The host thins it, draws it and escapes its text.
//
//   if (mf::Figure::wanted(context)) {
//     mf::Figure(context, "fit", "The fitted curve", "x", "f(x)")
//         .band("95% band", x, lower, upper)
//         .line("mean", x, mean);
//   }
//
// Call it while finishing, on one thread, and send nothing for it: rank 0's figures are drawn.
#pragma once

#include <string>

#include "manifork/context.hpp"

namespace mf {

class Figure {
 public:
  // False unless a report will be written, so that a picture otherwise costs nothing.
  static bool wanted(const Context& context) { return context.job().has("figures"); }

  // `id` is a word that no other figure of the run has.
  Figure(const Context& context, const std::string& id, const std::string& title,
         const std::string& x_label, const std::string& y_label)
      : context_(context), place_("/figures/" + id + "/") {
    put("title", title);
    put("x_label", x_label);
    put("y_label", y_label);
  }

  Figure& caption(const std::string& words) { return put("caption", words); }
  Figure& log_y() { return put("y_scale", std::string("log")); }

  // Series are drawn in the order given. A value that is not finite leaves a gap.
  Figure& line(const std::string& name, const Vector& x, const Vector& y) {
    return add("line", name, x, y);
  }

  // A dashed line to judge the others by, such as the truth.
  Figure& reference(const std::string& name, const Vector& x, const Vector& y) {
    return add("reference", name, x, y);
  }

  // Many faint dots, such as rows of data.
  Figure& points(const std::string& name, const Vector& x, const Vector& y) {
    return add("points", name, x, y);
  }

  // A few dots that stand out.
  Figure& marks(const std::string& name, const Vector& x, const Vector& y) {
    return add("marks", name, x, y);
  }

  Figure& bars(const std::string& name, const Vector& x, const Vector& y) {
    return add("bars", name, x, y);
  }

  // A band and intervals take the colour of the line or the marks that follow them.
  Figure& band(const std::string& name, const Vector& x, const Vector& lower, const Vector& upper) {
    return add("band", name, x, lower).put(series_ + "z", upper);
  }

  Figure& intervals(const std::string& name, const Vector& x, const Vector& lower,
                    const Vector& upper) {
    return add("intervals", name, x, lower).put(series_ + "z", upper);
  }

  // Shades an evenly spaced grid. The value at (x[i], y[j]) is values[i * y.size() + j].
  Figure& cells(const std::string& name, const Vector& x, const Vector& y, const Vector& values) {
    return add("cells", name, x, y).put(series_ + "z", values);
  }

 private:
  template <class Value>
  Figure& put(const std::string& key, const Value& value) {
    context_.report((place_ + key).c_str(), value);
    return *this;
  }

  Figure& add(const std::string& kind, const std::string& name, const Vector& x, const Vector& y) {
    series_ = text("series/", count_++, "/");
    put(series_ + "kind", kind);
    put(series_ + "name", name);
    put(series_ + "x", x);
    return put(series_ + "y", y);
  }

  Context context_;
  std::string place_;
  std::string series_;
  int count_ = 0;
};

// 1, 2, ..., count: an axis for things that are only numbered.
inline Vector ordinals(Index count) {
  return Vector::LinSpaced(count, 1, static_cast<double>(count));
}

}  // namespace mf
