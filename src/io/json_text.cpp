#include "io/json_text.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/unicode.hpp"

namespace markovkit::detail::json_text {
namespace {

constexpr std::size_t cost_of_number = 100;

std::string block(char opening, std::span<const std::string> items, char closing) {
  std::string text(1, opening);
  std::size_t size = 2;
  for (const std::string& item : items) size += item.size() + 4;
  text.reserve(size + size / 8);
  for (const std::string& item : items) {
    heed_interrupts_before(item.size());
    text += text.size() > 1 ? ",\n  " : "\n  ";
    for (std::size_t begin = 0, end = 0; begin < item.size(); begin = end) {
      end = std::min(item.find('\n', begin), item.size() - 1) + 1;
      text.append(item, begin, end - begin);
      if (text.back() == '\n') text += "  ";
    }
  }
  text += '\n';
  text += closing;
  return text;
}

std::string nested(std::span<const double> values, std::span<const std::size_t> shape) {
  if (shape.size() <= 1) return numbers(values);
  const std::size_t step = values.size() / shape[0];
  std::vector<std::string> rows;
  rows.reserve(shape[0]);
  for (std::size_t i = 0; i < shape[0]; ++i) {
    heed_interrupts_at(i);
    rows.push_back(nested(values.subspan(i * step, step), shape.subspan(1)));
  }
  return lines(rows);
}

void append_number(double value, std::string& text) {
  if (std::isnan(value)) {
    text += "null";
  } else if (std::isinf(value)) {
    text += value < 0 ? "-1e999" : "1e999";
  } else if (value == 0 && std::signbit(value)) {
    // "-0" would be read as an integer and lose its sign.
    text += "-0.0";
  } else {
    std::array<char, 32> digits;
    text.append(digits.data(),
                fmt::format_to(digits.data(), FMT_COMPILE("{}"), value) - digits.data());
  }
}

}  // namespace

std::string number(double value) {
  std::string text;
  append_number(value, text);
  return text;
}

std::string numbers(std::span<const double> values) {
  std::string text = "[";
  heed_interrupts_before(values.size() * cost_of_number);
  for (std::size_t i = 0; i < values.size(); ++i) {
    heed_interrupts_at(i);
    if (i > 0) text += ", ";
    append_number(values[i], text);
  }
  text += ']';
  return text;
}

std::string array(const Array<double>& values) {
  return nested(values, values.shape());
}

bool is_utf8(std::string_view text) {
  return valid_utf8_size(text) == text.size();
}

std::string string(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return '"' + std::string(text) + '"';
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    fail("cannot save a name or symbol that is not UTF-8 text");
  }
}

std::string strings(std::span<const std::string> texts) {
  return list(texts, string);
}

std::string symbols(std::span<const Symbol> items) {
  return list(items, [](const Symbol& symbol) {
    const auto* word = std::get_if<std::string>(&symbol);
    return word != nullptr ? string(*word) : to_string(symbol);
  });
}

std::string lines(std::span<const std::string> items) {
  return block('[', items, ']');
}

std::string object(const Members& members) {
  std::vector<std::string> items;
  items.reserve(members.size());
  for (const auto& [name, value] : members) items.push_back(string(name) + ": " + value);
  return block('{', items, '}');
}

}  // namespace markovkit::detail::json_text
