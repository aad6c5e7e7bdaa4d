#include "data/generator.hpp"

#include <array>
#include <charconv>

#include "data/npy.hpp"
#include "manifork/host.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

// Part of the data's definition: each block is drawn from a seed of its own.
Index block_rows(Index width) { return std::clamp<Index>(32768 / width, 1, 1024); }

void write_csv(AtomicFile& file, mf::BatchView rows) {
  const Index step = block_rows(rows.cols());
  std::vector<std::string> texts((rows.rows() + step - 1) / step);
  mf::parallel_for(std::ssize(texts), [&](Index block) {
    for (Index i = block * step; i < std::min(rows.rows(), (block + 1) * step); ++i) {
      for (Index j = 0; j < rows.cols(); ++j) {
        std::array<char, 32> digits{};
        char* end = std::to_chars(digits.begin(), digits.end(), rows(i, j)).ptr;
        *end++ = j + 1 < rows.cols() ? ',' : '\n';
        texts[block].append(digits.data(), end);
      }
    }
  });
  for (const std::string& text : texts) file.write(text);
}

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
}

Table Generator::make(Index first, Index last, Progress& progress) const {
  Table table;
  table.shape = shape_;
  if (first == last) return table;
  const Index width = table.width();
  const Index step = block_rows(width);
  const Index begin = first / step * step;
  const Index blocks = (last - begin + step - 1) / step;
  const std::shared_ptr<double> values = allocate_doubles(blocks * step * width);
  mf::parallel_for(blocks, [&](Index block) {
    const Index row = begin + block * step;
    // Always a whole block, so that fewer rows are the first of more.
    mf::call(table_->generate, self_.get(), derive_seed(context_.table()->seed, row), row, step,
             values.get() + block * step * width);
    progress.advance(step);
  });
  table.places.mark(0, {0, first});
  table.append(Cells(values, values.get() + (first - begin) * width, last - first,
                     CellLayout::doubles(width)));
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
    for (Index j = 0; j < width; ++j)
      file.write(fmt::format("x{}{}", j, j + 1 < width ? ',' : '\n'));
  }
  progress.begin("generating", rows_);
  const Index step = 64 * block_rows(width);
  for (Index first = 0; first < rows_; first += step) {
    const Table part = make(first, std::min(rows_, first + step), progress);
    const mf::BatchView rows(part.read(0, part.rows(), nullptr), part.rows(), width);
    if (npy) {
      file.write({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(double)});
    } else {
      write_csv(file, rows);
    }
  }
  file.commit();
}

}  // namespace manifork
