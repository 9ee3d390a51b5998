#include "io/fasta_records.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/limits.hpp"
#include "io/cell.hpp"
#include "io/json_text.hpp"
#include "markovkit/fasta.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr std::string_view fasta_blanks = " \t\r";

bool is_letter(std::uint8_t c) {
  return static_cast<std::uint8_t>((c | 0x20U) - 'a') < 26;
}

/// Checks that the record read last has letters, and notes where they end.
void end_record(FastaRecords& records) {
  if (records.offsets.size() > records.size()) return;
  if (records.offsets.back() == records.letters.size()) {
    fail("{}:{}: record {} has no letters", records.file, records.lines.back(),
         quote(records.names.back()));
  }
  records.offsets.push_back(records.letters.size());
}

}  // namespace

std::string FastaRecords::where(std::size_t index) const {
  const auto record = std::ranges::upper_bound(offsets, index) - offsets.begin() - 1;
  return fmt::format("{}: record {}, letter {}", file, quote(names[record]),
                     index - offsets[record] + 1);
}

bool is_fasta(std::string_view beginning) {
  for (std::size_t begin = 0; begin < beginning.size();) {
    const std::size_t end = std::min(beginning.find('\n', begin), beginning.size());
    const std::string_view line = beginning.substr(begin, end - begin);
    if (line.find_first_not_of(fasta_blanks) != std::string_view::npos && line[0] != ';') {
      return line[0] == '>';
    }
    begin = end + 1;
  }
  return false;
}

FastaParser::FastaParser(InputFile& file, bool keep_case) : file_(file), keep_case_(keep_case) {
  const std::string_view text = file.beginning();
  if (text.empty()) fail("{}: the file is empty", file.name());
  if (text.find('\0') != std::string_view::npos)
    fail("{}: not UTF-8 text; save it as FASTA in that encoding", file.name());
  if (text.starts_with('@')) fail("{}: this is FASTQ or SAM; convert it to FASTA", file.name());
  if (!is_fasta(text))
    fail(R"({}:1: not FASTA, in which a line that starts with ">" comes first)", file.name());
}

FastaRecords FastaParser::next(std::size_t letters) {
  FastaRecords records;
  records.file = file_.name();
  reserve_large(records.letters, std::min(file_.stored_size(), letters));
  while (!rest_.empty() || !(rest_ = file_.next()).empty()) {
    if (kind_ == Line::unread) {
      const char first = rest_[0];
      if (first == '>' && records.size() > 0 && records.letters.size() >= letters) break;
      kind_ = first == '>' ? Line::title : (first == ';' ? Line::comment : Line::letters);
    }
    const std::string_view text = rest_.substr(0, rest_.find('\n'));
    if (kind_ == Line::title) check_line(records.file, line_, (title_ += text).size());
    if (kind_ == Line::letters) add_letters(text, records);
    if (text.size() < rest_.size()) end_line(records);
    rest_.remove_prefix(std::min(text.size() + 1, rest_.size()));
  }
  if (kind_ != Line::unread) end_line(records);
  end_record(records);
  return records;
}

void FastaParser::add_letters(std::string_view text, FastaRecords& records) const {
  if (text.ends_with('\r')) text.remove_suffix(1);
  const std::size_t before = records.letters.size();
  make_room(records.letters, text.size());
  records.letters.resize(before + text.size());
  std::uint8_t* out = records.letters.data() + before;
  const std::uint8_t mask = keep_case_ ? 0xFF : 0xDF;

  // Most lines are nothing but letters, and this loop vectorises.
  std::uint8_t others = 0;
  for (std::size_t k = 0; k < text.size(); ++k) {
    others |= is_letter(text[k]) ? 0U : 1U;
    out[k] = static_cast<std::uint8_t>(text[k]) & mask;
  }
  if (others == 0) return;

  for (const unsigned char c : text) {
    if (is_letter(c) || c == '*' || c == '-' || c == '.') {
      *out++ = is_letter(c) ? c & mask : c;
    } else if (fasta_blanks.find(static_cast<char>(c)) == std::string_view::npos) {
      fail("{}:{}: {} is not a letter of a sequence", records.file, line_,
           c > ' ' && c < 127 ? fmt::format("'{:c}'", static_cast<char>(c))
                              : fmt::format("the byte 0x{:02X}", c));
    }
  }
  records.letters.resize(out - records.letters.data());
}

void FastaParser::end_line(FastaRecords& records) {
  if (kind_ == Line::title) start_record(records);
  kind_ = Line::unread;
  ++line_;
}

void FastaParser::start_record(FastaRecords& records) {
  end_record(records);
  if (title_.find('\r') < title_.find_last_not_of('\r')) {
    fail("{}:{}: lines end in a carriage return alone; save the file with line feeds", records.file,
         line_);
  }
  std::string_view title = title_;
  title = title.substr(0, title.find_last_not_of(fasta_blanks) + 1);
  const auto from = [&](std::size_t start) {
    return title.substr(std::min(title.find_first_not_of(fasta_blanks, start), title.size()));
  };
  title = from(1);
  const std::string_view name = title.substr(0, title.find_first_of(fasta_blanks));
  if (!json_text::is_utf8(name)) fail("{}:{}: {}", records.file, line_, not_utf8);
  records.names.push_back(name.empty() ? std::to_string(records_read_) : std::string(name));
  records.descriptions.emplace_back(from(name.size()));
  records.lines.push_back(line_);
  ++records_read_;
  title_.clear();
}

}  // namespace detail

std::vector<FastaRecord> read_fasta(const std::filesystem::path& path, const Control& control) {
  constexpr std::size_t letters_at_once = std::size_t{1} << 20U;
  detail::InputFile file(path, control.poll);
  detail::FastaParser parser(file, true);
  std::vector<FastaRecord> all;
  for (detail::FastaRecords part; (part = parser.next(letters_at_once)).size() > 0;) {
    for (std::size_t k = 0; k < part.size(); ++k) {
      const auto letters = part.letters_of(k);
      all.push_back({std::move(part.names[k]), {letters.begin(), letters.end()}});
    }
  }
  return all;
}

}  // namespace markovkit
