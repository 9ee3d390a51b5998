// The format is that of numpy.lib.format: a magic string, a version, the length of a header, the
// header as the text of a Python dictionary, and then the items.

#include "io/npy_array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/numbers.hpp"
#include "io/cell.hpp"
#include "io/transcoder.hpp"

namespace markovkit::detail {
namespace {

std::uint64_t unsigned_of(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  if (bytes.size() == sizeof value && big_endian == (std::endian::native == std::endian::big)) {
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  for (std::size_t at = 0; at < bytes.size(); ++at)
    value =
        value << 8U | static_cast<unsigned char>(bytes[big_endian ? at : bytes.size() - 1 - at]);
  return value;
}

std::int64_t signed_of(std::uint64_t bits, std::size_t size) {
  const std::size_t unused = 64 - 8 * size;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

/// IEEE 754's binary16: a sign, five bits of exponent and ten of fraction.
double half_precision(std::uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  const double size = exponent == 31  ? (fraction == 0 ? infinity : missing)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(1024 + fraction, exponent - 25);
  return (bits & 0x8000U) != 0 ? -size : size;
}

/// For items that the processor reads as they are stored.
template <class Item>
void convert_native(const char* bytes, std::span<double> values) {
  std::copy_n(reinterpret_cast<const Item*>(bytes), values.size(), values.begin());
}

struct NativeType {
  char kind;
  std::size_t size;
  void (*convert)(const char*, std::span<double>);
};
constexpr std::array<NativeType, 5> native_types = {{{'f', 4, convert_native<float>},
                                                     {'i', 8, convert_native<std::int64_t>},
                                                     {'i', 4, convert_native<std::int32_t>},
                                                     {'i', 2, convert_native<std::int16_t>},
                                                     {'u', 1, convert_native<std::uint8_t>}}};

/// What follows a key of the header; empty if it lacks the key.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? std::string_view() : trimmed(header.substr(colon + 1));
}

}  // namespace

NpyArray::NpyArray(std::string file, Bytes bytes)
    : file_(std::move(file)), bytes_(std::move(bytes)) {
  const std::string_view all = bytes_.view();
  if (all.size() < 12) fail("{}: the .npy file is truncated", file_);
  const int version = static_cast<unsigned char>(all[6]);
  if (version < 1 || version > 3)
    fail("{}: this is version {} of .npy, and 1 to 3 are read", file_, version);
  const std::size_t header_start = version == 1 ? 10 : 12;
  data_start_ = header_start + unsigned_of(all.substr(8, header_start - 8), false);
  if (data_start_ > all.size()) fail("{}: the .npy file is truncated", file_);
  read_header(all.substr(header_start, data_start_ - header_start));
  const std::size_t stored = all.size() - data_start_;
  for (const std::size_t extent : shape_) {
    if (extent == 0) fail("{}: the array is empty", file_);
    if (extent > stored / item_size_ / size_)
      fail("{}: the .npy file is truncated: its {} bytes of data are too few for its shape", file_,
           stored);
    size_ *= extent;
  }
  if (size_ * item_size_ != stored)
    fail("{}: more bytes follow the array; save one array in each file", file_);
}

void NpyArray::read_header(std::string_view header) {
  const std::string_view type = after_key(header, "descr");
  const std::string_view order = after_key(header, "fortran_order");
  const std::string_view shape = after_key(header, "shape");
  if (type.starts_with('['))
    fail("{}: the array has named fields; save plain numbers, or a CSV", file_);
  column_major_ = order.starts_with("True");
  if (type.size() < 4 || !shape.starts_with('(') || !(column_major_ || order.starts_with("False")))
    fail("{}: the header of the .npy file is damaged", file_);
  read_type(type.substr(1, type.find(type[0], 1) - 1));
  read_shape(shape.substr(1, shape.find(')') - 1));
}

void NpyArray::read_type(std::string_view type) {
  if (type.size() >= 2) kind_ = type[1];
  if (kind_ == 'O')
    fail(
        "{}: the array holds pickled objects, which are never loaded; save it with a type of "
        "number",
        file_);
  std::uint32_t count = 0;
  if (type.size() > 2) std::from_chars(&type[2], type.data() + type.size(), count);
  item_size_ = std::size_t{count} * (kind_ == 'U' ? 4 : 1);
  big_endian_ = type.starts_with('>');
  const bool whole = kind_ == 'b' || kind_ == 'i' || kind_ == 'u';
  const bool number =
      (whole || (kind_ == 'f' && count > 1)) && count <= 8 && std::has_single_bit(count);
  if (number || (holds_text() && count > 0)) return;
  fail(
      "{}: the array has the type {}; booleans, integers, floats of up to 64 bits and strings are "
      "read",
      file_, quote(type));
}

void NpyArray::read_shape(std::string_view shape) {
  while (!(shape = trimmed(shape)).empty()) {
    std::size_t extent = 0;
    if (std::from_chars(shape.data(), shape.data() + shape.size(), extent).ec != std::errc())
      fail("{}: the header of the .npy file is damaged", file_);
    shape_.push_back(extent);
    shape.remove_prefix(std::min(shape.find(','), shape.size() - 1) + 1);
  }
  if (!shape_.empty() && shape_.size() <= 3) return;
  fail(
      "{}: the array has {} dimensions; data are steps, steps x columns, or sequences x steps x "
      "columns",
      file_, shape_.size());
}

std::string_view NpyArray::item(std::size_t index) const {
  if (column_major_) {
    std::size_t stored = 0;
    for (std::size_t axis = shape_.size(); axis-- > 0; index /= shape_[axis])
      stored = stored * shape_[axis] + index % shape_[axis];
    index = stored;
  }
  return {&bytes_.memory[data_start_ + index * item_size_], item_size_};
}

Doubles NpyArray::take_numbers() {
  const auto doubles_in = [&](Array<char> memory, std::size_t start) {
    const std::span values(reinterpret_cast<double*>(&memory[start]), size_);
    return Doubles{std::move(memory), values};
  };
  const bool native = !column_major_ && big_endian_ == (std::endian::native == std::endian::big) &&
                      data_start_ % item_size_ == 0;
  if (native && kind_ == 'f' && item_size_ == sizeof(double))
    return doubles_in(std::move(bytes_.memory), data_start_);
  Doubles numbers = doubles_in(Array<char>::uninitialized({size_, sizeof(double)}), 0);
  for (const NativeType& type : native_types) {
    if (!native || type.kind != kind_ || type.size != item_size_) continue;
    type.convert(&bytes_.memory[data_start_], numbers.values);
    return numbers;
  }
  for (std::size_t index = 0; index < size_; ++index) {
    heed_interrupts_at(index);
    numbers.values[index] = number(index);
  }
  return numbers;
}

double NpyArray::number(std::size_t index) const {
  const std::uint64_t bits = unsigned_of(item(index), big_endian_);
  if (kind_ == 'i') return static_cast<double>(signed_of(bits, item_size_));
  if (kind_ != 'f') return static_cast<double>(bits);
  if (item_size_ == 8) return std::bit_cast<double>(bits);
  return item_size_ == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                         : half_precision(bits);
}

void NpyArray::append_cell(std::size_t index, std::string& out) const {
  std::string_view bytes = item(index);
  if (holds_text()) {
    Transcoder transcoder(file_, kind_ == 'S' ? "" : big_endian_ ? "UTF-32BE" : "UTF-32LE");
    std::string_view text = transcoder.convert(bytes);
    while (text.ends_with('\0')) text.remove_suffix(1);
    out += text.empty() ? "\"\"" : to_csv(text);
  } else if (kind_ == 'f') {
    const double value = number(index);
    out += std::isnan(value) ? "NA" : fmt::to_string(value);
  } else {
    const std::uint64_t bits = unsigned_of(bytes, big_endian_);
    out += kind_ == 'i' ? std::to_string(signed_of(bits, item_size_)) : std::to_string(bits);
  }
}

}  // namespace markovkit::detail
