// Reading files through memory maps, and writing them whole or not at all.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace manifork {

// A file's bytes, unpacked if they are gzip. Copies share them.
class FileBytes {
 public:
  explicit FileBytes(const std::filesystem::path& path);

  std::string_view view() const { return view_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  // Maps a part in one call, which is much cheaper than a fault for every few pages.
  void prefetch(std::string_view part) const;

  // Gives a part's memory back. It stays readable.
  void release(std::string_view part) const;

 private:
  void advise(std::string_view part, int advice) const;

  std::shared_ptr<const void> owner_;
  std::string_view view_;
  bool mapped_ = false;
};

// Writes beside the target, which commit() then replaces. Without commit() nothing changes.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);

  // Puts the bytes on the disk. Finish all files of a set before committing any.
  void finish();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::FILE* file_ = nullptr;
};

}  // namespace manifork
