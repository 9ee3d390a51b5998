#pragma once

#include <cstddef>
#include <functional>

#include "core/workers.hpp"
#include "markovkit/fit.hpp"

namespace markovkit::detail {

/// The caller's hold on one fit: its threads, its progress callback and its chances to interrupt.
/// A pass over the data polls only if it is long, so a fit of many short ones polls through this.
class Supervisor {
 public:
  /// Both arguments must outlive this object.
  Supervisor(const Control& control, const ProgressCallback& progress)
      : control_(control), progress_(progress), workers_(control, 1) {}

  const Control& control() const { return control_; }

  /// Polls if it is time to. Any thread may call this, and it throws when the fit is to be left.
  void check() const { workers_.advance(0); }

  /// Tells the callback, unless that has stopped the fit already.
  void report(const Progress& now);
  bool stopped() const { return stopped_; }

  /// Calls `step(task, control)` for each task until it returns false. Steps that are `brief` run
  /// side by side; otherwise one runs at a time with all the threads.
  void repeat(std::size_t tasks, bool brief,
              const std::function<bool(std::size_t, const Control&)>& step) const;

 private:
  const Control& control_;
  const ProgressCallback& progress_;
  mutable Workers workers_;
  bool stopped_ = false;
};

}  // namespace markovkit::detail
