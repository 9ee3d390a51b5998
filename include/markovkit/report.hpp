#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/data_file.hpp"
#include "markovkit/description.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/output_file.hpp"

/// Pictures of a model and its data. `report` works them out as plain numbers, whose amount does
/// not grow with the data, and `Report` draws those.
///
///     mk::report(fit, data).save("report.html");
namespace markovkit {

/// Things of one colour, in the units of their panel's axes.
struct Mark {
  /// In a line or an area, NaN parts one run of points, or one polygon, from the next.
  enum class Kind { line, area, dots, text };

  Kind kind = Kind::line;
  /// "#rrggbb".
  std::string colour = {};
  /// Its entry in the legend; empty for none.
  std::string label = {};
  /// In pixels: the width of a line or a dot, or the height of text.
  double size = 1.2;
  double opacity = 1;
  bool dashed = false;
  /// Of dots: 'o' for circles, 's' squares, '^' and 'v' triangles, and 'D' diamonds.
  char shape = 'o';
  std::vector<double> x = {}, y = {};
  /// Of text: what is centred on each point.
  std::vector<std::string> texts = {};
};

struct Axis {
  /// Dates are days since 1970. A drawing has `hidden` axes, both on one scale.
  enum class Kind { numbers, dates, names, hidden };

  Kind kind = Kind::numbers;
  std::string label = {};
  double low = 0;
  double high = 1;
  std::vector<double> ticks = {};
  std::vector<std::string> tick_labels = {};
};

struct Panel {
  /// One of `report_views()`.
  std::string view = {};
  std::string title = {};
  std::string caption = {};
  /// Whether it takes the width of the page, or half.
  bool wide = true;
  /// Of the space within the axes, in pixels.
  double height = 210;
  Axis x = {}, y = {};
  /// Later ones lie on top.
  std::vector<Mark> marks = {};
};

struct Report {
  /// What the model is, and what the data are.
  std::string title = {};
  std::string subtitle = {};
  std::vector<Panel> panels = {};
  /// Why a panel that such a model usually has is not there.
  std::vector<std::string> notes = {};
  /// The tables of the fit or the model.
  Description parameters = {};

  /// One document that loads nothing and runs no script.
  std::string html() const;
  /// The same as one element, to go into another page.
  std::string html_fragment() const;
  /// The panels alone, as one picture.
  std::string svg() const;
  /// The text of a file of this name: SVG if it ends in ".svg", and otherwise HTML.
  std::string text_for(const std::filesystem::path& path) const;
  /// Writes that file atomically.
  void save(const std::filesystem::path& path) const;
};

/// What people know the rows by. It is asked about a few thousand rows, on the calling thread.
struct Times {
  std::string name = {};
  /// A row's time as text. If those are rising numbers, rows are placed by them.
  std::function<std::string(std::size_t row)> label = {};
  /// These rows' dates, as days since 1970; empty if they have none.
  std::function<std::vector<double>(std::span<const std::size_t> rows)> days = {};
};

/// A table's column of dates or the like. The table must have been read with `keep_text`.
Times times_of(const Dataset& data);
/// The first row whose time is written like this or, failing that, the row of this number.
std::size_t find_row(const Dataset& data, std::string_view time);

struct ReportOptions {
  /// Some of `report_views()`. By default all that suit the model; one that is asked for and cannot
  /// be had is an InputError.
  std::vector<std::string> views = {};
  /// The columns to draw, by name or number: up to 6, and by default the first 4.
  std::vector<std::string> plot_columns = {};
  /// The row at which the trellis begins; by default shortly before the first change of state.
  std::optional<std::size_t> trellis = {};
  std::size_t trellis_steps = 20;
  /// How far to forecast; by default a tenth of the last sequence, from 5 to 24 steps.
  std::optional<std::size_t> steps = {};
  Times times = {};
  Control control = {};
};

std::span<const std::string_view> report_views();

/// What a report is about: a model of any kind, or a fit, which must outlive this.
struct ReportSubject {
  ReportSubject(AnyModel any) : model(std::move(any)) {}
  template <class Model>
  ReportSubject(const Model& own) : model(own, "model") {}
  template <class Model>
  ReportSubject(const Fit<Model>& fit)
      : model(fit.model, "model"),
        history(fit.history),
        summary([&fit] { return description_of(fit); }) {}

  AnyModel model;
  std::span<const double> history = {};
  std::function<Description()> summary = {};
};

/// Throws InputError for data that the model cannot decode. With null for data, it has the views
/// that need none.
Report report(const ReportSubject& subject, const Sequences* data = nullptr,
              const ReportOptions& options = {});
Report report(const ReportSubject& subject, const Sequences& data,
              const ReportOptions& options = {});
/// On the table's own dates, unless the options give times.
Report report(const ReportSubject& subject, const Dataset& data, ReportOptions options = {});

}  // namespace markovkit
