#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>

#include "core/buffer.hpp"
#include "markovkit/control.hpp"

namespace markovkit::detail {

/// The threads of one call, its progress and its cancellation. Which thread runs a task never
/// matters, so results depend on how the work is cut and not on how many threads there are.
class Workers {
 public:
  /// `work` is the total that `advance` will reach. `control` must outlive this object.
  Workers(const Control& control, std::size_t work);

  /// Runs `task(0)` to `task(count - 1)` on at most `limit` threads, the calling one among them.
  /// One task wakes no thread. If tasks throw, the rest are abandoned and the exception of the
  /// lowest-numbered one is rethrown.
  template <class Task>
  void run(std::size_t count, const Task& task, std::size_t limit = SIZE_MAX) {
    count == 1 ? task(std::size_t{0}) : run_together(count, std::cref(task), limit);
    Buffer::trim();
  }

  /// Tasks call this often with the work that they have just done. It throws when they are to stop.
  void advance(std::size_t work);

 private:
  void run_together(std::size_t count, const std::function<void(std::size_t)>& task,
                    std::size_t limit);

  const Control& control_;
  std::size_t work_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<std::size_t> done_ = 0;
  std::chrono::steady_clock::time_point last_poll_;
};

/// How many threads `control` allows.
std::size_t thread_count(const Control& control);

/// While this lives, results too small to be normal doubles are zero on this thread. Some
/// processors take a hundred times longer over subnormal numbers.
class FlushToZero {
 public:
  explicit FlushToZero(bool flush = true);
  ~FlushToZero();
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;

 private:
  std::uint64_t before_ = 0;
};

}  // namespace markovkit::detail
