#include "io/table.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/unicode.hpp"
#include "io/number_text.hpp"
#include "io/row_scanner.hpp"

namespace markovkit::detail {

class Table::Parser {
 public:
  Parser(Table& table, std::size_t first_line, const Control& control)
      : table_(table),
        layout_(table.layout_),
        control_(control),
        scanner_(table.text_, layout_.separator),
        first_line_(first_line) {}

  void parse() {
    while (!scanner_.done() && scanner_.line() < layout_.skipped) scanner_.skip_line();
    if (layout_.marked_header) unmark_header();
    const char mark = layout_.comment.empty() ? '\n' : layout_.comment[0];
    while (!scanner_.done()) {
      line_ = first_line_ + scanner_.line();
      const char first = scanner_.first_mark();
      if (first == '\n') {
        if (fewest_cells_ == 1) blank_lines_.push_back(line_);
        scanner_.skip_line();
      } else if (first == mark && table_.rows_ > 0 && is_comment()) {
        scanner_.skip_line();
      } else {
        read_row();
        read_plain_rows(mark);
      }
      if (table_.cells_.size() >= next_pause_) pause();
    }
  }

 private:
  static constexpr std::size_t cells_between_polls = std::size_t{1} << 14U;

  void read_plain_rows(char mark) {
    if (last_row_line_ + 1 != first_line_ + scanner_.line()) return;
    const auto pack = [](auto... parts) { return packed(parts...); };
    // Made here, as the first row tells how wide the table is.
    if (batch_.empty()) batch_.resize(std::max<std::size_t>(table_.columns(), 2048));
    const std::size_t rows = scanner_.read_plain_rows(table_.columns(), mark, batch_, pack);
    table_.cells_.insert(table_.cells_.end(), batch_.data(),
                         batch_.data() + rows * table_.columns());
    table_.rows_ += rows;
    last_row_line_ += rows;
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    fail("{}:{}: {}", table_.file_, line_, reason);
  }

  std::size_t offset_of(std::string_view text) const { return text.data() - table_.text_.data(); }

  void unmark_header() {
    table_.text_.replace(offset_of(scanner_.peek_line()), layout_.comment.size(),
                         layout_.comment.size(), ' ');
  }

  bool is_comment() const {
    const TableLayout::Line kind = layout_.kind_of(scanner_.peek_line());
    if (kind != TableLayout::Line::doubtful) return kind == TableLayout::Line::comment;
    std::size_t cells = 0;
    RowScanner(scanner_).read_row([&](Cell) { ++cells; });
    if (cells < fewest_cells_ || cells > table_.columns()) return true;
    refuse(fmt::format(
        R"({} could be a comment or a row; pass --comment "#" or --comment "" to say which)",
        quote(scanner_.peek_line())));
  }

  /// Halves the quotes inside a cell where it lies, which the scanner has passed.
  std::string_view unescaped(std::string_view text) {
    char* const first = &table_.text_[offset_of(text)];
    char* out = first;
    for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? 2 : 1) *out++ = text[at];
    return {first, out};
  }

  std::string_view contents(Cell cell) {
    if (cell.text.size() > max_cell_size)
      refuse("a cell is longer than 16 MB; is a quote left open?");
    if (cell.quoted && cell.text.find('"') != std::string_view::npos)
      cell.text = unescaped(cell.text);
    return without_formula_guard(cell.text);
  }

  void add_empty_cells(std::size_t count) { table_.cells_.resize(table_.cells_.size() + count); }

  void add_row(std::size_t line) {
    if (table_.rows_ == 0 || line != last_row_line_ + 1)
      table_.line_jumps_.emplace_back(table_.rows_, line);
    last_row_line_ = line;
    ++table_.rows_;
  }

  /// Lets the user stop, and makes room for the cells that the rest of the text is likely to hold.
  void pause() {
    const double done =
        static_cast<double>(scanner_.offset()) / static_cast<double>(table_.text_.size());
    if (control_.poll) control_.poll(done);
    const double likely = 1.1 * static_cast<double>(table_.cells_.size()) / done;
    // Nothing but padding makes more cells than bytes.
    if (next_pause_ == cells_between_polls)
      reserve_large(table_.cells_, std::min(static_cast<std::size_t>(likely), table_.text_.size()));
    next_pause_ = table_.cells_.size() + cells_between_polls;
  }

  void read_row() {
    for (const std::size_t line : blank_lines_) {
      add_empty_cells(table_.columns());
      add_row(line);
    }
    blank_lines_.clear();
    std::vector<std::uint64_t>& cells = table_.cells_;
    const std::size_t before = cells.size();
    if (table_.rows_ == 0 && layout_.short_header) add_empty_cells(1);
    scanner_.read_row([&](Cell cell) {
      const bool plain =
          !cell.quoted && *cell.text.data() != '\'' && cell.text.size() <= max_cell_size;
      const std::string_view text = plain ? cell.text : contents(cell);
      cells.push_back(packed(offset_of(text), text.size(), cell.quoted));
    });
    if (scanner_.fault() == RowScanner::Fault::open_quote) refuse("a quote is never closed");
    if (scanner_.fault() == RowScanner::Fault::stray_quote)
      refuse("a stray quote; put the whole cell in quotes, and double any quote inside it");
    if (table_.rows_ == 0) name_columns();
    if (cells.size() - before != table_.columns()) fit_row(before);
    add_row(line_);
  }

  /// The cells from `first` on, without those that trailing separators make.
  std::size_t width_from(std::size_t first) const {
    std::size_t end = table_.cells_.size();
    while (end > first && ((table_.cells_[end - 1] >> 1U) & max_cell_size) == 0) --end;
    return end - first;
  }

  void name_columns() {
    for (std::size_t i = 0; i < table_.cells_.size(); ++i)
      table_.names_.push_back(std::to_string(i + 1));
    // Separators that only trail the first row need not trail the others.
    fewest_cells_ = std::max<std::size_t>(width_from(0), 1);
    if (table_.columns() > 1 && resembles_number(table_.at(0, 0).text) && fewest_cells_ == 1)
      fewest_cells_ = table_.columns();
  }

  void fit_row(std::size_t first) {
    const std::size_t count = table_.cells_.size() - first;
    const std::size_t width = width_from(first);
    // Each row is padded to the first, so many separators there alone could take all the memory.
    const bool vast = first + table_.columns() > 16 * table_.text_.size();
    if (width > table_.columns() || (count < fewest_cells_ && width > 0) || vast) {
      refuse(fmt::format("this row has {} cell{}, but the first (line {}) has {}; {}", count,
                         count == 1 ? "" : "s", table_.line_jumps_.front().second, table_.columns(),
                         advice(count)));
    }
    table_.cells_.resize(first + table_.columns());
  }

  std::string_view advice(std::size_t count) const {
    const bool commas = layout_.separator == ',';
    if (commas && std::max(count, table_.columns()) == 2)
      return "if these are decimal commas, pass --decimal , and if there is a title, --skip its "
             "lines; "
             "a note below the table needs # in front";
    if (table_.rows_ == 1)
      return "pass --skip if there is a title, or --separator if the cells are cut wrongly";
    if (count < table_.columns()) return "fill in the cells, or put # in front of a note";
    return "put quotes around a cell that holds the separator";
  }

  Table& table_;
  const TableLayout& layout_;
  const Control& control_;
  RowScanner scanner_;
  std::size_t first_line_;
  std::size_t line_ = 0;
  std::size_t last_row_line_ = 0;
  /// Those that no row has followed yet.
  std::vector<std::size_t> blank_lines_;
  std::size_t fewest_cells_ = 0;
  std::size_t next_pause_ = cells_between_polls;
  std::vector<std::uint64_t> batch_;
};

Table::Table(InputFile& file, const ReadOptions& options, std::span<const std::string> wanted)
    : file_(file.name()), partial_(file.skipped_lines().has_value()), text_(file.rest()) {
  const std::size_t first_line = 1 + file.skipped_lines().value_or(0);
  const std::size_t valid = valid_utf8_size(text_);
  if (const std::size_t nul = text_.find('\0'); valid < text_.size() || nul != std::string::npos) {
    RowScanner lines(text_, ',');
    while (lines.offset() <= std::min(valid, nul)) lines.skip_line();
    const bool wide = nul + 2 < text_.size() && text_[nul + 2] == '\0' && text_[nul + 1] != '\0';
    fail("{}:{}: {}", file_, first_line + lines.line() - 1,
         valid < nul || wide
             ? not_utf8
             : "a NUL byte, which no table has unless it needs an --encoding such as utf-16");
  }
  layout_ = find_layout(text_, file_, options.format, wanted);
  Parser(*this, first_line, options.control).parse();
  if (rows_ > 0) return;
  const bool blank = text_.find_first_not_of(" \t\r\n") == std::string::npos;
  fail("{}: the file is empty{}", file_, blank ? "" : " but for comments and skipped lines");
}

void Table::take_header() {
  for (std::size_t column = 0; column < columns(); ++column)
    names_[column] = composed(trimmed(at(0, column).text));
  first_row_ = 1;
  if (rows() == 0) fail("{}: the file has a header but no rows", file_);
}

void Table::replace(std::size_t row, std::size_t column, std::string_view text) {
  cells_[(first_row_ + row) * columns() + column] = packed(text_.size(), text.size(), false);
  text_ += text;
}

void Table::drop_text() {
  std::string().swap(text_);
  std::vector<std::uint64_t>().swap(cells_);
}

std::size_t Table::line(std::size_t row) const {
  row += first_row_;
  const auto after =
      std::upper_bound(line_jumps_.begin(), line_jumps_.end(), std::pair(row, SIZE_MAX));
  const auto [jump_row, jump_line] = *std::prev(after);
  return jump_line + (row - jump_row);
}

std::string Table::where(std::size_t row) const {
  return fmt::format("{}:{}", file_, line(row));
}

std::string Table::where(std::size_t row, std::size_t column) const {
  return fmt::format("{}: column {}", where(row),
                     has_header() ? quote(names_[column]) : names_[column]);
}

std::vector<std::size_t>& TableSource::full_order() {
  if (order.empty()) {
    order.resize(table.rows());
    std::iota(order.begin(), order.end(), 0);
  }
  return order;
}

}  // namespace markovkit::detail
