#include "report/html.hpp"

#include <array>
#include <cmath>

#include "report/style.hpp"
#include "report/svg.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

const char* class_of(Trust trust) {
  return trust == Trust::good ? "good" : trust == Trust::doubtful ? "doubtful" : "bad";
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escape_html(text));
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return escaped;
}

std::string short_number(double value, int digits) {
  if (std::isnan(value)) return "-";
  const double size = std::abs(value);
  if (size < 1e7 && (value == std::round(value) || size >= std::pow(10.0, digits))) {
    return fmt::format("{:.0f}", value);
  }
  std::string text = fmt::format("{:.{}g}", value, digits);
  if (const size_t e = text.find('e'); e != std::string::npos) {
    text = fmt::format("{}e{}", text.substr(0, e), std::stoi(text.substr(e + 1)));
  }
  return text;
}

std::string short_bytes(double bytes) {
  if (std::isnan(bytes)) return "-";
  constexpr std::array units{"B", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return short_number(bytes) + " " + units[unit];
}

std::string short_value(const Json& value, int digits) {
  constexpr size_t most_shown = 6;
  if (value.is_number()) return short_number(value.get<double>(), digits);
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (!value.is_array()) return "-";
  std::string text;
  for (size_t i = 0; i < std::min(value.size(), most_shown); ++i) {
    const std::string entry = short_value(value[i], digits);
    text += (i > 0 ? ", " : "") + (value[i].is_array() ? "[" + entry + "]" : entry);
  }
  return value.size() > most_shown ? fmt::format("{}, … ({} in all)", text, value.size()) : text;
}

Page::Page(std::string title, const std::string& subtitle)
    : title_(std::move(title)),
      body_("<header>" + element("h1", title_) + element("p", subtitle) + "</header>\n") {}

void Page::verdict(Trust trust, const std::string& headline,
                   const std::vector<std::string>& reasons) {
  body_ += fmt::format(R"(<section class="verdict {}">{}<ul>)", class_of(trust),
                       element("strong", headline));
  for (const std::string& reason : reasons) body_ += element("li", reason);
  body_ += "</ul></section>\n";
}

void Page::heading(const std::string& text) { body_ += element("h2", text) + "\n"; }

void Page::paragraph(const std::string& text) {
  body_ += R"(<p class="note">)" + escape_html(text) + "</p>\n";
}

void Page::facts(const Facts& facts) {
  body_ += "<dl>";
  for (const auto& [name, value] : facts) {
    body_ += "<div>" + element("dt", name) + element("dd", value) + "</div>";
  }
  body_ += "</dl>\n";
}

void Page::table(const TextTable& rows, const std::vector<Trust>& trust) {
  const std::vector<std::string>& header = rows[0];
  body_ += fmt::format(R"(<div class="scroll"><table class="{}"><thead><tr>)",
                       trust.empty() ? "plain" : "wide judged");
  for (const std::string& name : header) body_ += element("th", name);
  body_ += "</tr></thead><tbody>\n";
  for (size_t row = 1; row < rows.size(); ++row) {
    body_ += trust.empty() ? "<tr>" : fmt::format(R"(<tr class="{}">)", class_of(trust[row - 1]));
    for (size_t k = 0; k < header.size(); ++k) {
      body_ += fmt::format(R"(<td data-name="{}">{}</td>)", escape_html(header[k]),
                           escape_html(rows[row][k]));
    }
    body_ += "</tr>\n";
  }
  body_ += "</tbody></table></div>\n";
}

void Page::figures(const std::string& title, const std::vector<Figure>& figures) {
  if (figures.empty()) return;
  heading(title);
  body_ += R"(<div class="figures">)";
  for (const Figure& figure : figures) {
    body_ += "<figure>" + element("h3", figure.title) + draw_figure(figure) +
             element("figcaption", figure.caption) + "</figure>\n";
  }
  body_ += "</div>\n";
}

void Page::listing(const std::string& title, const std::string& text) {
  constexpr size_t longest = 20'000;
  body_ += "<details>" + element("summary", title) + "<pre>";
  const std::string_view shown = std::string_view(text).substr(0, longest);
  for (size_t first = 0; first < shown.size();) {
    const size_t end = std::min(shown.find('\n', first), shown.size());
    body_ += escape_html(shown.substr(first, end - first)) + "\n";
    first = end + 1;
  }
  body_ += text.size() > longest ? "…</pre></details>\n" : "</pre></details>\n";
}

// The policy forbids scripts and every request, whatever the page may come to hold.
std::string Page::html() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
{}<style>{}</style></head>
<body>
{}</body></html>
)",
                     element("title", title_), report_style, body_);
}

}  // namespace manifork
