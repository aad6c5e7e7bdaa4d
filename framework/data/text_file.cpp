#include "data/text_file.hpp"

#include <algorithm>

#include "data/text_chunk.hpp"
#include "manifork/host.hpp"
#include "support/limits.hpp"

namespace manifork {
namespace {

constexpr size_t chunk_bytes = 1 << 20;

struct Extent {
  size_t begin;
  size_t end;
  Index lines;
};

// Each chunk is first parsed from the line break after its nominal start. That guess is wrong
// where the break lies inside quotes, which shows as a gap or overlap with the chunk before.
class Chunks {
 public:
  Chunks(const FileBytes& file, const ChunkParser& parser, char newline, size_t body, size_t begin,
         size_t limit, Progress& progress)
      : parser_(parser), begin_(begin), limit_(limit), chunks_((limit - begin) / chunk_bytes + 1) {
    const std::string_view text = file.view();
    mf::parallel_for(std::ssize(chunks_), [&](Index i) {
      const size_t nominal = begin + i * chunk_bytes;
      const std::string_view part = text.substr(nominal, limit_of(i) - nominal);
      file.prefetch(part);
      const size_t line_break = text.substr(0, limit_of(i)).find(newline, nominal - 1);
      const size_t guess = nominal == body ? body : std::min(line_break, limit_of(i) - 1) + 1;
      chunks_[i] = parser.parse(guess, limit_of(i));
      file.release(part);
      progress.advance(std::ssize(part));
    });
    start_at(chunks_[0].begin);
  }

  void start_at(size_t begin) {
    for (Index i = 0; i < std::ssize(chunks_); ++i) {
      if (chunks_[i].begin != begin) chunks_[i] = parser_.parse(begin, limit_of(i));
      if (chunks_[i].problem) break;
      begin = chunks_[i].end;
    }
  }

  Extent extent() const {
    Extent extent{chunks_.front().begin, chunks_.back().end, 0};
    for (const TextChunk& chunk : chunks_) extent.lines += chunk.lines;
    return extent;
  }

  std::vector<TextChunk>& all() { return chunks_; }

 private:
  size_t limit_of(Index i) const { return std::min(limit_, begin_ + (i + 1) * chunk_bytes); }

  const ChunkParser& parser_;
  size_t begin_;
  size_t limit_;
  std::vector<TextChunk> chunks_;
};

// Mends wrong guesses between ranks, and returns the number of lines before this rank's part.
Index join_parts(Team& team, Chunks& chunks) {
  while (true) {
    const std::vector<Extent> parts = team.all_gather(std::vector{chunks.extent()});
    const auto gap = std::ranges::adjacent_find(
        parts, [](const Extent& before, const Extent& after) { return before.end != after.begin; });
    if (gap == parts.end()) {
      Index lines = 0;
      for (int rank = 0; rank < team.rank(); ++rank) lines += parts[rank].lines;
      return lines;
    }
    if (gap - parts.begin() + 1 == team.rank()) chunks.start_at(gap->end);
  }
}

}  // namespace

void require_memory_for_lines(std::string_view text, char newline, Index bytes_per_line) {
  constexpr size_t windows = 16;
  const size_t stride = text.size() / windows;
  const size_t window = std::min<size_t>(stride, 1 << 14);
  if (window == 0) return;
  Index breaks = 0;
  for (size_t i = 0; i < windows; ++i) {
    breaks += std::ranges::count(text.substr(i * stride, window), newline);
  }
  const double lines =
      static_cast<double>(breaks) * static_cast<double>(stride) / static_cast<double>(window);
  // A number takes at least two bytes of text, however many lines are empty or inside quotes.
  require_memory(
      std::min(lines * static_cast<double>(bytes_per_line), 4 * static_cast<double>(text.size())),
      "its rows");
}

TextFile::TextFile(FileBytes file, const DataRequest& request)
    : file_(std::move(file)), request_(request), layout_(detect_layout(file_.view(), request)) {
  if (layout_.width > 0) positions_ = find_columns(request.selection, layout_.names, layout_.width);
}

Table TextFile::read(Team& team, Index file_index, size_t max_bytes, Progress& progress) const {
  Table table;
  const size_t body = layout_.body;
  const size_t length = std::min(file_.view().size() - body, max_bytes);
  if (length == 0) return table;
  table.shape = mf::Shape(std::ssize(positions_.values));
  if (!layout_.names.empty()) {
    for (const Index column : positions_.values) table.names.push_back(layout_.names[column]);
    for (const Index column : positions_.labels) table.label_names.push_back(layout_.names[column]);
  }

  const ChunkParser parser(file_.view(), layout_, positions_, request_, file_index);
  const Split bytes{static_cast<Index>(length), team.size()};
  const Index kept = table.width() + std::ssize(positions_.labels) + (positions_.weights ? 1 : 0);
  require_memory_for_lines(
      file_.view().substr(body + bytes.first(team.rank()), length / team.size()),
      layout_.dialect.newline, kept * (request_.selection.leading_labels > 0 ? 4 : 8));
  Chunks chunks(file_, parser, layout_.dialect.newline, body, body + bytes.first(team.rank()),
                body + bytes.first(team.rank() + 1), progress);
  Index line = layout_.body_line + join_parts(team, chunks);

  table.labels.resize(positions_.labels.size());
  for (TextChunk& chunk : chunks.all()) {
    if (chunk.problem) {
      line += chunk.problem->line;
      throw input_error(
          "line {}{}{}", line, chunk.problem->message,
          line == layout_.second_header_line
              ? fmt::format(R"(; if this is the header, set "skip": {} in data)", line - 1)
              : "");
    }
    table.places.append(chunk.places, table.rows(), line);
    table.weights.insert(table.weights.end(), chunk.weights.begin(), chunk.weights.end());
    table.dropped += chunk.dropped;
    table.append(std::move(*chunk.values));
    for (size_t k = 0; k < chunk.labels.size(); ++k)
      table.labels[k].append(std::move(chunk.labels[k]));
    line += chunk.lines;
  }
  return table;
}

std::string TextFile::id_at(Index line) const {
  if (!positions_.id) return "";
  const std::string_view text = file_.view();
  FieldCursor cursor(layout_.dialect, text.data() + layout_.body, text.data() + text.size());
  while (!cursor.at_end() && layout_.body_line + cursor.lines_passed() < line) cursor.take_line();
  const auto fields = cursor.take_record();
  return *positions_.id < std::ssize(fields) ? unescape(fields[*positions_.id]) : "";
}

}  // namespace manifork
