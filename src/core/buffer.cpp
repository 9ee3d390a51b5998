#include "core/buffer.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace markovkit::detail {
namespace {

constexpr std::size_t most_kept = (std::size_t{32} << 20U) / sizeof(double);

std::array<Array<double>, 4>& spares() {
  thread_local std::array<Array<double>, 4> kept;
  return kept;
}

void keep(Array<double> memory) {
  if (memory.empty()) return;
  auto& kept = spares();
  Array<double>& smallest = *std::ranges::min_element(kept, {}, &Array<double>::size);
  std::size_t total = memory.size() - smallest.size();
  for (const Array<double>& spare : kept) total += spare.size();
  if (memory.size() > smallest.size() && total <= most_kept) smallest = std::move(memory);
}

}  // namespace

Buffer::~Buffer() {
  keep(std::move(memory_));
}

double* Buffer::reserve(std::size_t size) {
  if (memory_.size() >= size) return memory_.data();
  memory_ = {};
  Array<double>* best = nullptr;
  for (Array<double>& spare : spares()) {
    if (spare.size() >= size && (best == nullptr || spare.size() < best->size())) best = &spare;
  }
  memory_ = best != nullptr ? std::exchange(*best, {}) : Array<double>::uninitialized({size});
  return memory_.data();
}

}  // namespace markovkit::detail
