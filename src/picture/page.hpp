#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "picture/timeline.hpp"

namespace markovkit::detail::picture {

/// A pass that would keep more numbers than this for all rows together is not made.
inline constexpr std::size_t most_numbers_kept = std::size_t{1} << 27U;

/// One column of the data as the model reads it.
struct Column {
  std::size_t index = 0;
  /// Its name, or a word for it; `suffix` ends a title, to tell it from other columns.
  std::string name, suffix;
  /// Empty for numbers.
  std::span<const Symbol> symbols;
  /// NaN is missing. A symbol is its place in `symbols`, or their count if it is not there.
  Array<double> values;
};

/// A report being made.
class Page {
 public:
  /// Throws InputError for options that make no sense. `data` may be null.
  Page(const DataLayout& layout, const Sequences* data, const ReportOptions& options);

  const ReportOptions& options() const { return options_; }
  const Control& control() const { return options_.control; }
  const Names& names() const { return layout_.names != nullptr ? *layout_.names : no_names_; }
  bool has_data() const { return data_ != nullptr; }
  /// These need data.
  const Sequences& data() const { return *data_; }
  const Timeline& time() const { return *time_; }
  /// Those that are drawn.
  const std::vector<Column>& columns();

  bool wants(std::string_view view) const;
  /// If one of the views is wanted, calls `draw`, which adds its panels. An InputError from it
  /// becomes a note, unless the view was asked for by name.
  void offer(std::initializer_list<std::string_view> views, const std::function<void()>& draw);
  void add(Panel panel);
  void note(std::string text) { report_.notes.push_back(std::move(text)); }
  void set_subtitle(std::string text) { report_.subtitle = std::move(text); }
  void set_log_likelihood(double log_likelihood);

  /// Throws InputError if a view that was asked for has no panel.
  Report finish(Description tables);

 private:
  std::string column_name(std::size_t index) const;
  void choose_columns();

  DataLayout layout_;
  Names no_names_;
  const Sequences* data_;
  const ReportOptions& options_;
  std::optional<Timeline> time_;
  std::vector<std::size_t> chosen_;
  std::vector<Column> columns_;
  Report report_;
};

}  // namespace markovkit::detail::picture
