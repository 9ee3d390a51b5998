#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "markovkit/error.hpp"

namespace markovkit {

using Shape = std::vector<std::size_t>;

/// A shape as people write it: "3 x 2".
std::string to_string(const Shape& shape);

namespace detail {

/// The product of the extents. Throws std::bad_alloc if it overflows.
std::size_t element_count(const Shape& shape);

/// Uninitialised memory aligned for any vector, on huge pages when it is large.
void* allocate(std::size_t count, std::size_t element_size);

struct Release {
  void operator()(void* memory) const noexcept;
};

}  // namespace detail

/// An owning row-major array of any rank, for parameters and results.
///
///     Array<double> means = {0, 3};
///     Array<double> transitions = {{0.9, 0.1}, {0.2, 0.8}};
template <class T>
class Array {
 public:
  /// One entry of a braced literal: a number, or a list of entries.
  struct Literal {
    template <class Number>
    requires std::is_arithmetic_v<Number> Literal(Number number) : values{static_cast<T>(number)} {}
    Literal(std::initializer_list<Literal> items) : shape{items.size()} {
      for (const Literal& item : items) {
        if (item.shape != items.begin()->shape) throw InputError("rows differ in length");
        values.insert(values.end(), item.values.begin(), item.values.end());
      }
      if (items.size() > 0) {
        shape.insert(shape.end(), items.begin()->shape.begin(), items.begin()->shape.end());
      }
    }
    Shape shape;
    std::vector<T> values;
  };

  Array() = default;
  Array(std::initializer_list<Literal> items) {
    const Literal whole(items);
    *this = from(whole.shape, whole.values);
  }
  Array(const std::vector<T>& values) : Array(from({values.size()}, values)) {}
  Array(const Array& other) {
    if (other.rank() > 0) *this = from(other.shape_, other);
  }
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() = default;

  /// An array whose entries the caller must write before reading.
  static Array uninitialized(Shape shape) {
    Array array;
    array.size_ = detail::element_count(shape);
    array.shape_ = std::move(shape);
    array.values_.reset(static_cast<T*>(detail::allocate(array.size_, sizeof(T))));
    return array;
  }

  static Array filled(Shape shape, T value) {
    Array array = uninitialized(std::move(shape));
    std::fill(array.begin(), array.end(), value);
    return array;
  }

  /// A copy of `values`, which must be as many as `shape` holds.
  static Array from(Shape shape, std::span<const T> values) {
    if (detail::element_count(shape) != values.size()) {
      throw InputError(std::to_string(values.size()) + " values cannot have the shape " +
                       to_string(shape));
    }
    Array array = uninitialized(std::move(shape));
    std::copy(values.begin(), values.end(), array.begin());
    return array;
  }

  /// Empty for a default-constructed array, which stands for "not given".
  const Shape& shape() const { return shape_; }
  std::size_t rank() const { return shape_.size(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }

  /// The entry at a flat index.
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  /// The entry of a matrix.
  T& operator()(std::size_t row, std::size_t column) { return data()[row * shape_[1] + column]; }
  const T& operator()(std::size_t row, std::size_t column) const {
    return data()[row * shape_[1] + column];
  }

  /// Everything under one index of the first axis.
  std::span<T> row(std::size_t index) { return {data() + index * row_size(), row_size()}; }
  std::span<const T> row(std::size_t index) const {
    return {data() + index * row_size(), row_size()};
  }

  friend bool operator==(const Array& a, const Array& b) {
    return a.shape_ == b.shape_ && std::equal(a.begin(), a.end(), b.begin());
  }

 private:
  std::size_t row_size() const { return size_ / shape_[0]; }
  void swap(Array& other) noexcept {
    shape_.swap(other.shape_);
    std::swap(size_, other.size_);
    values_.swap(other.values_);
  }

  Shape shape_;
  std::size_t size_ = 0;
  std::unique_ptr<T, detail::Release> values_;
};

}  // namespace markovkit
