// nlohmann's parser feeds a tree of our own, which takes no allocation for each value.

#include <algorithm>
#include <charconv>
#include <iterator>
#include <memory_resource>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/unicode.hpp"
#include "io/cell.hpp"
#include "io/json_node.hpp"
#include "io/json_places.hpp"
#include "io/json_text.hpp"
#include "io/json_value.hpp"

namespace markovkit::detail {
namespace {

using NodeKind = JsonNode::Kind;

/// An input iterator whose position someone else holds, and may move on.
struct SharedCursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char& operator*() const { return **at; }
  SharedCursor& operator++() { return ++*at, *this; }
  bool operator==(const SharedCursor& other) const { return *at == *other.at; }

  const char** at;
};

JsonNode node_of(NodeKind kind, std::size_t size = 0) {
  JsonNode node;
  node.kind = kind;
  node.size = size;
  return node;
}

/// Reads a number as JSON writes it, and returns its end; null for anything else.
const char* read_json_number(const char* first, const char* end, JsonNode& node) {
  const char* const digits = first != end && *first == '-' ? first + 1 : first;
  const char* const after = std::find_if_not(digits, end, [](char c) { return is_digit(c); });
  if (after == digits || (*digits == '0' && after - digits > 1) || end - after < 2) return nullptr;
  if (*after == '.' && !is_digit(after[1])) return nullptr;
  const bool whole = *after != '.' && *after != 'e' && *after != 'E';
  node.kind = !whole ? NodeKind::fraction : digits == first ? NodeKind::whole : NodeKind::negative;
  const auto [last, error] = !whole            ? std::from_chars(first, end, node.fraction)
                             : digits == first ? std::from_chars(first, end, node.whole)
                                               : std::from_chars(first, end, node.negative);
  return error == std::errc() ? last : nullptr;
}

/// The parser's events, by the names that it calls.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view text, std::pmr::memory_resource& memory)
      : text_(text), at_(text.data()), end_(at_ + text.size()), memory_(memory) {}

  JsonNode parse() {
    nlohmann::json::sax_parse(SharedCursor{&at_}, SharedCursor{&end_}, this,
                              nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return pending_[0];
  }

  bool null() { return add(NodeKind::null), true; }
  bool boolean(bool value) { return add(NodeKind::flag).whole = value ? 1 : 0, true; }
  bool number_unsigned(std::uint64_t value) { return add(NodeKind::whole).whole = value, true; }
  bool number_integer(std::int64_t value) { return add(NodeKind::negative).negative = value, true; }
  bool number_float(double value, const std::string& /*text*/) {
    return add(NodeKind::fraction).fraction = value, true;
  }
  bool string(const std::string& text) {
    return add(NodeKind::text, text.size()).characters = stored(std::span(text)), true;
  }
  bool key(const std::string& text) { return string(text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(std::size_t /*size*/) { return open(), true; }
  bool end_object() { return sort_members(), close(NodeKind::object), true; }
  bool start_array(std::size_t /*size*/) { return open(), take_plain_list(), true; }
  bool end_array() { return close(NodeKind::list), true; }

  [[noreturn]] bool parse_error(std::size_t bytes, const std::string& /*token*/,
                                const nlohmann::json::exception& error) const {
    constexpr int overflow = 406;
    if (error.id == overflow) fail("a number is too large for double precision");
    // Leave out the library's code and place, and its echo of bytes that may not be text.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(": ") + 2);
    fail("{}",
         explain_json_syntax(text_, bytes + taken_, reason.substr(0, reason.find("; last read"))));
  }

 private:
  JsonNode& add(NodeKind kind, std::size_t size = 0) {
    heed_interrupts_at(added_++);
    return pending_.emplace_back(node_of(kind, size));
  }

  template <class Item>
  const Item* stored(std::span<const Item> items) {
    auto* copy = static_cast<Item*>(memory_.allocate(items.size_bytes() + 1, alignof(Item)));
    std::uninitialized_copy(items.begin(), items.end(), copy);
    return copy;
  }

  void open() {
    opened_.push_back(pending_.size());
    check_limit("the depth of nested lists and objects", opened_.size(), limit::json_depth);
  }

  void close(NodeKind kind) {
    const auto items = std::span<const JsonNode>(pending_).subspan(opened_.back());
    const JsonNode* const children = stored(items);
    pending_.resize(opened_.back());
    opened_.pop_back();
    add(kind, items.size()).children = children;
  }

  /// JSON parsers keep the last of two equal keys, which would hide a slip in a hand-written file.
  void sort_members() {
    const auto items = std::span(pending_).subspan(opened_.back());
    members_.clear();
    for (std::size_t k = 0; k < items.size(); k += 2) members_.emplace_back(items[k], items[k + 1]);
    const auto key_of = [](const auto& member) { return member.first.text(); };
    std::ranges::sort(members_, {}, key_of);
    if (const auto twin = std::ranges::adjacent_find(members_, {}, key_of); twin != members_.end())
      fail("the key {} appears twice", json_text::string(key_of(*twin)));
    for (std::size_t k = 0; k < items.size(); k += 2)
      std::tie(items[k], items[k + 1]) = members_[k / 2];
  }

  /// Reads a string without escapes from its opening quote, and returns its end; else null.
  const char* read_plain_text(const char* quote, JsonNode& node) {
    const char* const last = std::find_if(
        quote + 1, end_, [](unsigned char c) { return c == '"' || c == '\\' || c < ' '; });
    const std::string_view text(quote + 1, last);
    if (last == end_ || *last != '"' || !(is_ascii(text) || json_text::is_utf8(text)))
      return nullptr;
    node = node_of(NodeKind::text, text.size());
    node.characters = stored(std::span(text));
    return last + 1;
  }

  /// Most of a large model is lists of numbers and words, which the parser reads a byte at a time
  /// and with the slow `strtod`. It has just read the opening bracket, so if such a list follows,
  /// it is shown only the closing one.
  void take_plain_list() {
    const auto past_blanks = [&](const char* at) {
      while (at != end_ && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) ++at;
      return at;
    };
    for (const char* at = at_;; ++at) {
      at = past_blanks(at);
      JsonNode& item = add(NodeKind::null);
      at = at != end_ && *at == '"' ? read_plain_text(at, item) : read_json_number(at, end_, item);
      if (at == nullptr || (at = past_blanks(at)) == end_) break;
      if (*at == ']') {
        taken_ += at - std::exchange(at_, at);
        return;
      }
      if (*at != ',') break;
    }
    pending_.resize(opened_.back());
  }

  std::string_view text_;
  const char* at_;
  const char* end_;
  /// The bytes that the parser has not been shown.
  std::size_t taken_ = 0;
  std::pmr::memory_resource& memory_;
  /// The items so far of each list or object that is open, and where each one's begin.
  std::vector<JsonNode> pending_;
  std::vector<std::size_t> opened_;
  std::vector<std::pair<JsonNode, JsonNode>> members_;
  std::size_t added_ = 0;
};

struct Tree {
  std::pmr::monotonic_buffer_resource memory;
  JsonNode root;
};

}  // namespace

JsonDocument::JsonDocument(std::string_view text) {
  const auto tree = std::make_shared<Tree>();
  tree->root = TreeBuilder(text, tree->memory).parse();
  root_ = {tree, &tree->root};
}

}  // namespace markovkit::detail
