// Builds a page that stands alone. Every argument is text, and is escaped here.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/figure.hpp"

namespace manifork {

std::string escape_html(std::string_view text);

// Whole numbers in full, others to so many significant digits; a dash for NaN.
std::string short_number(double value, int digits = 3);
std::string short_bytes(double bytes);

// A number, a text, or the first few of a list; a dash for null.
std::string short_value(const Json& value, int digits = 4);

enum class Trust { good, doubtful, bad };

using Facts = std::vector<std::pair<std::string, std::string>>;

// The first row is the header.
using TextTable = std::vector<std::vector<std::string>>;

class Page {
 public:
  Page(std::string title, const std::string& subtitle);

  void verdict(Trust trust, const std::string& headline, const std::vector<std::string>& reasons);
  void heading(const std::string& text);
  void paragraph(const std::string& text);
  void facts(const Facts& facts);

  // With `trust`, one for each row below the header, the last column is a verdict in its colour,
  // and on a narrow screen each row becomes a card.
  void table(const TextTable& rows, const std::vector<Trust>& trust = {});

  // Nothing, not even the heading, if there are none.
  void figures(const std::string& title, const std::vector<Figure>& figures);

  // Folded away until it is asked for.
  void listing(const std::string& title, const std::string& text);

  std::string html() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace manifork
