#include "picture/page.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/values.hpp"
#include "io/cell.hpp"
#include "judge/rows.hpp"
#include "markovkit/spelling.hpp"
#include "report/fit_report.hpp"

namespace markovkit::detail::picture {
namespace {

constexpr std::size_t usual_columns = 4;
constexpr std::size_t most_columns = 6;

void check(const ReportOptions& options) {
  for (const std::string& view : options.views) {
    if (std::ranges::count(report_views(), view) > 0) continue;
    fail("unknown view \"{}\"; choose among {}{}", view, fmt::join(report_views(), ", "),
         did_you_mean(view, report_views()));
  }
  if (options.steps) check_count_limit("a report's steps", *options.steps, limit::report_steps);
  check_count_limit("trellis_steps", options.trellis_steps, limit::trellis_steps);
  if (options.plot_columns.size() > most_columns)
    fail("a report draws up to {} columns, not {}", most_columns, options.plot_columns.size());
}

/// Widens a narrow panel that would stand alone in its row, unless it is meant to be square.
void fill_rows(std::vector<Panel>& panels) {
  for (std::size_t k = 0; k < panels.size(); ++k) {
    Panel& panel = panels[k];
    if (panel.wide) continue;
    if (k + 1 < panels.size() && !panels[k + 1].wide) {
      ++k;
    } else if (panel.view == "training" || panel.view == "densities" || panel.view == "forecast") {
      panel.wide = true;
      if (panel.view == "training") panel.height = 130;
    }
  }
}

/// Turns stored values into places in the model's symbols.
class SymbolPlaces {
 public:
  SymbolPlaces(std::span<const Symbol> known, std::span<const Symbol> stored) {
    for (std::size_t k = 0; k < known.size(); ++k) {
      places_.emplace(to_string(known[k]), k);
      if (const auto number = parse_number(to_string(known[k]))) numbers_.emplace(*number, k);
    }
    for (const Symbol& symbol : stored) table_.push_back(find(to_string(symbol)));
    for (std::size_t k = 0; stored.empty() && k < known.size() + 256; ++k)
      table_.push_back(find(std::to_string(k)));
  }

  double operator()(double value) const {
    if (value >= 0 && value < static_cast<double>(table_.size()))
      return table_[static_cast<std::size_t>(value)];
    if (std::isnan(value)) return value;
    const auto found = numbers_.find(value);
    return static_cast<double>(found == numbers_.end() ? places_.size() : found->second);
  }

 private:
  double find(const std::string& text) const {
    const auto found = places_.find(text);
    return static_cast<double>(found == places_.end() ? places_.size() : found->second);
  }

  std::unordered_map<std::string, std::size_t> places_;
  std::unordered_map<double, std::size_t> numbers_;
  std::vector<double> table_;
};

void copy_column(const Sequences& data, std::size_t column, std::size_t row, std::size_t end,
                 double* out) {
  const bool coded = data.coded();
  const std::size_t width = data.columns();
  for (std::size_t sequence = data.sequence_of(row); row < end; ++sequence) {
    const std::size_t first = data.offset(sequence);
    const std::size_t stop = std::min(end, data.offset(sequence + 1));
    std::visit(
        [&](const auto* values) {
          for (std::size_t k = row; k < stop; ++k)
            out[k] = as_number(values[(k - first) * width + column], coded);
        },
        data.values(sequence));
    row = stop;
  }
}

Array<double> values_of(const Sequences& data, const Column& column, const Control& control) {
  auto values = Array<double>::uninitialized({data.rows()});
  const SymbolPlaces place(column.symbols, data.symbols_of(column.index));
  for_row_ranges(data.rows(), 4, control, [&](std::size_t first, std::size_t end) {
    copy_column(data, column.index, first, end, values.data());
    for (std::size_t row = first; row < end && !column.symbols.empty(); ++row)
      values[row] = place(values[row]);
  });
  return values;
}

}  // namespace

Page::Page(const DataLayout& layout, const Sequences* data, const ReportOptions& options)
    : layout_(layout), data_(data), options_(options) {
  check(options);
  if (data == nullptr) return;
  if (options.trellis && *options.trellis >= data->rows()) {
    fail("the trellis cannot begin at row {}; the rows count from 0 to {}", *options.trellis,
         data->rows() - 1);
  }
  time_.emplace(*data, options.times);
  choose_columns();
  report_.subtitle = count_of(data->rows(), "row");
  if (data->size() > 1) report_.subtitle += " in " + count_of(data->size(), "sequence");
  if (data->size() == 1 && options.times.label)
    report_.subtitle += fmt::format(", {} to {}", time_->label(0), time_->label(data->rows() - 1));
  if (const std::size_t absent = data->count_missing(); absent > 0)
    report_.subtitle += ", " + count_of(absent, "missing value");
}

std::string Page::column_name(std::size_t index) const {
  const auto given = names().columns.empty() ? data_->column_names() : std::span(names().columns);
  return index < given.size() ? given[index] : "";
}

void Page::choose_columns() {
  std::vector<std::string> all(layout_.columns);
  for (std::size_t k = 0; k < all.size(); ++k)
    all[k] = column_name(k).empty() ? std::to_string(k) : column_name(k);
  for (const std::string& name : options_.plot_columns) {
    auto index = static_cast<std::size_t>(std::ranges::find(all, name) - all.begin());
    for (std::size_t k = 0; k < all.size() && index == all.size(); ++k)
      index = name == std::to_string(k) ? k : index;
    if (index == all.size()) {
      fail("there is no column \"{}\" to draw; the model has {}{}", name, short_list(all),
           did_you_mean(name, all));
    }
    chosen_.push_back(index);
  }
  if (!chosen_.empty()) return;
  for (std::size_t k = 0; k < std::min(all.size(), usual_columns); ++k) chosen_.push_back(k);
  if (chosen_.size() < all.size()) {
    note(fmt::format(
        "The first {} of {} columns are drawn; plot_columns (--plot-columns) names others.",
        chosen_.size(), all.size()));
  }
}

const std::vector<Column>& Page::columns() {
  while (columns_.size() < chosen_.size()) {
    const std::size_t index = chosen_[columns_.size()];
    const bool alone = layout_.columns == 1;
    std::string name = shorten(column_name(index), 24);
    if (name.empty())
      name =
          alone ? (layout_.symbols.empty() ? "value" : "symbol") : fmt::format("column {}", index);
    constexpr std::array<std::string_view, 4> prefixes = {"", "change in ", "log ",
                                                          "log return of "};
    name.insert(0, prefixes.at(static_cast<std::size_t>(names().transform)));
    Column column = {index,
                     name,
                     alone ? "" : ": " + name,
                     layout_.emission != nullptr ? layout_.emission->reader_of(index).symbols()
                                                 : layout_.symbols,
                     {}};
    column.values = values_of(*data_, column, control());
    columns_.push_back(std::move(column));
  }
  return columns_;
}

bool Page::wants(std::string_view view) const {
  return options_.views.empty() || std::ranges::count(options_.views, view) > 0;
}

void Page::offer(std::initializer_list<std::string_view> views, const std::function<void()>& draw) {
  if (std::ranges::none_of(views, [&](std::string_view view) { return wants(view); })) return;
  try {
    draw();
  } catch (const InputError& error) {
    if (!options_.views.empty()) fail("cannot draw the {}: {}", *views.begin(), error.what());
    note(fmt::format("No {}: {}.", *views.begin(), shorten(error.what(), 400)));
  }
}

void Page::add(Panel panel) {
  std::erase_if(panel.marks, [](const Mark& mark) { return mark.x.empty(); });
  if (wants(panel.view)) report_.panels.push_back(std::move(panel));
}

void Page::set_log_likelihood(double log_likelihood) {
  report_.subtitle += fmt::format("; log-likelihood {:.2f}", log_likelihood);
}

Report Page::finish(Description tables) {
  report_.title = shorten(tables.sections.at(0).title, 200);
  if (wants("parameters")) report_.parameters = std::move(tables);
  for (const std::string& view : options_.views) {
    if (view == "parameters" || std::ranges::count(report_.panels, view, &Panel::view) > 0)
      continue;
    if (view == "training") fail("only a fit that took iterations has a training curve");
    fail("there is no \"{}\" view of this model{}", view, has_data() ? "" : " without data");
  }
  std::ranges::stable_sort(report_.panels, {}, [](const Panel& panel) {
    return std::ranges::find(report_views(), panel.view);
  });
  if (options_.views.empty()) fill_rows(report_.panels);
  return std::move(report_);
}

}  // namespace markovkit::detail::picture
