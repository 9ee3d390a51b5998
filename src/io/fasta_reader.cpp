#include "io/fasta_reader.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "core/fail.hpp"
#include "io/cell.hpp"
#include "io/fasta_records.hpp"

namespace markovkit::detail {
namespace {

using ByteTable = std::array<std::uint8_t, 256>;
using Counts = std::array<std::size_t, 256>;

constexpr std::string_view bases = "ACGTU";
constexpr std::string_view ambiguous_bases = "NRYSWKMBDHV";
constexpr std::string_view unknown_letters = "X-.";

bool has(std::string_view letters, int letter) {
  return letters.find(static_cast<char>(letter)) != std::string_view::npos;
}

/// The letter that a symbol is, in upper case, or 0.
std::uint8_t as_letter(std::string_view text) {
  const char c = text.size() == 1 ? text[0] : '\0';
  if (c >= 'a' && c <= 'z') return c - 'a' + 'A';
  return (c >= 'A' && c <= 'Z') || has("*-.", c) ? c : 0;
}

std::size_t count_of(const Counts& counts, std::string_view letters) {
  std::size_t total = 0;
  for (const unsigned char letter : letters) total += counts[letter];
  return total;
}

/// In several tallies, since each step of one waits for the one before if the letter is the same.
Counts count_letters(std::span<const std::uint8_t> letters) {
  std::array<Counts, 4> tallies = {};
  for (; letters.size() >= tallies.size(); letters = letters.subspan(tallies.size())) {
    for (std::size_t k = 0; k < tallies.size(); ++k) ++tallies[k][letters[k]];
  }
  Counts counts = {};
  for (const std::uint8_t letter : letters) ++counts[letter];
  for (const Counts& tally : tallies)
    std::ranges::transform(counts, tally, counts.begin(), std::plus());
  return counts;
}

/// The symbols and each letter's code among them.
struct Coding {
  Coding() { codes.fill(Sequences::missing_byte); }

  void add(std::uint8_t letter, Symbol symbol) {
    codes[letter] = static_cast<std::uint8_t>(symbols.size());
    symbols.push_back(std::move(symbol));
  }
  void add(std::uint8_t letter) { add(letter, std::string(1, static_cast<char>(letter))); }
  bool knows(std::uint8_t letter) const { return codes[letter] != Sequences::missing_byte; }

  ByteTable codes = {};
  std::vector<Symbol> symbols;
  bool nucleic = false;
};

/// Nucleic acid has its four bases as symbols, even if one never occurs.
Coding coding_from_letters(const Counts& counts, std::size_t total) {
  const std::size_t unknown = count_of(counts, unknown_letters);
  const std::size_t plain = count_of(counts, bases) + counts['N'];
  const bool all_codes =
      count_of(counts, bases) + count_of(counts, ambiguous_bases) + unknown == total;
  Coding coding;
  coding.nucleic = 10 * plain >= (all_codes ? 5 : 9) * (total - unknown);
  if (coding.nucleic) {
    for (const char base : {'A', 'C', 'G', counts['U'] > counts['T'] ? 'U' : 'T'}) coding.add(base);
  }
  return coding;
}

Coding coding_from_model(std::span<const Symbol> alphabet) {
  Coding coding;
  coding.nucleic = true;
  bool codes_only = true;
  for (const Symbol& symbol : alphabet) {
    const std::string text = to_string(symbol);
    const std::uint8_t letter = as_letter(text);
    if (letter != 0 && coding.knows(letter)) {
      fail("the model has {} in both upper and lower case, which FASTA does not tell apart",
           quote(text));
    }
    if (letter != 0) coding.add(letter, symbol);
    coding.nucleic = coding.nucleic && (has(bases, letter) || has("N-", letter));
    codes_only = codes_only && (has(bases, letter) || has(ambiguous_bases, letter));
  }
  const auto known = [&](char base) { return coding.knows(base); };
  coding.nucleic = coding.nucleic || (codes_only && std::ranges::all_of(bases.substr(0, 4), known));
  return coding;
}

/// Gives a code to each remaining letter that occurs and is not a missing value.
void code_other_letters(const FastaRecords& parsed, const Counts& counts, bool for_model,
                        Coding& coding) {
  if (coding.nucleic && !coding.knows('T')) coding.codes['T'] = coding.codes['U'];
  if (coding.nucleic && !coding.knows('U')) coding.codes['U'] = coding.codes['T'];
  for (std::uint8_t letter = '*'; letter <= 'Z'; ++letter) {
    const bool missing =
        has(unknown_letters, letter) || (coding.nucleic && has(ambiguous_bases, letter));
    if (counts[letter] == 0 || coding.knows(letter) || missing) continue;
    if (coding.nucleic && !for_model) {
      const auto row = std::ranges::find(parsed.letters, letter) - parsed.letters.begin();
      fail("{}: '{:c}' is not a base or an ambiguity code, though the rest is DNA or RNA",
           parsed.where(row), static_cast<char>(letter));
    }
    coding.add(letter);
  }
}

}  // namespace

Sequences read_fasta(InputFile& file, std::span<const Symbol> alphabet) {
  const auto records = std::make_shared<FastaRecords>(FastaParser(file).next());
  const Counts counts = count_letters(records->letters);
  Coding coding = alphabet.empty() ? coding_from_letters(counts, records->letters.size())
                                   : coding_from_model(alphabet);
  code_other_letters(*records, counts, !alphabet.empty(), coding);
  for (std::uint8_t& letter : records->letters) letter = coding.codes[letter];

  std::vector<std::size_t> lengths(records->offsets.begin() + 1, records->offsets.end());
  std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
  records->descriptions = {};
  return Sequences(std::move(records->letters), lengths)
      .with_symbols(std::move(coding.symbols))
      .with_sequence_names(records->names)
      .with_locator(
          [records](std::size_t row, std::size_t /*column*/) { return records->where(row); });
}

}  // namespace markovkit::detail
