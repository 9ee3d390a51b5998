#include "io/table_layout.hpp"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/unicode.hpp"
#include "io/number_text.hpp"
#include "io/row_sample.hpp"
#include "io/row_scanner.hpp"

namespace markovkit::detail {
namespace sniffing {
namespace {

/// "# text", "## text" or "#" and a rule, as opposed to "#1".
bool reads_as_prose(std::string_view line) {
  return line.size() > 1 && std::string_view(" #!-=*").find(line[1]) != std::string_view::npos;
}

class LayoutFinder {
 public:
  LayoutFinder(const std::string& text, const std::string& file, const TableFormat& format,
               std::span<const std::string> wanted)
      : text_(text), file_(file), format_(format) {
    for (const std::string& name : wanted) wanted_.insert(folded(name));
    layout_.skipped = format.skip.value_or(0);
    layout_.comment_given = format.comment.has_value();
    layout_.comment = format.comment.value_or("#");
  }

  TableLayout find() {
    const std::optional<char> declared = declared_separator();
    const std::optional<char> given = format_.separator ? format_.separator : declared;
    RowSample sample = given ? cut(*given) : best_sample();
    if (sample.rows.size() <= 1 && !layout_.comment_given && marks_every_row()) {
      layout_.comment.clear();
      sample = given ? cut(*given) : best_sample();
    }
    layout_.separator = sample.separator;
    const auto has_bar = [](const SampledRow& row) {
      return row.text.find('|') != std::string_view::npos;
    };
    if (!given && sample.cells == 1 && sample.rows.size() > 1 &&
        std::ranges::all_of(sample.rows, has_bar)) {
      fail(
          R"({}:{}: pass --separator "|" if bars separate the columns, and --separator , if each line is one value)",
          file_, sample.rows[0].line + 1);
    }
    if (sample.rows.empty()) {
      layout_.skipped = SIZE_MAX;
      return layout_;
    }
    layout_.starts_with_value = sample.holds_values(0);
    const std::size_t first = format_.skip ? 0 : first_row(sample);
    if (first > 0) {
      layout_.notes.push_back(fmt::format(
          "{}:{}: the table is read from this line on; --skip says how many lines stand above it",
          file_, sample.rows[first].line + 1));
    }
    layout_.skipped = sample.rows[first].line;
    layout_.short_header = first + 1 < sample.rows.size() && names_rows(sample, first);
    if (first == 0) find_marked_header(sample);
    return layout_;
  }

 private:
  RowSample cut(char separator) const { return {text_, layout_, separator}; }

  bool is_wanted(Cell cell) const {
    return !wanted_.empty() && wanted_.contains(folded(cell.text));
  }
  bool names_wanted(const SampledRow& row) const {
    return std::ranges::any_of(row.cells,
                               [&](Cell cell) { return is_word(cell) && is_wanted(cell); });
  }

  /// Excel's "sep=;".
  std::optional<char> declared_separator() {
    const std::string_view line = RowScanner(text_, '\t').peek_line();
    if (layout_.skipped > 0 || line.size() != 5 || !line.starts_with("sep=")) return {};
    layout_.skipped = 1;
    return line[4];
  }

  /// Identifiers such as "#1" and colours such as "#f00" are no comments if they are all there is.
  bool marks_every_row() const {
    RowScanner scanner(text_, ',');
    std::size_t marked = 0;
    for (; !scanner.done() && scanner.line() < sampled_rows; scanner.skip_line())
      marked += layout_.kind_of(scanner.peek_line()) == TableLayout::Line::doubtful ? 1 : 0;
    return marked > 1;
  }

  /// Commas count less than tabs and semicolons, since names and decimals hold them too.
  RowSample best_sample() {
    RowSample best = cut(',');
    const std::string_view seen = std::string_view(text_).substr(0, best.end);
    const auto occurs = [&](char c) { return seen.find(c) != std::string_view::npos; };
    std::size_t longest = 0;
    for (const char separator : {'\t', ';', ','}) {
      if (!occurs(separator)) continue;
      RowSample sample = cut(separator);
      if (sample.cells == 1) continue;
      // A separator that only ends each line yields to any other that stands among names.
      const auto has_another = [&](const SampledRow& row) {
        return is_word(row.cells[0]) &&
               row.cells[0].text.find_first_of(",;") != std::string_view::npos;
      };
      if (sample.parts() ? sample.run <= longest
                         : longest > 0 || std::ranges::any_of(sample.rows, has_another))
        continue;
      longest = sample.parts() || is_word(sample.rows[0].cells[0]) ? sample.run : 1;
      best = std::move(sample);
    }
    if (occurs(' ') || occurs('\t')) {
      if (RowSample spaces = cut(' '); separated_by(spaces, best.parts() ? longest : 0))
        return spaces;
    }
    return best.separator == ',' && is_one_column(best) ? cut(RowScanner::no_separator) : best;
  }

  /// Whether the first row is one name, and every line of a single column could be one number.
  bool has_decimal_commas(const RowSample& lines) const {
    if (lines.rows.empty()) return false;
    if (format_.decimal != ',' && is_value(lines.rows[0].cells[0])) return false;
    const MissingValues usual({});
    return std::ranges::all_of(lines.body,
                               [&](std::size_t at) {
                                 const Cell cell = lines.rows[at].cells[0];
                                 return parse_written_number(cell.text, ',') ||
                                        parse_written_number(cell.text, '.') ||
                                        usual.among_numbers(cell);
                               }) &&
           lines.holds_values(0);
  }

  /// "1,5" under a header of one name is a number. Under two names it is two.
  bool is_one_column(const RowSample& commas) {
    const RowSample lines = cut(RowScanner::no_separator);
    if (!has_decimal_commas(lines)) return false;
    const auto first =
        std::ranges::find_if(lines.rows, [](const auto& row) { return is_value(row.cells[0]); });
    if (first == lines.rows.begin()) return true;
    const auto header = std::ranges::find(commas.rows, std::prev(first)->line, &SampledRow::line);
    if (header == commas.rows.end() || header->cells.size() > 1) return false;
    if (format_.decimal == ',' || names_wanted(*header)) return true;
    if (first->after_blank && commas.cells > 1) return false;
    const auto cut_in_two =
        std::find_if(header, commas.rows.end(), [](const auto& row) { return row.width() > 1; });
    if (cut_in_two == commas.rows.end()) return true;
    layout_.notes.push_back(
        fmt::format("{}:{}: {} is read as one number, as the header has one name; if it is two, "
                    "pass --separator ,",
                    file_, cut_in_two->line + 1, quote(cut_in_two->text)));
    return true;
  }

  /// `rival` is the longest run of rows that another separator cuts alike.
  bool separated_by(const RowSample& spaces, std::size_t rival) const {
    if (spaces.cells == 1 || spaces.body.empty()) return false;
    const std::size_t values = spaces.value_columns().size();
    const bool trails = std::ranges::any_of(spaces.rows[spaces.body[0]].cells, [](Cell cell) {
      return cell.text.ends_with(',') || cell.text.ends_with(';');
    });
    if (rival > 0 && (trails || values < spaces.cells || spaces.run <= rival)) return false;
    if (std::ranges::any_of(spaces.rows, [&](const auto& row) { return is_wanted({row.text}); }))
      return false;
    const auto first =
        std::ranges::find_if(spaces.rows, [&](const auto& row) { return spaces.fits(row); });
    const bool headed = std::ranges::all_of(first->cells, is_word);
    if (first != spaces.rows.begin() && !headed && !first->after_blank && !first->cells[0].quoted &&
        values < spaces.cells && std::prev(first)->cells.size() == 1)
      return false;
    if (values > 0 || names_wanted(*first)) return true;
    if (first + static_cast<std::ptrdiff_t>(spaces.run) != spaces.rows.end() || spaces.run < 2)
      return false;
    if (first != spaces.rows.begin() && !first->after_blank) return first->cells[0].quoted;
    const auto aligned = [](const SampledRow& row) {
      return row.text.find("  ") != std::string_view::npos;
    };
    if (first->cells[0].quoted || std::ranges::any_of(spaces.rows, aligned)) return true;
    fail(R"({}:{}: cannot tell whether spaces separate columns here; pass --separator " " if they )"
         "do, and --separator , if each line is one value",
         file_, first->line + 1);
  }

  /// R numbers the rows in quotes, under no name.
  static bool names_rows(const RowSample& sample, std::size_t header) {
    const std::vector<Cell>& names = sample.rows[header].cells;
    const std::vector<Cell>& cells = sample.rows[header + 1].cells;
    return cells.size() == names.size() + 1 && names[0].quoted && cells[0].quoted &&
           cells[0].text == "1";
  }

  /// How many rows stand above the first that is plainly data. Among words alone, a few may.
  static std::size_t rows_above_data(const RowSample& sample, std::span<const std::size_t> values) {
    if (values.empty()) return std::min<std::size_t>(sample.rows.size() - 1, 10);
    const MissingValues usual({});
    const auto is_data = [&](const SampledRow& row) {
      bool any = false;
      for (const std::size_t column : values) {
        if (column >= row.cells.size()) break;
        const bool value = is_value(row.cells[column]);
        if (!value && !usual.among_numbers(row.cells[column])) return false;
        any = any || value;
      }
      return any && !row.cells[0].text.ends_with(':');
    };
    return std::ranges::find_if(sample.rows, is_data) - sample.rows.begin();
  }

  /// The header, or without one the first row of data. Titles and notes stand above it.
  std::size_t first_row(const RowSample& sample) const {
    const std::vector<std::size_t> values = sample.value_columns();
    const std::size_t above = rows_above_data(sample, values);
    std::size_t width = 0;
    for (const std::size_t at : sample.body) width = std::max(width, sample.rows[at].width());
    std::vector<std::size_t> headers;
    for (std::size_t at = 0; at < above; ++at) {
      const SampledRow& row = sample.rows[at];
      if (at + 1 < sample.rows.size() && names_rows(sample, at)) return at;
      const std::size_t unnamed = row.cells[0].text.empty() ? 1 : 0;
      const bool words = std::ranges::none_of(values, [&](std::size_t column) {
        return column < row.cells.size() && is_value(row.cells[column]);
      });
      if (row.faulty || !words || row.cells[0].text.ends_with(':') || row.width() < width) continue;
      const bool full = row.filled() + unnamed >= width;
      if (names_wanted(row) && (full || row.filled() > 1) && row.width() <= sample.cells) return at;
      if (full) headers.push_back(at);
    }
    if (headers.empty()) return first_below_titles(sample, above);
    if (values.empty() && width == 1) return 0;
    // A title that holds the separator has more cells than the header below it.
    const auto too_wide = [&](std::size_t at) { return sample.rows[at].width() > sample.cells; };
    if (!values.empty() && !std::ranges::all_of(headers, too_wide))
      std::erase_if(headers, too_wide);
    // Lines of export details can look like a header, but a blank line parts them from the table.
    const auto parted = std::ranges::find_if(
        headers, [&](auto at) { return at > 0 && sample.rows[at].after_blank; });
    if (parted != headers.end() && !values.empty()) return *parted;
    // Rows that are too long or too short leave a header of several names in its place.
    const bool named = headers[0] > 0 && !sample.fits(sample.rows[0]) &&
                       sample.rows[0].filled() > 1 && names_wanted(sample.rows[0]);
    return named ? 0 : headers[0];
  }

  /// Without a header to go by, only a single cell above wider rows is a title.
  static std::size_t first_below_titles(const RowSample& sample, std::size_t above) {
    if (above == sample.rows.size() || sample.cells == 1) return 0;
    const auto is_title = [&](const SampledRow& row) {
      const bool parted = sample.rows[above].after_blank;
      if (sample.separator == ' ') return parted && !sample.fits(row);
      return row.faulty ||
             ((row.cells.size() == 1 || (parted && row.width() == 1)) && is_word(row.cells[0]));
    };
    const auto titles = std::span(sample.rows).first(above);
    return std::ranges::find_if_not(titles, is_title) - titles.begin();
  }

  void find_marked_header(const RowSample& sample) {
    if (!sample.last_comment || names_wanted(sample.rows[0])) return;
    const std::string line(sample.last_comment->text.substr(layout_.comment.size()));
    SampledRow header;
    RowScanner(line, sample.separator).read_row([&](Cell cell) { header.cells.push_back(cell); });
    if (header.cells.size() != sample.rows[0].cells.size()) return;
    if (header.cells[0].text.empty() && !reads_as_prose(sample.last_comment->text)) {
      // The first column is named "#".
      layout_.skipped = sample.last_comment->line;
      return;
    }
    const std::vector<std::size_t> values = sample.value_columns();
    const bool headless = !values.empty() && rows_above_data(sample, values) == 0;
    const bool columns = sample.cells > 1 && sample.separator != ' ';
    if (!std::ranges::all_of(header.cells, is_word) ||
        !(names_wanted(header) || (headless && columns)))
      return;
    layout_.skipped = sample.last_comment->line;
    layout_.marked_header = true;
  }

  const std::string& text_;
  const std::string& file_;
  const TableFormat& format_;
  std::unordered_set<std::string> wanted_;
  TableLayout layout_;
};

}  // namespace
}  // namespace sniffing

TableLayout::Line TableLayout::kind_of(std::string_view line) const {
  if (comment.empty() || !line.starts_with(comment)) return Line::row;
  if (comment_given) return Line::comment;
  // What a spreadsheet writes in place of a value. It fills a cell that is too narrow with marks.
  for (const std::string_view error :
       {"#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"}) {
    const std::string_view after = line.substr(std::min(error.size(), line.size()));
    if (line.starts_with(error) && after.find_first_not_of(",;\t ") != 0) return Line::row;
  }
  const std::size_t marks = line.find_first_not_of('#');
  if (marks >= 4 && marks < line.size() && line.find_first_of(",;\t") == marks) return Line::row;
  return starts_with_value || sniffing::reads_as_prose(line) ? Line::comment : Line::doubtful;
}

TableLayout find_layout(const std::string& text, const std::string& file, const TableFormat& format,
                        std::span<const std::string> wanted) {
  return sniffing::LayoutFinder(text, file, format, wanted).find();
}

}  // namespace markovkit::detail
