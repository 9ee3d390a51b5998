// BED as the GA4GH specification has it, and the headers that genome browsers and tables add.

#include <algorithm>
#include <charconv>

#include "core/fail.hpp"
#include "core/unicode.hpp"
#include "io/cell.hpp"
#include "io/json_text.hpp"
#include "io/line_reader.hpp"
#include "markovkit/dna.hpp"

namespace markovkit {
namespace {

using detail::fail;
using detail::LineReader;
using BedFields = std::vector<std::string_view>;

/// Up to the name. Any blanks separate fields, but between tabs a name may hold spaces.
void split_bed_line(std::string_view line, BedFields& fields) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  fields.clear();
  bool tabs_only = true;
  for (const auto* at = line.begin(); fields.size() < 4;) {
    const auto* begin = std::find_if_not(at, line.end(), is_blank);
    if (begin == line.end()) break;
    const std::string_view gap(at, begin);
    if (!fields.empty()) tabs_only = tabs_only && gap == "\t";
    // An empty name, before further fields.
    if (fields.size() == 3 && gap.starts_with("\t\t")) break;
    at = fields.size() == 3 && tabs_only ? std::find(begin, line.end(), '\t')
                                         : std::find_if(begin, line.end(), is_blank);
    const std::string_view field(begin, at);
    fields.push_back(field.substr(0, field.find_last_not_of(' ') + 1));
  }
}

/// Whether the fields from `first` on are headed "start" and "end", or "chromStart" and so on.
bool heads_positions(const BedFields& fields, std::size_t first) {
  return fields.size() >= first + 2 && detail::lower_case(fields[first]).ends_with("start") &&
         detail::lower_case(fields[first + 1]).ends_with("end");
}

std::size_t bed_position(std::string_view field, std::string_view what, const LineReader& lines) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc() || end != field.data() + field.size()) {
    fail(
        "{}: the {} {} is not a whole number from 0 up; BED's fields are record, start, end and "
        "name",
        lines.where(), what, detail::quote(field));
  }
  return value;
}

/// `first` is the field that holds the start.
BedInterval bed_interval(const BedFields& fields, std::size_t first, const LineReader& lines) {
  if (fields.size() < first + 2) {
    fail("{}: a line of BED has a record, a start and an end, separated by tabs or spaces",
         lines.where());
  }
  BedInterval interval = {std::string(first > 0 ? detail::without_formula_guard(fields[0]) : ""),
                          bed_position(fields[first], "start", lines),
                          bed_position(fields[first + 1], "end", lines),
                          {},
                          lines.where()};
  if (interval.start > interval.end)
    fail("{}: the start {} is after the end {}", lines.where(), interval.start, interval.end);
  if (fields.size() > first + 2) interval.name = detail::without_formula_guard(fields[first + 2]);
  for (const std::string* text : {&interval.record, &interval.name}) {
    if (!detail::is_ascii(*text) && !detail::json_text::is_utf8(*text))
      fail("{}: the text is not UTF-8; save the file in that encoding", lines.where());
  }
  return interval;
}

}  // namespace

std::vector<BedInterval> read_bed(const std::filesystem::path& path, const Control& control) {
  detail::InputFile file(path, control.poll);
  if (file.beginning().starts_with('>')) fail("{}:1: this is FASTA, not BED", file.name());
  if (file.beginning().starts_with("##gff"))
    fail("{}:1: this is GFF; convert it to BED", file.name());
  LineReader lines(file);
  std::vector<BedInterval> intervals;
  std::size_t start_field = 1;
  BedFields fields;
  while (const std::optional<std::string_view> line = lines.next()) {
    split_bed_line(*line, fields);
    if (fields.empty() || fields[0].starts_with('#') || fields[0] == "track" ||
        fields[0] == "browser") {
      continue;
    }
    if (intervals.empty() && (heads_positions(fields, 0) || heads_positions(fields, 1))) {
      start_field = heads_positions(fields, 0) ? 0 : 1;
    } else {
      intervals.push_back(bed_interval(fields, start_field, lines));
    }
  }
  if (intervals.empty()) fail("{}: the file has no intervals", file.name());
  return intervals;
}

}  // namespace markovkit
