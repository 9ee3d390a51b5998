#pragma once

#include <cstddef>

#include "markovkit/array.hpp"

namespace markovkit::detail {

/// Aligned, uninitialised working memory. Each thread keeps a few buffers of up to 32 MB in all
/// between calls, since fresh pages cost about as much as the arithmetic done in them.
class Buffer {
 public:
  Buffer() = default;
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// At least `size` doubles. What was there is lost if the buffer has to grow.
  double* reserve(std::size_t size);

  /// Frees what this thread keeps beyond those 32 MB. Until then one task hands all on to the next.
  static void trim();

 private:
  Array<double> memory_;
};

}  // namespace markovkit::detail
