#include "core/workers.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <optional>
#include <string_view>
#include <system_error>
#include <vector>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "core/fail.hpp"
#include "core/interrupt.hpp"

namespace markovkit::detail {
namespace {

/// Unwinds a task after another one has failed.
struct Abandoned : std::exception {};

#if defined(__x86_64__)
constexpr std::uint64_t flush_bit = 1U << 15U;
std::uint64_t float_mode() {
  return _mm_getcsr();
}
void set_float_mode(std::uint64_t mode) {
  _mm_setcsr(static_cast<unsigned>(mode));
}
#else
// Arm's flag also reads subnormal inputs as zero, which would make a tiny probability impossible.
constexpr std::uint64_t flush_bit = 0;
std::uint64_t float_mode() {
  return 0;
}
void set_float_mode(std::uint64_t /*mode*/) {}
#endif

/// A forked child inherits oneTBB's books and locks, but none of its threads. oneTBB's own remedy,
/// `finalize` before the fork, fails whenever another thread is using it, so a child never enters
/// the scheduler.
const pid_t owner_of_pool = getpid();

/// Runs `work` on up to that many threads, of which this is one, and then `linger` on this one
/// while the others finish. Neither may throw.
template <class Work, class Linger>
void run_on_threads(std::size_t threads, const Work& work, const Linger& linger) {
  const auto help = [&] {
    work();
    Buffer::trim();
  };
  if (getpid() == owner_of_pool) {
    tbb::task_group group;
    for (std::size_t thread = 1; thread < threads; ++thread) group.run(help);
    work();
    linger();
    group.wait();
    return;
  }
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    while (helpers.size() + 1 < threads) helpers.emplace_back(help);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  work();
  linger();
  for (std::thread& helper : helpers) helper.join();
}

/// Calls `check` until nothing is `busy`. Most waits are too short to sleep through.
template <class Check>
void wait_while(const std::atomic<std::size_t>& busy, const Check& check) {
  using namespace std::chrono_literals;
  const auto sleepy = std::chrono::steady_clock::now() + 1ms;
  while (busy > 0) {
    check();
    std::chrono::steady_clock::now() < sleepy ? std::this_thread::yield()
                                              : std::this_thread::sleep_for(100us);
  }
}

}  // namespace

std::size_t thread_count(const Control& control) {
  int threads = control.threads;
  const char* setting = threads == 0 ? std::getenv("MARKOVKIT_THREADS") : nullptr;
  if (setting != nullptr && *setting != '\0') {
    const std::string_view text = setting;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
    if (error != std::errc() || *end != '\0' || threads < 0) {
      fail("MARKOVKIT_THREADS is \"{}\"; it must be a number of threads", text);
    }
  }
  const int cores = tbb::this_task_arena::max_concurrency();
  return static_cast<std::size_t>(threads <= 0 ? cores : std::min(threads, cores));
}

Workers::Workers(const Control& control, std::size_t work) : control_(control), work_(work) {
  if (control.threads < 0) fail("threads is {}; it cannot be negative", control.threads);
  if (control.device != Device::cpu) {
    fail(
        "this call runs only on the device \"cpu\"; \"cuda\" scores, filters, smooths, decodes and "
        "fits hidden Markov models");
  }
  // Each of many short passes would end before its first poll.
  heed_interrupts();
}

void Workers::run_together(std::size_t count, const std::function<void(std::size_t)>& task,
                           std::size_t limit) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  std::size_t failed_task = SIZE_MAX;
  const auto note_failure = [&](std::size_t index) {
    const std::scoped_lock lock(mutex);
    if (index < failed_task) failure = std::current_exception();
    failed_task = std::min(failed_task, index);
    stopping_ = true;
  };
  const auto attempt = [&](std::size_t index, const auto& action) {
    try {
      action();
    } catch (const Abandoned&) {
      // Otherwise it comes from a run around this one, which it must reach.
      if (!stopping_) note_failure(index);
    } catch (...) {
      note_failure(index);
    }
  };
  const bool watched = control_.poll || interruptible();
  const std::thread::id owner = std::this_thread::get_id();
  std::atomic<std::size_t> busy = 0;
  const auto work = [&] {
    std::optional<InterruptScope> scope;
    if (watched) scope.emplace([this] { advance(0); }, std::this_thread::get_id() != owner);
    ++busy;
    for (std::size_t index = next++; index < count && !stopping_; index = next++)
      attempt(index, [&] { task(index); });
    --busy;
  };
  const auto linger = [&] {
    if (watched) attempt(count, [&] { wait_while(busy, [&] { advance(0); }); });
  };
  const std::size_t threads = control_.threads == 1 ? 1 : thread_count(control_);
  if (const std::size_t used = std::min({count, limit, threads}); used > 1) {
    run_on_threads(used, work, linger);
  } else {
    work();
  }
  stopping_ = false;
  if (failure) std::rethrow_exception(failure);
}

void Workers::advance(std::size_t work) {
  if (stopping_) throw Abandoned();
  if (!control_.poll) return heed_interrupts();
  const std::size_t done = done_ += work;
  if (std::this_thread::get_id() != caller_) return;
  const auto now = std::chrono::steady_clock::now();
  if (last_poll_ == decltype(last_poll_)()) last_poll_ = now;
  if (now - last_poll_ < std::chrono::milliseconds(50)) return;
  last_poll_ = now;
  const FlushToZero as_usual(false);
  control_.poll(std::min(1.0, static_cast<double>(done) / static_cast<double>(work_)));
}

FlushToZero::FlushToZero(bool flush) : before_(float_mode()) {
  set_float_mode(flush ? before_ | flush_bit : before_ & ~flush_bit);
}

FlushToZero::~FlushToZero() {
  set_float_mode(before_);
}

}  // namespace markovkit::detail
