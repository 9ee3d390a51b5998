#pragma once

#include <mutex>
#include <optional>

namespace markovkit::detail {

/// A part of an immutable value that is built when first needed, by one thread.
template <class T>
class Lazy {
 public:
  template <class Build>
  const T& get(const Build& build) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(build());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace markovkit::detail
