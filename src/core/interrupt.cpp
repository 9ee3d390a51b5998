#include "core/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "core/workers.hpp"
#include "markovkit/interrupt.hpp"

namespace markovkit {
namespace {

using InterruptClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds time_between_checks(50);

std::atomic<void (*)()> host_check = nullptr;
thread_local const detail::InterruptScope* innermost_scope = nullptr;
thread_local InterruptClock::time_point next_check;

}  // namespace

void set_interrupt_check(void (*check)()) {
  host_check = check;
}

namespace detail {

bool interruptible() {
  return host_check != nullptr || innermost_scope != nullptr;
}

void heed_interrupts() {
  if (interruptible() && InterruptClock::now() >= next_check) heed_interrupts_now();
}

void heed_interrupts_now() {
  // The checks may come back here, and must then find that it is not yet time.
  next_check = InterruptClock::time_point::max();
  const auto schedule = [] { next_check = InterruptClock::now() + time_between_checks; };
  try {
    const FlushToZero as_usual(false);
    if (innermost_scope != nullptr) innermost_scope->check();
    if (const auto check = host_check.load()) check();
  } catch (...) {
    schedule();
    throw;
  }
  schedule();
}

void run_aside(std::function<void()> work) {
  if (!interruptible()) return work();
  std::packaged_task<void()> task(std::move(work));
  std::future<void> result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(time_between_checks) != std::future_status::ready) heed_interrupts();
  result.get();
}

InterruptScope::InterruptScope(std::function<void()> check, bool detached)
    : check_(std::move(check)), outer_(std::exchange(innermost_scope, this)), detached_(detached) {}

InterruptScope::~InterruptScope() {
  innermost_scope = outer_;
}

void InterruptScope::check() const {
  check_();
  if (outer_ != nullptr && !detached_) outer_->check();
}

}  // namespace detail
}  // namespace markovkit
