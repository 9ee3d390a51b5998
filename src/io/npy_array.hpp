#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/input_file.hpp"

namespace markovkit::detail {

/// Numbers, and the memory in which they lie.
struct Doubles {
  Array<char> memory;
  std::span<double> values;

  double* begin() const { return values.data(); }
  double* end() const { return values.data() + values.size(); }
};

/// The contents of a .npy file. Items are numbered in row-major order, however they are stored.
class NpyArray {
 public:
  /// Throws InputError, starting with `file`, unless the bytes are a whole array of one to three
  /// dimensions that holds booleans, integers, floats or strings. Nothing is ever unpickled.
  NpyArray(std::string file, Bytes bytes);

  const std::vector<std::size_t>& shape() const { return shape_; }
  std::size_t size() const { return size_; }
  bool holds_text() const { return kind_ == 'U' || kind_ == 'S'; }

  /// Every item, if they are not text. This uses up the array, since doubles stay where they are.
  Doubles take_numbers();
  /// Any item as a cell of CSV, with all its digits.
  void append_cell(std::size_t index, std::string& out) const;

 private:
  void read_header(std::string_view header);
  void read_type(std::string_view type);
  void read_shape(std::string_view shape);
  double number(std::size_t index) const;
  std::string_view item(std::size_t index) const;

  std::string file_;
  Bytes bytes_;
  std::size_t data_start_ = 0;
  char kind_ = 0;
  std::size_t item_size_ = 0;
  bool big_endian_ = false;
  bool column_major_ = false;
  std::vector<std::size_t> shape_;
  std::size_t size_ = 1;
};

}  // namespace markovkit::detail
