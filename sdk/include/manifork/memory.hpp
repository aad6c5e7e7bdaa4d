// Large arrays.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "manifork/arrays.hpp"

namespace mf {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

template <class T>
using Buffer = std::unique_ptr<T[], Free>;

// Aligned for any vector instruction, and not zeroed. A large one asks for huge pages, which are
// faster both to fill and to read.
template <class T>
Buffer<T> allocate(Index count) {
  constexpr size_t huge_page = size_t{2} << 20U;
  const size_t bytes = static_cast<size_t>(count) * sizeof(T);
  const size_t alignment = bytes >= 2 * huge_page ? huge_page : 64;
  void* memory = std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
  return Buffer<T>(static_cast<T*>(memory));
}

}  // namespace mf
