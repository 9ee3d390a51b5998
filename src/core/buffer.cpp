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

}  // namespace

Buffer::~Buffer() {
  Array<double>& smallest = *std::ranges::min_element(spares(), {}, &Array<double>::size);
  if (memory_.size() > smallest.size()) smallest = std::move(memory_);
}

void Buffer::trim() {
  std::size_t total = 0;
  for (Array<double>& spare : spares()) {
    if (total + spare.size() > most_kept) spare = {};
    total += spare.size();
  }
}

double* Buffer::reserve(std::size_t size) {
  if (memory_.size() >= size) return memory_.data();
  memory_ = {};
  Array<double>* best = nullptr;
  for (Array<double>& spare : spares()) {
    if (spare.size() >= size && (best == nullptr || spare.size() < best->size())) best = &spare;
  }
  if (best == nullptr) trim();
  memory_ = best != nullptr ? std::exchange(*best, {}) : Array<double>::uninitialized({size});
  return memory_.data();
}

}  // namespace markovkit::detail
