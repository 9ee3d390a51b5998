#include "io/json_value.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "io/json_places.hpp"
#include "markovkit/spelling.hpp"

namespace markovkit::detail {
namespace {

using Json = nlohmann::json;

/// JSON parsers keep the last of two equal keys, which would hide a slip in a hand-written file.
Json parse(std::string_view text) {
  std::vector<std::set<std::string>> seen;
  std::size_t events = 0;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& item) {
    check_limit("the depth of nested lists and objects", static_cast<std::size_t>(depth),
                limit::json_depth);
    heed_interrupts_at(events++);
    if (event == Json::parse_event_t::object_start) seen.emplace_back();
    if (event == Json::parse_event_t::object_end) seen.pop_back();
    if (event == Json::parse_event_t::key && !seen.back().insert(item.get<std::string>()).second) {
      fail("the key {} appears twice", item.dump());
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    // Leave out the library's code and place, and its echo of bytes that may not be text.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(": ") + 2);
    fail("{}", explain_json_syntax(text, error.byte, reason.substr(0, reason.find("; last read"))));
  } catch (const Json::out_of_range&) {
    fail("a number is too large for double precision");
  }
}

/// Flattens nested lists, which must all be shaped like the first at their depth.
class ArrayReader {
 public:
  explicit ArrayReader(std::string_view name) : name_(name) {}

  Array<double> read(const Json& value) {
    for (const Json* list = &value; list->is_array(); list = &list->front()) {
      if (list->empty()) fail(R"("{}" has an empty list)", name_);
      shape_.push_back(list->size());
    }
    flatten(value);
    return Array<double>::from(shape_, values_);
  }

 private:
  void flatten(const Json& value) {
    const std::size_t depth = position_.size();
    if (depth == shape_.size()) {
      if (!value.is_number()) refuse(value, "a number");
      values_.push_back(value.get<double>());
      return;
    }
    if (!value.is_array() || value.size() != shape_[depth]) {
      refuse(value, fmt::format("a list of {} like the first", shape_[depth]));
    }
    position_.push_back(0);
    for (const Json& item : value) {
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
  return require(value, view, value.is_array(), "must be a list");
}

const Json& as_object(const Json& value, const JsonValue& view) {
  return require(value, view, value.is_object(), "must be an object");
}

template <class Item>
std::vector<Item> each(const JsonValue& list, Item (JsonValue::*read)() const) {
  std::vector<Item> items(list.size());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = (list.at(i).*read)();
  return items;
}

}  // namespace

JsonDocument::JsonDocument(std::string_view text) : root_(std::make_shared<Json>(parse(text))) {}

std::string JsonValue::brief() const {
  if (is_list()) return fmt::format("a list of {}", value_->size());
  return is_object() ? "an object" : value_->dump();
}

bool JsonValue::is_null() const {
  return value_->is_null();
}
bool JsonValue::is_number() const {
  return value_->is_number();
}
bool JsonValue::is_text() const {
  return value_->is_string();
}
bool JsonValue::is_list() const {
  return value_->is_array();
}
bool JsonValue::is_object() const {
  return value_->is_object();
}

JsonValue JsonValue::operator[](std::string_view key) const {
  const std::optional<JsonValue> member = find(key);
  if (!member) fail(R"("{}" is missing)", key);
  return *member;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  const auto member = as_object(*value_, *this).find(std::string(key));
  if (member == value_->end()) return {};
  return JsonValue(*member, member.key());
}

std::vector<JsonValue> JsonValue::members() const {
  std::vector<JsonValue> all;
  for (const auto& [key, value] : as_object(*value_, *this).get_ref<const Json::object_t&>()) {
    all.emplace_back(value, key);
  }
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
  return as_list(*value_, *this).size();
}

JsonValue JsonValue::at(std::size_t index) const {
  if (index >= size()) fail(R"("{}" needs at least {} items, not {})", key_, index + 1, brief());
  return {(*value_)[index], key_};
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> all;
  all.reserve(size());
  for (const Json& item : *value_) all.emplace_back(item, key_);
  return all;
}

bool JsonValue::flag() const {
  return require(*value_, *this, value_->is_boolean(), "needs true or false").get<bool>();
}

double JsonValue::number() const {
  return require(*value_, *this, is_number(), "needs a number").get<double>();
}

std::size_t JsonValue::index() const {
  return require(*value_, *this, value_->is_number_unsigned(), "needs a whole number")
      .get<std::size_t>();
}

std::string JsonValue::text() const {
  return require(*value_, *this, is_text(), "needs text in quotes").get<std::string>();
}

Symbol JsonValue::symbol() const {
  if (is_text()) return text();
  if (!value_->is_number_integer() ||
      (value_->is_number_unsigned() && value_->get<std::int64_t>() < 0)) {
    fail("a symbol must be text or a 64-bit whole number, not {}", brief());
  }
  return value_->get<std::int64_t>();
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
