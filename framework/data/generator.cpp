#include "data/generator.hpp"

#include "data/csv_writer.hpp"
#include "data/npy.hpp"
#include "manifork/host.hpp"
#include "manifork/memory.hpp"
#include "support/limits.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

// Part of the data's definition: each block is drawn from a seed of its own.
Index block_rows(Index width) { return std::clamp<Index>(32768 / width, 1, 1024); }

}  // namespace

Generator::Generator(Loader& loader, const Choice& choice)
    : context_(loader, choice, report_),
      table_(context_.library().find<mf_generator_table>(
          MF_GENERATOR ":" + choice.options["name"].get<std::string>())),
      rows_(choice.options["rows"]) {
  void* self = nullptr;
  at_place(choice.options["name"],
           [&] { mf::call(table_->create, context_.table(), &shape_, &self); });
  self_ = {self, table_->destroy};
  if (shape_.size() > limits::array_columns) {
    throw input_error("expected up to the limit of {} numbers in a row, found {}",
                      limits::array_columns, shape_.size());
  }
  names_ = choice.manifest->document["generators"][choice.options["name"]]["columns"];
  for (Index j = std::ssize(names_); j < shape_.size(); ++j)
    names_.push_back(fmt::format("x{}", j));
  names_.resize(shape_.size());
}

StoredArray Generator::make(Index first, Index last) const {
  const Index width = shape_.size();
  const Index step = block_rows(width);
  const Index begin = first / step * step;
  const Index blocks = (last - begin + step - 1) / step;
  const std::shared_ptr<double[]> values = mf::allocate<double>(blocks * step * width);
  mf::parallel_for(blocks, [&](Index block) {
    const Index row = begin + block * step;
    // Always a whole block, so that fewer rows are the first of more.
    mf::call(table_->generate, self_.get(), derive_seed(context_.table()->seed, row), row, step,
             values.get() + block * step * width);
  });
  const double* rows = values.get() + (first - begin) * width;
  return {Cells(values, rows, last - first, CellLayout::doubles(width)), shape_, {}, names_, first};
}

Table Generator::read(Index first, Index last, const Selection& selection,
                      Progress& progress) const {
  require_memory(static_cast<double>(last - first) * static_cast<double>(shape_.size()) *
                     (selection.leading_labels > 0 ? sizeof(float) : sizeof(double)),
                 "the rows");
  progress.begin("generating", last - first);
  const Index slab = 256 * block_rows(shape_.size());
  Table table;
  do {
    const Index end = std::min(last, (first / slab + 1) * slab);
    Progress unwatched;
    table.append(make(first, end).read(0, end - first, selection, 0, unwatched));
    progress.advance(end - first);
    first = end;
  } while (first < last);
  return table;
}

void Generator::write(const std::filesystem::path& path, Progress& progress) const {
  AtomicFile file(path);
  const Index width = shape_.size();
  const bool npy = path.extension() == ".npy";
  if (npy) {
    std::vector<Index> extents{rows_};
    extents.insert(extents.end(), shape_.extents, shape_.extents + shape_.rank);
    file.write(npy_header(extents));
  } else {
    file.write(csv_header(names_));
  }
  progress.begin("generating", rows_);
  // Few enough for their memory to be used again: fresh pages cost more than the draws.
  const Index step = 14 * block_rows(width);
  struct Slab {
    Cells rows;
    std::string csv;
  };
  const auto make_slab = [&](Index slab) {
    const Cells rows = make(slab * step, std::min(rows_, (slab + 1) * step)).cells;
    return Slab{rows,
                npy ? "" : csv_rows({rows.read(0, rows.rows(), nullptr), rows.rows(), width})};
  };
  make_and_use((rows_ + step - 1) / step, make_slab, [&](const Slab& slab) {
    file.write(npy ? slab.rows.bytes() : slab.csv);
    progress.advance(slab.rows.rows());
  });
  file.commit();
}

}  // namespace manifork
