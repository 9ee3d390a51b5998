#include "io/json_value.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/json_node.hpp"
#include "io/json_text.hpp"
#include "markovkit/spelling.hpp"

namespace markovkit::detail {
namespace {

using Json = JsonNode;
using JsonKind = JsonNode::Kind;

/// Flattens nested lists, which must all be shaped like the first at their depth.
class ArrayReader {
 public:
  explicit ArrayReader(std::string_view name) : name_(name) {}

  Array<double> read(const Json& value) {
    for (const Json* list = &value; list->kind == JsonKind::list; list = list->children) {
      if (list->size == 0) fail(R"("{}" has an empty list)", name_);
      shape_.push_back(list->items().size());
    }
    flatten(value);
    return Array<double>::from(shape_, values_);
  }

 private:
  void flatten(const Json& value) {
    const std::size_t depth = position_.size();
    if (depth == shape_.size()) {
      if (!value.is_number()) refuse(value, "a number");
      values_.push_back(value.number());
      return;
    }
    if (value.kind != JsonKind::list || value.size != shape_[depth]) {
      refuse(value, fmt::format("a list of {} like the first", shape_[depth]));
    }
    position_.push_back(0);
    for (const Json& item : value.items()) {
      flatten(item);
      ++position_.back();
    }
    position_.pop_back();
  }

  [[noreturn]] void refuse(const Json& value, std::string_view expected) const {
    fail("{}[{}] is {}, but must be {}", name_, fmt::join(position_, "]["),
         JsonValue(value, name_).brief(), expected);
  }

  std::string_view name_;
  Shape shape_;
  std::vector<std::size_t> position_;
  std::vector<double> values_;
};

const Json& require(const Json& value, const JsonValue& view, bool holds, std::string_view what) {
  if (!holds) fail(R"("{}" {}, not {})", view.key(), what, view.brief());
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is part of the document.
}

const Json& as_list(const Json& value, const JsonValue& view) {
  return require(value, view, view.is_list(), "must be a list");
}

const Json& as_object(const Json& value, const JsonValue& view) {
  return require(value, view, view.is_object(), "must be an object");
}

template <class Item>
std::vector<Item> each(const JsonValue& list, Item (JsonValue::*read)() const) {
  std::vector<Item> items(list.size());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = (list.at(i).*read)();
  return items;
}

}  // namespace

std::string JsonValue::brief() const {
  switch (value_->kind) {
    case JsonKind::null:
      return "null";
    case JsonKind::flag:
      return flag() ? "true" : "false";
    case JsonKind::whole:
      return std::to_string(value_->whole);
    case JsonKind::negative:
      return std::to_string(value_->negative);
    // With its point, which may be all that is wrong with it.
    case JsonKind::fraction:
      return fmt::format(
          fmt::runtime(std::fmod(number(), 1) == 0 && std::abs(number()) < 1e15 ? "{:.1f}" : "{}"),
          number());
    case JsonKind::text:
      return json_text::string(value_->text());
    case JsonKind::list:
      return fmt::format("a list of {}", size());
    default:
      return "an object";
  }
}

bool JsonValue::is_null() const {
  return value_->kind == JsonKind::null;
}
bool JsonValue::is_number() const {
  return value_->is_number();
}
bool JsonValue::is_text() const {
  return value_->kind == JsonKind::text;
}
bool JsonValue::is_list() const {
  return value_->kind == JsonKind::list;
}
bool JsonValue::is_object() const {
  return value_->kind == JsonKind::object;
}

JsonValue JsonValue::operator[](std::string_view key) const {
  const std::optional<JsonValue> member = find(key);
  if (!member) fail(R"("{}" is missing)", key);
  return *member;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  const auto items = as_object(*value_, *this).items();
  for (std::size_t k = 0; k < items.size(); k += 2) {
    if (items[k].text() == key) return JsonValue(items[k + 1], items[k].text());
  }
  return {};
}

std::vector<JsonValue> JsonValue::members() const {
  const auto items = as_object(*value_, *this).items();
  std::vector<JsonValue> all;
  all.reserve(items.size() / 2);
  for (std::size_t k = 0; k < items.size(); k += 2) all.emplace_back(items[k + 1], items[k].text());
  return all;
}

void JsonValue::allow_only(std::span<const std::string_view> keys) const {
  for (const JsonValue& member : members()) {
    if (std::ranges::find(keys, member.key()) == keys.end()) {
      fail(R"(unknown key "{}"; the keys here are {}{})", member.key(), fmt::join(keys, ", "),
           did_you_mean(member.key(), keys));
    }
  }
}

std::size_t JsonValue::size() const {
  return as_list(*value_, *this).size;
}

JsonValue JsonValue::at(std::size_t index) const {
  if (index >= size()) fail(R"("{}" needs at least {} items, not {})", key_, index + 1, brief());
  return {value_->items()[index], key_};
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> all;
  all.reserve(size());
  for (const Json& item : value_->items()) all.emplace_back(item, key_);
  return all;
}

bool JsonValue::flag() const {
  return require(*value_, *this, value_->kind == JsonKind::flag, "needs true or false").whole != 0;
}

double JsonValue::number() const {
  return require(*value_, *this, is_number(), "needs a number").number();
}

std::size_t JsonValue::index() const {
  return require(*value_, *this, value_->kind == JsonKind::whole, "needs a whole number").whole;
}

std::string JsonValue::text() const {
  return std::string(require(*value_, *this, is_text(), "needs text in quotes").text());
}

Symbol JsonValue::symbol() const {
  if (is_text()) return text();
  if (value_->kind == JsonKind::negative) return value_->negative;
  if (value_->kind != JsonKind::whole || value_->whole > INT64_MAX)
    fail("a symbol must be text or a 64-bit whole number, not {}", brief());
  return static_cast<std::int64_t>(value_->whole);
}

std::vector<double> JsonValue::numbers() const {
  return each(*this, &JsonValue::number);
}
std::vector<std::size_t> JsonValue::indices() const {
  return each(*this, &JsonValue::index);
}
std::vector<std::string> JsonValue::texts() const {
  return each(*this, &JsonValue::text);
}
std::vector<Symbol> JsonValue::symbols() const {
  return each(*this, &JsonValue::symbol);
}

Array<double> JsonValue::array() const {
  return ArrayReader(key_).read(as_list(*value_, *this));
}

Array<double> JsonValue::number_or_array() const {
  return is_number() ? Array<double>{number()} : array();
}

}  // namespace markovkit::detail
