#include "run/model.hpp"

#include <bit>

#include "data/csv_writer.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

static_assert(std::endian::native == std::endian::little, "models are stored little-endian");

Json pack_shape(const mf::Shape& shape) {
  return std::vector(shape.extents, shape.extents + shape.rank);
}

Index whole_number(const Json& packed) {
  if (!packed.is_number_unsigned() || packed.get<uint64_t>() > INT32_MAX) {
    throw std::range_error("not a size");
  }
  return packed;
}

mf::Shape unpack_shape(const Json& packed) {
  std::vector<Index> extents;
  for (const Json& extent : packed) extents.push_back(whole_number(extent));
  return extents.size() == 2 ? mf::Shape(extents[0], extents[1]) : mf::Shape(extents.at(0));
}

}  // namespace

Model::Model()
    : table_{sizeof(mf_model), this,
             [](void* self, const char* name, const mf_shape* shape, const double* values,
                mf_error* error) {
               return mf::guard(error,
                                [&] { static_cast<Model*>(self)->put(name, *shape, values); });
             },
             [](const void* self, const char* name, mf_shape* shape) -> const double* {
               static constexpr double nothing = 0;
               const auto& model = *static_cast<const Model*>(self);
               const std::lock_guard lock(model.mutex_);
               const auto found = model.arrays_.find(name);
               if (found == model.arrays_.end()) return nullptr;
               *shape = found->second.shape;
               return found->second.values.empty() ? &nothing : found->second.values.data();
             },
             [](void* self, const char* name, int32_t label, const char* const* columns,
                const mf_shape* shape, const double* values, mf_error* error) {
               return mf::guard(error, [&] {
                 static_cast<Model*>(self)->put_table(
                     name, label, columns, {values, shape->extents[0], shape->extents[1]});
               });
             }} {}

void Model::put(const std::string& name, const mf::Shape& shape, const double* values) {
  Stored array{shape, {values, values + shape.size()}};
  const std::lock_guard lock(mutex_);
  arrays_.insert_or_assign(name, std::move(array));
}

void Model::put_table(const std::string& name, int32_t label, const char* const* columns,
                      mf::BatchView rows) {
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") != std::string::npos) {
    throw run_error("expected a table's name of small letters, found {}", in_quotes(name));
  }
  const bool labelled = label >= 0;
  if (labelled && std::ssize(dictionaries.at(label)) != rows.rows()) {
    throw run_error("expected a row for each label in the table '{}'", name);
  }
  std::string text = (labelled ? "id," : "") + csv_header({columns, columns + rows.cols()}) +
                     csv_rows(rows, labelled ? &dictionaries[label] : nullptr);
  const std::lock_guard lock(mutex_);
  tables[name] = std::move(text);
}

void Model::collect(Team& team) {
  if (team.size() == 1) return;
  std::vector<Array<char>> parcels(team.size());
  if (team.rank() != 0) {
    const std::string bytes = pack();
    parcels[0] = Eigen::Map<const Array<char>>(bytes.data(), std::ssize(bytes));
  }
  for (const Array<char>& parcel : team.all_to_all(std::move(parcels))) {
    if (parcel.size() > 0) unpack({parcel.data(), static_cast<size_t>(parcel.size())});
  }
}

std::string Model::pack() const {
  Json::array_t arrays;
  for (const auto& [name, array] : arrays_) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(array.values.data());
    arrays.push_back(
        {{"name", name},
         {"shape", pack_shape(array.shape)},
         {"values", Json::binary({bytes, bytes + array.values.size() * sizeof(double)})}});
  }
  Json document = {{"format_version", format_version},
                   {"row", pack_shape(row)},
                   {"names", names},
                   {"label_names", label_names},
                   {"labels", dictionaries}};
  document["arrays"] = std::move(arrays);
  std::string bytes;
  Json::to_cbor(document, bytes);
  return bytes;
}

void Model::unpack(std::string_view bytes) {
  Index version = 0;
  try {
    const Json document = parse_cbor(bytes);
    version = whole_number(document.at("format_version"));
    if (version > format_version) throw std::domain_error("a later format");
    if (row.size() == 0 && dictionaries.empty()) {
      row = unpack_shape(document.at("row"));
      document.at("names").get_to(names);
      document.at("label_names").get_to(label_names);
      document.at("labels").get_to(dictionaries);
    }
    for (const Json& packed : document.at("arrays")) {
      const std::vector<uint8_t>& values = packed.at("values").get_binary();
      Stored array{unpack_shape(packed.at("shape")), std::vector<double>(values.size() / 8)};
      if (array.shape.size() != std::ssize(array.values)) throw std::length_error("wrong size");
      std::copy_n(values.data(), array.values.size() * 8,
                  reinterpret_cast<uint8_t*>(array.values.data()));
      arrays_.try_emplace(packed.at("name"), std::move(array));
    }
  } catch (const std::exception&) {
    if (version > format_version) {
      throw input_error("expected a model of format version up to {}, found {}", format_version,
                        version);
    }
    throw input_error("expected a saved model, found a damaged file");
  }
}

}  // namespace manifork
