#include "fit/supervisor.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

namespace markovkit::detail {
namespace {

/// The calling thread cannot poll while it waits for another, so all threads return this often.
constexpr std::chrono::milliseconds turn(100);
/// The most working memory that a brief step takes.
constexpr std::size_t step_bytes = std::size_t{16} << 20U;

}  // namespace

void Supervisor::report(const Progress& now) {
  check();
  if (progress_ && !stopped_) stopped_ = !progress_(now);
}

void Supervisor::repeat(std::size_t tasks, bool brief,
                        const std::function<bool(std::size_t, const Control&)>& step) const {
  const Control alone = {.threads = 1, .memory_budget = control_.memory_budget};
  const bool together = brief && tasks > 1;
  const std::size_t limit = together ? control_.memory_budget / step_bytes : 1;
  std::vector<char> unfinished(tasks, 1);
  while (std::ranges::count(unfinished, 1) > 0) {
    const auto deadline = std::chrono::steady_clock::now() + turn;
    const auto work = [&](std::size_t task) {
      // Threads may differ in this mode, and results must not.
      const FlushToZero as_usual(false);
      while (unfinished[task] == 1 && std::chrono::steady_clock::now() < deadline) {
        check();
        unfinished[task] = step(task, together ? alone : control_) ? 1 : 0;
      }
    };
    workers_.run(tasks, work, limit);
  }
}

}  // namespace markovkit::detail
