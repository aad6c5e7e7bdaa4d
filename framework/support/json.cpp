#include "support/json.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr int max_depth = 64;

std::string one_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void append_json(const Json& value, const std::string& indent, bool in_list, std::string& out) {
  if (!value.is_structured()) {
    out += one_line(value);
    return;
  }
  const bool flat = std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_primitive)) &&
                    (value.is_array() || value.empty() || in_list);
  const std::string inner = indent + "  ";
  out += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += flat ? ", " : ",";
    if (!flat) out += "\n" + inner;
    if (value.is_object()) out += one_line(item.key()) + ": ";
    append_json(*item, inner, value.is_array(), out);
  }
  if (!flat) out += "\n" + indent;
  out += value.is_array() ? ']' : '}';
}

}  // namespace

Json parse_json(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw input_error("expected UTF-8 text, found UTF-16; save the file as UTF-8");
  }
  std::vector<std::set<std::string>> keys;
  const auto inspect = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > max_depth) throw input_error("nested deeper than the limit of {}", max_depth);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed).second) {
      throw input_error("the key {} is repeated", in_quotes(parsed.get<std::string>()));
    }
    return true;
  };
  try {
    return Json::parse(text, inspect, true, true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.name] cause"
    throw input_error("{}", printable(message.substr(message.find(' ') + 1, 300)));
  }
}

Json read_json(const std::filesystem::path& path) {
  const FileBytes file(path);
  return at_place(path.string(), [&] { return parse_json(file.view()); });
}

std::string format_json(const Json& document) {
  std::string text;
  append_json(document, "", false, text);
  return text + "\n";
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
