#include "support/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/iostreams/device/array.hpp>
#include <boost/iostreams/device/mapped_file.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <cerrno>
#include <system_error>

#include "support/limits.hpp"

namespace manifork {
namespace {

namespace io = boost::iostreams;

std::string last_system_error() { return std::generic_category().message(errno); }

constexpr std::string_view temporary_suffix = ".manifork-tmp";

size_t readable_size(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    throw input_error("{}: cannot read the file: {}", path.string(), last_system_error());
  }
  if (!is_regular_file(path)) {
    throw input_error("{}: expected a file, found a {}", path.string(),
                      is_directory(path) ? "folder" : "pipe or device");
  }
  return file_size(path);
}

std::string gunzip(std::string_view packed) {
  constexpr std::streamsize step = 1 << 16;
  const size_t most = std::max(limits::gzip_bytes, limits::gzip_ratio * packed.size());
  std::string bytes;
  try {
    io::filtering_istreambuf source;
    source.push(io::gzip_decompressor(io::gzip::default_window_bits, step), step);
    source.push(io::array_source(packed.data(), packed.size()));
    for (std::streamsize count = step; count == step;) {
      const size_t size = bytes.size();
      if (size > most) {
        throw input_error(
            "it unpacks to more than the limit of {} MB or {} times its size; unpack "
            "it first",
            limits::gzip_bytes / 1'000'000, limits::gzip_ratio);
      }
      // Growing copies the bytes once, and then fills as many again.
      if (size + step > bytes.capacity()) require_memory(static_cast<double>(size), "unpacking it");
      bytes.resize(size + step);
      count = source.sgetn(&bytes[size], step);
      bytes.resize(size + count);
    }
  } catch (const std::ios_base::failure&) {
    throw input_error("the gzip data are damaged or cut short");
  }
  return bytes;
}

}  // namespace

DiskFile::DiskFile(std::filesystem::path path)
    : path_(std::move(path)),
      size_(readable_size(path_)),
      descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    throw input_error("{}: cannot read the file: {}", path_.string(), last_system_error());
  }
}

DiskFile::~DiskFile() { close(descriptor_); }

void DiskFile::read(size_t offset, size_t count, void* out) const {
  for (size_t done = 0; done < count;) {
    const ssize_t part = pread(descriptor_, static_cast<char*>(out) + done, count - done,
                               static_cast<off_t>(offset + done));
    if (part <= 0) {
      throw run_error("{}: cannot read the file: {}", path_.string(),
                      part == 0 ? "it was cut short while in use" : last_system_error());
    }
    done += part;
  }
}

std::string DiskFile::head(size_t count) const {
  std::string bytes(std::min(count, size_), '\0');
  read(0, bytes.size(), bytes.data());
  return bytes;
}

FileBytes::FileBytes(const std::filesystem::path& path) {
  if (readable_size(path) == 0) return;
  const auto map = std::make_shared<io::mapped_file_source>();
  try {
    map->open(path.string());
  } catch (const std::ios_base::failure& error) {
    throw input_error("{}: cannot read the file: {}", path.string(), error.what());
  }
  view_ = {map->data(), map->size()};
  owner_ = map;
  mapped_ = !view_.starts_with("\x1f\x8b");
  if (!mapped_) {
    const auto bytes =
        std::make_shared<std::string>(at_place(path.string(), [&] { return gunzip(view_); }));
    view_ = *bytes;
    owner_ = bytes;
  }
}

FileBytes FileBytes::borrow(std::string_view bytes) {
  FileBytes file;
  file.view_ = bytes;
  return file;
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
                 fmt::format(".{}.{}{}", path_.filename().string(), getpid(), temporary_suffix)) {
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

void AtomicFile::sweep(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == temporary_suffix) remove(entry.path(), ignored);
  }
}

void AtomicFile::flush() {
  if (std::fflush(file_) != 0) fail();
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
  // Sets the disk to work now, so that finish() has little left to wait for.
  if (bytes.size() > 1U << 20U) sync_file_range(fileno(file_), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void AtomicFile::finish() {
  if (file_ == nullptr) return;
  flush();
  if (fsync(fileno(file_)) != 0) fail();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
}

void AtomicFile::commit() {
  finish();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
}

void AtomicFile::fail() const {
  throw run_error("{}: cannot write the file: {}", path_.string(), last_system_error());
}

FolderLock::FolderLock(const std::filesystem::path& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  // Some network file systems have no such locks, which is no reason to refuse the run.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    throw input_error("{}: another run is writing to this folder", folder.string());
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace manifork
