#include "support/json.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <vector>

#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

// Goes through a document before it is built, for what the library would accept or choke on.
class Inspector final : public nlohmann::json_sax<Json> {
 public:
  Inspector(std::string_view text, size_t most_keys) : text_(text), most_keys_(most_keys) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*digits*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }

  bool start_object(size_t /*size*/) override {
    if (keys_.size() == limits::json_depth) {
      throw input_error("nested deeper than the limit of {}", limits::json_depth);
    }
    keys_.emplace_back();
    return true;
  }

  bool end_object() override {
    keys_.pop_back();
    return true;
  }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) {
      throw input_error("the key {} is repeated", in_quotes(name));
    }
    if (keys_.back().size() > most_keys_) {
      throw input_error("an object has more keys than the limit of {}", most_keys_);
    }
    return true;
  }

  bool parse_error(size_t position, const string_t& /*token*/,
                   const Json::exception& error) override {
    const std::string_view read = text_.substr(0, position);
    if (position <= text_.size() && (read.ends_with('}') || read.ends_with(']'))) {
      const size_t before = read.find_last_not_of(" \t\r\n", read.size() - 2);
      if (before != std::string_view::npos && read[before] == ',') {
        throw input_error("line {}: JSON allows no comma before the '{}' on line {}; remove it",
                          line_at(before), read.back(), line_at(position - 1));
      }
    }
    const std::string_view message = error.what();  // "[json.exception.name] cause"
    throw input_error("{}", printable(message.substr(message.find(' ') + 1, 300)));
  }

 private:
  Index line_at(size_t offset) const {
    return 1 + std::ranges::count(text_.substr(0, offset), '\n');
  }

  std::string_view text_;
  size_t most_keys_;
  std::vector<std::set<std::string>> keys_;  // Of each open object or list.
};

void inspect(std::string_view text, size_t most_keys = SIZE_MAX) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw input_error("expected UTF-8 text, found UTF-16; save the file as UTF-8");
  }
  Inspector inspector(text, most_keys);
  Json::sax_parse(text, &inspector, Json::input_format_t::json, true, true);
}

// Json::dump sets up a serialiser on each call, which costs ten times as much as a number does.
void append_plain(const Json& value, std::string& out) {
  if (value.is_number_float() && std::isfinite(value.get<double>())) {
    std::array<char, 32> digits;
    const std::string_view number(
        digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value.get<double>()));
    out += number;
    if (number.find('.') == std::string::npos && number.find('e') == std::string::npos) out += ".0";
  } else {
    out += value.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
}

void append_json(const Json& value, size_t indent, bool in_list, std::string& out,
                 const TextSink& sink) {
  if (!value.is_structured()) return append_plain(value, out);
  const bool flat = std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_primitive)) &&
                    (value.is_array() || value.empty() || in_list);
  const auto new_line = [&](size_t width) { (out += '\n').append(width, ' '); };
  out += value.is_array() ? '[' : '{';
  bool first = true;
  for (auto item = value.begin(), end = value.end(); item != end; ++item) {
    if (!std::exchange(first, false)) out += ',';
    if (!flat) {
      new_line(indent + 2);
    } else if (out.back() == ',') {
      out += ' ';
    }
    if (value.is_object()) {
      append_plain(item.key(), out);
      out += ": ";
    }
    append_json(*item, indent + 2, value.is_array(), out, sink);
    if (!flat && out.size() > 1U << 18U) {
      sink(out);
      out.clear();
    }
  }
  if (!flat) new_line(indent);
  out += value.is_array() ? ']' : '}';
}

}  // namespace

Json parse_json(std::string_view text) {
  inspect(text);
  return Json::parse(text, nullptr, true, true);
}

Json read_json(const std::filesystem::path& path) {
  const FileBytes file(path);
  return at_place(path.string(), [&] {
    if (file.view().size() > limits::json_bytes) {
      throw input_error("larger than the limit of {} MB for JSON", limits::json_bytes / 1'000'000);
    }
    inspect(file.view(), limits::json_keys);
    return Json::parse(file.view(), nullptr, true, true);
  });
}

Json read_json_keys(const std::filesystem::path& path, const std::vector<std::string>& keys) {
  const FileBytes file(path);
  at_place(path.string(), [&] { inspect(file.view()); });
  bool inside = false;
  const auto wanted = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (event == Json::parse_event_t::key && depth == 1) {
      inside = std::ranges::count(keys, parsed.get<std::string>()) > 0;
    }
    return depth == 0 || inside;
  };
  return Json::parse(file.view(), wanted, true, true);
}

Json parse_cbor(std::string_view bytes) {
  Inspector inspector({}, limits::json_keys);
  Json::sax_parse(bytes, &inspector, Json::input_format_t::cbor);
  return Json::from_cbor(bytes);
}

void write_json(const Json& document, const TextSink& sink) {
  std::string rest;
  append_json(document, 0, false, rest, sink);
  sink(rest += '\n');
}

std::string format_json(const Json& document) {
  std::string text;
  write_json(document, [&](std::string_view part) { text += part; });
  return text;
}

Json json_array(const mf_shape& shape, const double* values) {
  const auto list = [](const double* first, int64_t count) {
    return Json(Json::array_t(first, first + count));
  };
  if (shape.rank == 1) return list(values, shape.extents[0]);
  Json rows = Json::array();
  for (int64_t i = 0; i < shape.extents[0]; ++i) {
    rows.push_back(list(values + i * shape.extents[1], shape.extents[1]));
  }
  return rows;
}

}  // namespace manifork
