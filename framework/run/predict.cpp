#include "run/predict.hpp"

#include <algorithm>

#include "data/csv_writer.hpp"
#include "data/matching.hpp"
#include "job/job.hpp"
#include "manifork/abi/predictor.h"
#include "manifork/host.hpp"
#include "plugins/cpu_level.hpp"
#include "plugins/loader.hpp"
#include "run/result.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

// Taking columns by position is safe only if there are no others to choose from.
void check_width(const std::vector<std::string>& header, const Selection& selection, Index targets,
                 bool takes_first_columns, const std::vector<std::string>& names) {
  const Index wanted = *selection.fixed_width;
  const bool row_labels = header.size() > 1 && header[0].empty() && !header[1].empty();
  const Index found = std::ssize(header) - (selection.id ? 1 : 0) - (row_labels ? 1 : 0);
  if (found == wanted || found == wanted + targets || header.empty() ||
      (found > wanted && takes_first_columns)) {
    return;
  }
  throw input_error("expected {}{}, found {}; choose them with --set data.columns=[...]",
                    counted(wanted, "column"),
                    names.empty() ? "" : " such as " + in_quotes(Json(names).dump()), found);
}

// Finds the model's columns in a new file: by name if it has them all, and else by position.
// `saved` is the data of the fitted job. The last `targets` columns may be absent.
void select_columns(DataRequest& request, const Json& saved, const Model& model,
                    const Manifest& loss, Index targets) {
  Selection& selection = request.selection;
  const Index wanted = selection.leading_labels + model.row.size() - targets;
  selection.fixed_width = wanted;
  OtherFile file(request);
  // A position in the fitted file means something only in a file with further columns.
  const auto has = [&](const Json& column) {
    const Index width = std::ssize(file.header());
    return column.is_string() ? file.has(column) : column < width && width > wanted + targets;
  };
  if (!selection.id && saved.contains("id") && has(saved["id"])) {
    selection.id = as_column(saved["id"]);
  }
  if (selection.columns.empty()) {
    const std::vector<std::string> names =
        fitted_names(model.label_names, selection.leading_labels, model.names);
    const Json columns = names.empty() ? saved.value("columns", Json::array()) : Json(names);
    if (std::ssize(columns) >= wanted &&
        std::all_of(columns.begin(), columns.begin() + wanted, has)) {
      std::transform(columns.begin(), columns.begin() + wanted,
                     std::back_inserter(selection.columns), as_column);
    } else {
      at_place(request.input_name(0), [&] {
        check_width(file.header(), selection, targets, loss.document["data"].contains("columns"),
                    names);
      });
      file.check_order(names);
    }
  }
  if (selection.id && selection.leading_labels == 0) selection.label = selection.id;
  selection.label_key = "data.id";
}

// Turns a predictor's numbers into lines of CSV.
class Printer {
 public:
  Printer(std::span<const mf_column> columns, const Dictionaries& dictionaries, const Labels* ids)
      : columns_(columns), dictionaries_(dictionaries), ids_(ids) {}

  std::string header() const {
    std::vector<std::string> names;
    for (const mf_column& column : columns_) {
      if (shows(column)) names.emplace_back(column.name);
    }
    return csv_header(names);
  }

  std::string lines(const std::vector<double>& values) const {
    std::string text;
    text.reserve(20 * values.size());
    for (size_t first = 0; first < values.size(); first += columns_.size()) {
      for (size_t j = 0; j < columns_.size(); ++j) {
        if (!shows(columns_[j])) continue;
        append(text, columns_[j].kind, values[first + j]);
        text += ',';
      }
      text.back() = '\n';
    }
    return text;
  }

 private:
  bool shows(const mf_column& column) const {
    return column.kind != MF_ROW_COLUMN || ids_ != nullptr;
  }

  void append(std::string& text, int32_t kind, double value) const {
    if (kind == MF_NUMBER_COLUMN) return append_csv_number(text, value);
    const auto index = static_cast<Index>(value);
    append_csv_text(text, kind == MF_ROW_COLUMN ? ids_->names[ids_->codes[index]]
                                                : dictionaries_.at(kind).at(index));
  }

  std::span<const mf_column> columns_;
  const Dictionaries& dictionaries_;
  const Labels* ids_;
};

void print_tasks(const mf_predictor_table& table, const void* self, const Printer& printer,
                 Index width, const Dataset* rows, Session& session,
                 const std::function<void(std::string_view)>& write) {
  struct Output {
    Index width;
    std::vector<double> values;
  };
  const mf_emit_fn take = [](void* user, int64_t count, const double* values) {
    Output& output = *static_cast<Output*>(user);
    output.values.insert(output.values.end(), values, values + count * output.width);
  };
  constexpr Index tasks_at_a_time = 32;
  const Index tasks = table.task_count(self);
  session.progress.begin("predicting", tasks);
  // The header waits for the first rows, so that a bad one among them leaves no output.
  std::string header = printer.header();
  const auto make_lines = [&](Index batch) {
    const Index first = batch * tasks_at_a_time;
    std::vector<std::string> texts(std::min(tasks_at_a_time, tasks - first));
    mf::parallel_for(std::ssize(texts), [&](Index i) {
      Output output{width, {}};
      const auto run = [&] { mf::call(table.run, self, first + i, take, &output); };
      rows != nullptr ? rows->naming_rows(0, run) : run();
      texts[i] = printer.lines(output.values);
      session.progress.advance(1);
    });
    if (rows != nullptr) rows->check_reads();
    return texts;
  };
  make_and_use((tasks + tasks_at_a_time - 1) / tasks_at_a_time, make_lines,
               [&](const std::vector<std::string>& texts) {
                 write(std::exchange(header, ""));
                 std::ranges::for_each(texts, write);
               });
  write(header);
}

void load_and_predict(const PredictionRequest& request, Session& session,
                      const std::function<void(std::string_view)>& write) {
  const Registry& registry = session.registry;
  const Json job = load_job(request.folder);
  const std::unique_ptr<Model> model = load_model(request.folder);
  const Choice loss = registry.choose("loss", job["loss"], "loss");
  Loader loader(registry, cpu_level(), job["seed"],
                registry.choose("manifold", job["manifold"], "manifold"));
  loader.job() = job;
  if (!model->names.empty()) loader.job()["columns"] = model->names;
  Report report;
  const PluginContext context(loader, loss, report);
  const auto* table = context.library().find<mf_predictor_table>(MF_PREDICTOR);
  if (table == nullptr)
    throw input_error("the loss '{}' makes no predictions", loss.manifest->name);

  const Index labels = loss.manifest->document["data"]["labels"];
  Dictionaries dictionaries = model->dictionaries;
  const auto read = [&](const std::filesystem::path& file,
                        Index targets) -> std::unique_ptr<Dataset> {
    if (file.empty()) return nullptr;
    Json keys = request.keys;
    keys["path"] = file.string();
    DataRequest rows = read_data_keys(keys, "data", "", *loss.manifest, registry).request;
    rows.reader = context.library().find<mf_reader_table>(MF_READER);
    select_columns(rows, job["data"], *model, *loss.manifest, targets);
    dictionaries.resize(std::max<size_t>(dictionaries.size(), labels));
    auto data = Dataset::whole({rows}, session.progress,
                               {dictionaries.begin(), dictionaries.begin() + labels});
    for (Index k = 0; k < labels; ++k) dictionaries[k] = data->table().labels[k].names;
    return data;
  };
  const std::unique_ptr<Dataset> given = read(request.given, 0);
  const std::unique_ptr<Dataset> rows =
      read(request.rows, loss.manifest->document["data"]["targets"]);

  const mf_request raw{sizeof(mf_request),
                       model->table(),
                       model->row,
                       rows ? &rows->local_rows(0) : nullptr,
                       given ? &given->local_rows(0) : nullptr,
                       request.top};
  void* self = nullptr;
  mf::call(table->create, context.table(), &raw, &self);
  const std::unique_ptr<void, void (*)(void*)> owner(self, table->destroy);
  int64_t width = 0;
  const mf_column* columns = table->columns(self, &width);
  const bool has_ids = rows && std::ssize(rows->table().labels) > labels;
  const Printer printer({columns, static_cast<size_t>(width)}, dictionaries,
                        has_ids ? &rows->table().labels.back() : nullptr);
  print_tasks(*table, self, printer, width, rows.get(), session, write);
}

}  // namespace

void predict(const PredictionRequest& request, Session& session,
             const std::function<void(std::string_view)>& write) {
  with_threads(session.thread_count(), [&] {
    if (session.team.rank() == 0) load_and_predict(request, session, write);
  });
}

}  // namespace manifork
