// Reading files in pieces or through memory maps, and writing them whole or not at all.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace manifork {

// An open file, which any thread may read.
class DiskFile {
 public:
  explicit DiskFile(std::filesystem::path path);
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  ~DiskFile();

  size_t size() const { return size_; }
  void read(size_t offset, size_t count, void* out) const;

  // Up to `count` bytes.
  std::string head(size_t count) const;

 private:
  std::filesystem::path path_;
  size_t size_;
  int descriptor_;
};

// A file's bytes, unpacked if they are gzip. Copies share them.
class FileBytes {
 public:
  explicit FileBytes(const std::filesystem::path& path);

  // Bytes that the caller keeps alive.
  static FileBytes borrow(std::string_view bytes);

  std::string_view view() const { return view_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  // Maps a part in one call, which is much cheaper than a fault for every few pages.
  void prefetch(std::string_view part) const;

  // Gives a part's memory back. It stays readable.
  void release(std::string_view part) const;

 private:
  FileBytes() = default;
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

  // Removes what killed writers left in a folder. No other may be writing there.
  static void sweep(const std::filesystem::path& folder);

  void write(std::string_view bytes);
  void flush();

  // Puts the bytes on the disk. Finish all files of a set before committing any.
  void finish();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::FILE* file_ = nullptr;
};

// Keeps other runs out of a folder for as long as it and its process live.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace manifork
