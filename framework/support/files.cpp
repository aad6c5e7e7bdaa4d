#include "support/files.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <boost/iostreams/copy.hpp>
#include <boost/iostreams/device/array.hpp>
#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/device/mapped_file.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <cerrno>
#include <system_error>

#include "support/error.hpp"

namespace manifork {
namespace {

namespace io = boost::iostreams;

std::string last_system_error() { return std::generic_category().message(errno); }

std::string gunzip(std::string_view packed, const std::filesystem::path& path) {
  constexpr std::streamsize buffer = 1 << 16;
  std::string bytes;
  try {
    io::filtering_istreambuf source;
    source.push(io::gzip_decompressor(io::gzip::default_window_bits, buffer), buffer);
    source.push(io::array_source(packed.data(), packed.size()));
    io::copy(source, io::back_inserter(bytes), buffer);
  } catch (const std::ios_base::failure&) {
    throw input_error("{}: the gzip data are damaged or cut short", path.string());
  }
  return bytes;
}

}  // namespace

FileBytes::FileBytes(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    throw input_error("{}: cannot read the file: {}", path.string(), last_system_error());
  }
  if (!is_regular_file(path)) {
    throw input_error("{}: expected a file, found a {}", path.string(),
                      is_directory(path) ? "folder" : "pipe or device");
  }
  if (file_size(path) == 0) return;
  const auto map = std::make_shared<io::mapped_file_source>(path.string());
  view_ = {map->data(), map->size()};
  owner_ = map;
  mapped_ = !view_.starts_with("\x1f\x8b");
  if (!mapped_) {
    const auto bytes = std::make_shared<std::string>(gunzip(view_, path));
    view_ = *bytes;
    owner_ = bytes;
  }
}

void FileBytes::prefetch([[maybe_unused]] std::string_view part) const {
#ifdef MADV_POPULATE_READ
  advise(part, MADV_POPULATE_READ);
#endif
}

void FileBytes::release(std::string_view part) const { advise(part, MADV_DONTNEED); }

void FileBytes::advise(std::string_view part, int advice) const {
  if (!mapped_) return;
  const auto into_page = static_cast<size_t>((part.data() - view_.data()) % sysconf(_SC_PAGESIZE));
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, advice);
}

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      temporary_(path_.parent_path() /
                 fmt::format(".{}.{}.tmp", path_.filename().string(), getpid())) {
  if (exists(path_) && !is_regular_file(path_)) {
    throw input_error("{}: cannot write there, since it is not a plain file", path_.string());
  }
  file_ = std::fopen(temporary_.c_str(), "wb");
  if (file_ == nullptr) {
    throw input_error("{}: cannot write the file: {}", path_.string(), last_system_error());
  }
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  std::error_code ignored;
  remove(temporary_, ignored);
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
}

void AtomicFile::finish() {
  if (file_ == nullptr) return;
  if (std::fflush(file_) != 0 || fsync(fileno(file_)) != 0) fail();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
}

void AtomicFile::commit() {
  finish();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
}

void AtomicFile::fail() const {
  throw run_error("{}: cannot write the file: {}", path_.string(), last_system_error());
}

}  // namespace manifork
