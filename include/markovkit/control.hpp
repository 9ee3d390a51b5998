#pragma once

#include <cstddef>
#include <functional>

namespace markovkit {

/// How a call uses the machine. Nothing here changes a bit of the result.
struct Control {
  /// The most threads to use. 0 means MARKOVKIT_THREADS if that is set, and otherwise every core
  /// that the process may use.
  int threads = 0;

  /// Called on the calling thread about every 50 ms of a long pass over the data, with the
  /// fraction of that pass done. To stop the call, throw: the exception reaches the caller.
  std::function<void(double fraction)> poll = {};

  /// The working memory, in bytes, that smoothing, decoding and the E-step keep within beyond
  /// their input and result. It limits how many threads work at once.
  std::size_t memory_budget = std::size_t{256} << 20U;
};

}  // namespace markovkit
