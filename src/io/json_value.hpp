#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/array.hpp"
#include "markovkit/sequences.hpp"

namespace markovkit::detail {

struct JsonNode;

/// A view of one value of a JsonDocument. Asked for what it does not hold, it throws an InputError
/// that names its key; an item of a list goes by the list's key.
class JsonValue {
 public:
  using Keys = std::initializer_list<std::string_view>;

  JsonValue(const JsonNode& value, std::string_view key) : value_(&value), key_(key) {}

  std::string_view key() const { return key_; }
  /// For messages: "a list of 3", "an object", or the value itself.
  std::string brief() const;

  bool is_null() const;
  bool is_number() const;
  bool is_text() const;
  bool is_list() const;
  bool is_object() const;

  // An object's members.

  JsonValue operator[](std::string_view key) const;
  std::optional<JsonValue> find(std::string_view key) const;
  bool has(std::string_view key) const { return find(key).has_value(); }
  /// In the order of their keys.
  std::vector<JsonValue> members() const;
  /// Refuses any other key, so that a misspelt one is not taken for one left out.
  void allow_only(std::span<const std::string_view> keys) const;
  void allow_only(Keys keys) const { allow_only(std::span(keys.begin(), keys.end())); }

  // A list's items.

  std::size_t size() const;
  JsonValue at(std::size_t index) const;
  std::vector<JsonValue> items() const;

  bool flag() const;
  double number() const;
  /// A whole number from 0 up.
  std::size_t index() const;
  std::string text() const;
  Symbol symbol() const;

  /// These may be empty.
  std::vector<double> numbers() const;
  std::vector<std::size_t> indices() const;
  std::vector<std::string> texts() const;
  std::vector<Symbol> symbols() const;

  /// Nested lists of numbers, none empty, and all shaped like the first at their depth.
  Array<double> array() const;
  /// The same, or a number as an array of one.
  Array<double> number_or_array() const;

 private:
  const JsonNode* value_;
  std::string_view key_;
};

class JsonDocument {
 public:
  /// Throws InputError for text that is not JSON, repeats a key or is nested too deep.
  explicit JsonDocument(std::string_view text);

  JsonValue root() const { return {*root_, "the file"}; }

 private:
  std::shared_ptr<const JsonNode> root_;
};

/// Builds a model from its file, whose format, version and kind have been checked. Each kind
/// specialises it, beside its `to_json`.
template <class Model>
Model read_model(const JsonValue& file);

}  // namespace markovkit::detail
