#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace markovkit::detail {

/// One value of a JsonDocument, in whose memory its text and items lie.
struct JsonNode {
  enum class Kind : std::uint8_t { null, flag, whole, negative, fraction, text, list, object };

  std::string_view text() const { return {characters, size}; }
  /// Those of an object are its keys and values in turn, in the order of the keys.
  std::span<const JsonNode> items() const { return {children, size}; }

  bool is_number() const { return kind >= Kind::whole && kind <= Kind::fraction; }
  double number() const {
    return kind == Kind::fraction ? fraction
           : kind == Kind::whole  ? static_cast<double>(whole)
                                  : static_cast<double>(negative);
  }

  Kind kind : 8 = Kind::null;
  std::size_t size : 56 = 0;
  union {
    /// Also a flag.
    std::uint64_t whole = 0;
    std::int64_t negative;
    double fraction;
    const char* characters;
    const JsonNode* children;
  };
};

}  // namespace markovkit::detail
