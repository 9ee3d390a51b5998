// Turns text, tokens and whole numbers into narrow codes for their sorted distinct values.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/values.hpp"
#include "markovkit/array.hpp"
#include "markovkit/sequences.hpp"

namespace markovkit {

using detail::fail;

namespace {

/// Numbers the distinct keys. Small whole numbers, which most symbols are, skip the hash table.
template <class Key>
class Coder {
 public:
  explicit Coder(std::size_t rows) : most_small_(std::bit_ceil(rows)) {}

  void see(const Key& key) {
    if constexpr (std::is_integral_v<Key>) {
      const auto place = static_cast<std::size_t>(key);
      if (place >= small_.size() && place < most_small_) small_.resize(std::bit_ceil(place + 1));
    }
    slot(key) = 1;
  }

  /// Fixes the codes, and returns the keys in their order.
  std::vector<Key> sort() {
    std::vector<Key> keys;
    for (const auto& entry : large_) keys.push_back(entry.first);
    if constexpr (std::is_integral_v<Key>) {
      for (std::size_t key = 0; key < small_.size(); ++key) {
        if (small_[key] != 0) keys.push_back(static_cast<Key>(key));
      }
    }
    std::size_t compared = 0;
    std::ranges::sort(keys, [&](const Key& a, const Key& b) {
      detail::heed_interrupts_at(compared++);
      return a < b;
    });
    for (std::size_t code = 0; code < keys.size(); ++code) {
      detail::heed_interrupts_at(code);
      slot(keys[code]) = static_cast<std::int32_t>(code);
    }
    return keys;
  }

  std::int32_t& slot(const Key& key) {
    if constexpr (std::is_integral_v<Key>) {
      if (static_cast<std::size_t>(key) < small_.size()) return small_[key];
    }
    return large_[key];
  }

 private:
  std::size_t most_small_;
  std::vector<std::int32_t> small_ = std::vector<std::int32_t>(256);
  std::unordered_map<Key, std::int32_t> large_;
};

/// `for_each(visit)` calls `visit(row, key)` for each row that is not missing; it runs twice.
template <class Key, class ForEach, class ToSymbol>
Sequences encode(std::size_t rows, std::span<const std::size_t> lengths, const ForEach& for_each,
                 const ToSymbol& to_symbol) {
  Coder<Key> coder(rows);
  for_each([&](std::size_t row, const Key& key) {
    detail::heed_interrupts_at(row);
    coder.see(key);
  });
  std::vector<Symbol> symbols;
  for (const Key& key : coder.sort()) symbols.push_back(to_symbol(key));
  const auto write = [&]<class Code>(Code absent) {
    std::vector<Code> codes(rows, absent);
    for_each([&](std::size_t row, const Key& key) {
      detail::heed_interrupts_at(row);
      codes[row] = static_cast<Code>(coder.slot(key));
    });
    return Sequences(std::move(codes), lengths).with_symbols(std::move(symbols));
  };
  return symbols.size() <= Sequences::missing_byte ? write(Sequences::missing_byte)
                                                   : write(std::int32_t{-1});
}

/// Copies whole numbers into bytes, and says whether all of them lie below the missing one.
template <class T>
bool narrow_to_bytes(std::span<const T> values, std::uint8_t* __restrict bytes) {
  if constexpr (std::is_floating_point_v<T>) {
    return false;
  } else {
    using Bits = std::make_unsigned_t<decltype(T() + 0)>;
    Bits set = 0;
    for (const Bits value : values) {
      set |= value | (value + 1);
      *bytes++ = static_cast<std::uint8_t>(value);
    }
    return set <= Sequences::missing_byte;
  }
}

/// What `encode` gives for the commonest case, in loops that run on vectors.
std::optional<Sequences> encode_bytes(const Sequences& data) {
  auto bytes = Array<std::uint8_t>::uninitialized({data.rows()});
  for (std::size_t k = 0; k < data.size(); ++k) {
    const auto narrow = [&](const auto* first) {
      return narrow_to_bytes(std::span(first, data.length(k)), &bytes[data.offset(k)]);
    };
    if (!std::visit(narrow, data.values(k))) return {};
  }
  detail::heed_interrupts();
  std::uint8_t highest = 0;
  for (const std::uint8_t byte : bytes) highest = std::max(highest, byte);
  constexpr std::size_t block = 1024;
  std::array<std::uint8_t, 256> codes = {};
  const auto possible = std::span(codes).first(highest + 1);
  for (std::size_t at = 0; at < bytes.size() && std::ranges::min(possible) == 0; at += block) {
    for (const std::uint8_t byte : std::span(&bytes[at], std::min(block, bytes.size() - at)))
      codes[byte] = 1;
  }
  std::vector<Symbol> symbols;
  for (std::int64_t number = 0; number <= highest; ++number) {
    if (std::exchange(codes[number], symbols.size()) != 0) symbols.emplace_back(number);
  }
  if (symbols.size() <= highest) {
    for (std::uint8_t& byte : bytes) byte = codes[byte];
  }
  return Sequences(std::move(bytes)).with_symbols(std::move(symbols));
}

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

/// A character's bytes as one number, the first byte highest, which sorts by code point.
std::int64_t pack_character(std::string_view text, std::size_t& position) {
  std::int64_t packed = 0;
  do {
    packed = (packed & 0xFFFFFF) << 8 | static_cast<unsigned char>(text[position++]);
  } while (position < text.size() && continues_character(text[position]));
  return packed;
}

Symbol unpack_character(std::int64_t packed) {
  std::string bytes;
  do {
    bytes.insert(bytes.begin(), static_cast<char>(packed & 0xFF));
  } while ((packed >>= 8) != 0);
  return bytes;
}

}  // namespace

std::string to_string(const Symbol& symbol) {
  const auto* text = std::get_if<std::string>(&symbol);
  return text != nullptr ? *text : std::to_string(std::get<std::int64_t>(symbol));
}

Sequences Sequences::from_text(std::span<const std::string_view> texts) {
  std::vector<std::size_t> lengths;
  for (const std::string_view text : texts) {
    if (!text.empty() && continues_character(text.front())) {
      fail("sequence {} is not UTF-8 text", lengths.size());
    }
    lengths.push_back(text.size() -
                      static_cast<std::size_t>(std::ranges::count_if(text, continues_character)));
  }
  const auto for_each = [&](const auto& visit) {
    std::size_t row = 0;
    for (const std::string_view text : texts) {
      for (std::size_t position = 0; position < text.size();) {
        visit(row++, pack_character(text, position));
      }
    }
  };
  return encode<std::int64_t>(std::reduce(lengths.begin(), lengths.end()), lengths, for_each,
                              unpack_character);
}

Sequences Sequences::from_tokens(std::span<const Symbol> tokens,
                                 std::span<const std::size_t> lengths) {
  // Symbols match by their text, so numbers among strings become strings.
  const bool mixed = std::ranges::any_of(
      tokens, [&](const Symbol& token) { return token.index() != tokens.front().index(); });
  const auto for_each = [&](const auto& visit) {
    for (std::size_t row = 0; row < tokens.size(); ++row) {
      mixed ? visit(row, Symbol(to_string(tokens[row]))) : visit(row, tokens[row]);
    }
  };
  return encode<Symbol>(tokens.size(), lengths, for_each, [](const Symbol& key) { return key; });
}

Sequences Sequences::as_symbols() const {
  if (coded()) return *this;
  if (columns_ != 1) fail("symbols need one column, but the data have {}", columns_);
  const auto for_each = [&](const auto& visit) {
    detail::for_each_stored(*this, [&]<class T>(std::size_t row, T value) {
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(value)) return;
        if (!(std::abs(value) < 0x1p63) ||
            value != static_cast<T>(static_cast<std::int64_t>(value))) {
          fail("{}: {} is not a whole number, so it cannot be a symbol", where(row, 0), value);
        }
      }
      visit(row, static_cast<std::int64_t>(value));
    });
  };
  std::optional<Sequences> codes = encode_bytes(*this);
  if (!codes)
    codes = encode<std::int64_t>(rows_, {}, for_each, [](std::int64_t key) { return Symbol(key); });
  Sequences data = *this;
  data.first_ = codes->first_;
  data.pieces_ = nullptr;
  data.owner_ = std::move(codes->owner_);
  data.symbols_ = std::move(codes->symbols_);
  return data;
}

}  // namespace markovkit
