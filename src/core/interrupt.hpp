#pragma once

#include <cstddef>
#include <functional>

/// How long work that has no `Workers` at hand lets itself be stopped.
namespace markovkit::detail {

/// Throws if the call is to stop: what the host's check or the poll of an enclosing `Workers::run`
/// throws, or because another task of that run has failed. It costs a look at the clock, and must
/// not be called while a `Lazy` is built, since those checks may take locks.
void heed_interrupts();

/// The same once in so many steps of a loop.
inline void heed_interrupts_at(std::size_t step, std::size_t period = 16384) {
  if (step % period == period - 1) heed_interrupts();
}

/// The same before a piece of work, if its `size` in simple operations dwarfs the look.
inline void heed_interrupts_before(std::size_t size) {
  if (size >= std::size_t{1} << 14U) [[unlikely]]
    heed_interrupts();
}

/// The same at once, for a system call that a signal has cut short.
void heed_interrupts_now();

/// Whether `heed_interrupts` could throw on this thread.
bool interruptible();

/// Waits, heeding interrupts, for a library's routine that cannot be stopped. After an interrupt it
/// runs on to its end on a thread of its own, so `work` must own all that it touches.
void run_aside(std::function<void()> work);

/// While this lives, `heed_interrupts` on this thread calls `check` too.
class InterruptScope {
 public:
  /// A thread that has come to help is `detached` from whatever it was in the middle of.
  InterruptScope(std::function<void()> check, bool detached);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// Calls this scope's check and those around it.
  void check() const;

 private:
  std::function<void()> check_;
  const InterruptScope* outer_;
  bool detached_;
};

}  // namespace markovkit::detail
