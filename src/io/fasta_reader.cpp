#include "io/fasta_reader.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/fail.hpp"
#include "io/cell.hpp"
#include "io/json_text.hpp"

namespace markovkit::detail {
namespace {

using ByteTable = std::array<std::uint8_t, 256>;
using Counts = std::array<std::size_t, 256>;

constexpr std::string_view bases = "ACGTU";
constexpr std::string_view ambiguous_bases = "NRYSWKMBDHV";
constexpr std::string_view unknown_letters = "X-.";
constexpr std::uint8_t forbidden = 0;
constexpr std::uint8_t blank = 1;

/// Each byte's letter in upper case.
constexpr ByteTable letter_of = [] {
  ByteTable table = {};
  for (int c = 'A'; c <= 'Z'; ++c) table[c] = table[c - 'A' + 'a'] = static_cast<std::uint8_t>(c);
  for (const unsigned char c : {'*', '-', '.'}) table[c] = c;
  for (const unsigned char c : {' ', '\t', '\r'}) table[c] = blank;
  return table;
}();

bool has(std::string_view letters, int letter) {
  return letters.find(static_cast<char>(letter)) != std::string_view::npos;
}

/// The records' names and where their letters begin.
struct Records {
  std::string file;
  std::vector<std::string> names;
  std::vector<std::size_t> offsets;

  std::string where(std::size_t row) const {
    const auto record = std::upper_bound(offsets.begin(), offsets.end(), row) - offsets.begin() - 1;
    return fmt::format("{}: record {}, letter {}", file, quote(names[record]),
                       row - offsets[record] + 1);
  }
};

class Parser {
 public:
  explicit Parser(InputFile& file) {
    records.file = file.name();
    letters.reserve(file.stored_size());
    for (auto piece = file.next(); !piece.empty(); piece = file.next()) feed(piece);
    end_line();
    end_record();
  }

  Records records;
  std::vector<std::uint8_t> letters;
  Counts counts = {};

 private:
  enum class Line { unread, title, comment, letters };

  void feed(std::string_view text) {
    while (!text.empty()) {
      const std::size_t end = text.find('\n');
      add_to_line(text.substr(0, end));
      if (end == std::string_view::npos) return;
      end_line();
      text.remove_prefix(end + 1);
    }
  }

  void add_to_line(std::string_view text) {
    if (text.empty()) return;
    if (kind_ == Line::unread) {
      kind_ = text[0] == '>' ? Line::title : (text[0] == ';' ? Line::comment : Line::letters);
    }
    if (kind_ == Line::title) title_ += text;
    if (kind_ == Line::letters) add_letters(text);
  }

  void add_letters(std::string_view text) {
    const std::size_t before = letters.size();
    letters.resize(before + text.size());
    std::uint8_t* out = letters.data() + before;
    for (const unsigned char c : text) {
      const std::uint8_t letter = letter_of[c];
      if (letter == forbidden) refuse(c);
      ++counts[letter];
      *out = letter;
      out += letter == blank ? 0 : 1;
    }
    letters.resize(out - letters.data());
  }

  [[noreturn]] void refuse(unsigned char c) const {
    fail("{}:{}: {} is not a letter of a sequence", records.file, line_,
         c > ' ' && c < 127 ? fmt::format("'{:c}'", static_cast<char>(c))
                            : fmt::format("the byte 0x{:02X}", c));
  }

  void end_line() {
    if (kind_ == Line::title) start_record();
    kind_ = Line::unread;
    ++line_;
  }

  void start_record() {
    end_record();
    if (title_.find('\r') < title_.find_last_not_of('\r')) {
      fail("{}:{}: lines end in a carriage return alone; save the file with line feeds",
           records.file, line_);
    }
    const std::size_t begin = std::min(title_.find_first_not_of(" \t\r", 1), title_.size());
    std::string name = title_.substr(begin, title_.find_first_of(" \t\r", begin) - begin);
    if (!json_text::is_utf8(name)) fail("{}:{}: the name is not UTF-8", records.file, line_);
    records.names.push_back(name.empty() ? std::to_string(records.names.size()) : std::move(name));
    records.offsets.push_back(letters.size());
    title_line_ = line_;
    title_.clear();
  }

  void end_record() const {
    if (records.names.empty() || records.offsets.back() < letters.size()) return;
    fail("{}:{}: record {} has no letters", records.file, title_line_, quote(records.names.back()));
  }

  std::string title_;
  Line kind_ = Line::unread;
  std::size_t line_ = 1;
  std::size_t title_line_ = 0;
};

std::size_t count_of(const Counts& counts, std::string_view letters) {
  std::size_t total = 0;
  for (const unsigned char letter : letters) total += counts[letter];
  return total;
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
  for (const Symbol& symbol : alphabet) {
    const std::string text = to_string(symbol);
    const std::uint8_t letter =
        text.size() == 1 ? letter_of[static_cast<unsigned char>(text[0])] : 0;
    if (letter > blank && coding.knows(letter)) {
      fail("the model has {} in both upper and lower case, which FASTA does not tell apart",
           quote(text));
    }
    if (letter > blank) coding.add(letter, symbol);
    coding.nucleic = coding.nucleic && (has(bases, letter) || has("N-", letter));
  }
  return coding;
}

/// Gives a code to each remaining letter that occurs and is not a missing value.
void code_other_letters(const Parser& parsed, bool for_model, Coding& coding) {
  if (coding.nucleic && !coding.knows('T')) coding.codes['T'] = coding.codes['U'];
  if (coding.nucleic && !coding.knows('U')) coding.codes['U'] = coding.codes['T'];
  for (std::uint8_t letter = '*'; letter <= 'Z'; ++letter) {
    const bool missing =
        has(unknown_letters, letter) || (coding.nucleic && has(ambiguous_bases, letter));
    if (parsed.counts[letter] == 0 || coding.knows(letter) || missing) continue;
    if (coding.nucleic && !for_model) {
      const auto row = std::ranges::find(parsed.letters, letter) - parsed.letters.begin();
      fail("{}: '{:c}' is not a base or an ambiguity code, though the rest is DNA or RNA",
           parsed.records.where(row), static_cast<char>(letter));
    }
    coding.add(letter);
  }
}

}  // namespace

Sequences read_fasta(InputFile& file, std::span<const Symbol> alphabet) {
  Parser parsed(file);
  Coding coding = alphabet.empty() ? coding_from_letters(parsed.counts, parsed.letters.size())
                                   : coding_from_model(alphabet);
  code_other_letters(parsed, !alphabet.empty(), coding);
  for (std::uint8_t& letter : parsed.letters) letter = coding.codes[letter];

  auto records = std::make_shared<const Records>(std::move(parsed.records));
  std::vector<std::size_t> lengths(records->offsets.begin() + 1, records->offsets.end());
  lengths.push_back(parsed.letters.size());
  std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
  return Sequences(std::move(parsed.letters), lengths)
      .with_symbols(std::move(coding.symbols))
      .with_sequence_names(records->names)
      .with_locator(
          [records](std::size_t row, std::size_t /*column*/) { return records->where(row); });
}

}  // namespace markovkit::detail
