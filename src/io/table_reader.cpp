#include "io/table_reader.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/fail.hpp"
#include "io/columns.hpp"
#include "io/table_inputs.hpp"
#include "io/table_rows.hpp"
#include "io/table_values.hpp"
#include "markovkit/transform.hpp"

namespace markovkit::detail {
namespace {

/// The steps from a table's cells to its sequences.
class TableReader {
 public:
  TableReader(InputFile& file, const ReadOptions& options, const DataLayout* model)
      : options_(options),
        model_(model),
        remembered_(model != nullptr && model->names != nullptr ? *model->names : Names{}),
        missing_(options.missing),
        transform_(options, model),
        source_(std::make_shared<TableSource>(TableSource{
            .table = Table(file, options, expected_names()), .format = options.format})),
        table_(source_->table),
        warnings_(table_.layout().notes) {}

  Dataset read() {
    read_header();
    find_by();
    find_training_columns();
    find_inputs();
    find_observed();
    std::vector<std::size_t> used = taken_;
    used.insert(used.end(), source_->observed.begin(), source_->observed.end());
    source_->label = find_label(table_, used);
    sequences_ = arrange_rows(reading_, by_);
    warn_of_unused_identifier();
    Dataset data = {with_names(read_values()), by_ ? table_.names()[*by_] : "", {}, source_};
    data.sequences =
        data.sequences.with_inputs({covariates_.read(reading_), regressors_.read(reading_)});
    if (weights_) data.sequences = data.sequences.with_weights(read_weights());
    if (labels_) data.labels = read_symbols(reading_, *labels_, sequences_.lengths, {});
    if (!table_.partial() || transform_.done) transform(data);
    options_.keep_text ? write_plainly(dressed_, table_) : table_.drop_text();
    data.warnings = std::move(warnings_);
    return data;
  }

 private:
  const std::vector<std::string>& wanted() const {
    if (!options_.columns.empty()) return options_.columns;
    return model_ == nullptr && options_.emission ? options_.emission->columns
                                                  : remembered_.columns;
  }

  /// What the header is likely to hold.
  std::vector<std::string> expected_names() const {
    std::vector<std::string> names = wanted();
    if (!names.empty() && remembered_.transform != Transform::none)
      names.push_back(transformed_name(names[0], remembered_.transform));
    const std::string by = options_.by.value_or(remembered_.by);
    if (!by.empty()) names.push_back(by);
    return names;
  }

  void read_header() {
    if (options_.header) {
      if (*options_.header) table_.take_header();
      return;
    }
    settle_header(table_, expected_names(),
                  model_ != nullptr ? model_->symbols : std::span<const Symbol>(), missing_);
    if (!table_.has_header()) {
      warnings_.push_back(table_.where(0) +
                          ": read as data, not as a header; --header or --no-header says which");
    }
  }

  void find_by() {
    if (options_.by) {
      if (!options_.by->empty()) by_ = require_column(table_, *options_.by);
    } else if (!remembered_.by.empty()) {
      by_ = find_column(table_, remembered_.by);
      if (by_) return;
      warnings_.push_back(fmt::format(
          "{}: there is no column {}, by which the model splits sequences; reading one sequence",
          table_.file(), quote(remembered_.by)));
    }
  }

  void find_training_columns() {
    if (options_.labels) labels_ = require_column(table_, *options_.labels);
    if (options_.weights) weights_ = require_column(table_, *options_.weights);
    for (const auto column : {by_, labels_, weights_}) {
      if (column) taken_.push_back(*column);
    }
  }

  void find_inputs() {
    const bool asked = !options_.covariates.empty() || !options_.regressors.empty();
    if (asked && model_ != nullptr && !model_->takes_inputs)
      fail("this model takes no --covariates or --regressors");
    const auto find = [&](const auto& given, const auto& remembered) {
      // The model's own order holds, however its names are listed.
      const bool own = given.empty() || std::ranges::is_permutation(given, remembered);
      InputColumns found(table_, own ? remembered : given);
      std::ranges::copy(found.columns(false), std::back_inserter(inputs_));
      std::ranges::copy(found.columns(true), std::back_inserter(times_));
      return found;
    };
    covariates_ = find(options_.covariates, remembered_.covariates);
    regressors_ = find(options_.regressors, remembered_.regressors);
  }

  bool model_transforms() const {
    return remembered_.transform != Transform::none && !options_.transform;
  }

  void find_observed() {
    const std::size_t count = model_ != nullptr ? model_->columns : 0;
    const bool by_name =
        !options_.columns.empty() ||
        (!wanted().empty() && (table_.has_header() || find_column(table_, wanted()[0])));
    if (!by_name) {
      std::vector<std::size_t> taken = taken_;
      for (const auto* used : {&inputs_, &times_})
        taken.insert(taken.end(), used->begin(), used->end());
      source_->observed = choose_columns(table_, taken, count);
      const std::string front = std::string(to_string(transform_.transform)) + '(';
      transform_.done =
          transform_.done ||
          (model_transforms() && table_.names()[source_->observed[0]].starts_with(front));
      return;
    }
    // `sample` and `impute` write transformed values, and say so in the names of their columns.
    const auto renamed = [&](const std::string& name) {
      return transformed_name(name, transform_.transform);
    };
    const bool written = model_transforms() && !find_column(table_, wanted()[0]) &&
                         find_column(table_, renamed(wanted()[0]));
    const bool asked = model_transforms() && !remembered_.columns.empty() &&
                       wanted()[0] == renamed(remembered_.columns[0]);
    transform_.done = transform_.done || written || asked;
    std::vector<std::string> names = wanted();
    if (written) std::ranges::transform(names, names.begin(), renamed);
    observe(require_columns(table_, names));
  }

  /// Takes a column for each of the wanted names.
  void observe(std::span<const std::size_t> columns) {
    std::vector<bool> observed(table_.columns());
    for (const std::size_t column : columns) {
      const std::string& name = wanted()[source_->observed.size()];
      if (observed[column]) fail("--columns names {} twice", quote(name));
      observed[column] = true;
      if (column == by_) fail("column {} cannot both be modelled and split sequences", quote(name));
      if (std::ranges::count(inputs_, column) > 0)
        fail("column {} cannot both be modelled and be a covariate or regressor", quote(name));
      if (column == labels_ || column == weights_)
        fail("column {} cannot both be modelled and hold labels or weights", quote(name));
      source_->observed.push_back(column);
    }
  }

  void warn_of_unused_identifier() {
    if (by_ || options_.by) return;
    const std::vector<bool> observed = flags_of(table_, source_->observed);
    for (std::size_t column = 0; column < table_.columns(); ++column) {
      const std::string& name = table_.names()[column];
      if (observed[column] || !named_as_identifier(name)) continue;
      std::unordered_set<std::string_view> seen;
      bool repeats = false;
      for (std::size_t i = 0; i < source_->rows() && (!repeats || seen.size() <= 1); ++i) {
        repeats = !seen.insert(table_.at(source_->table_row(i), column).text).second || repeats;
        if (seen.size() > 100'000) break;
      }
      if (!repeats || seen.size() == 1) continue;
      warnings_.push_back(fmt::format(
          "{0}: all rows are read as one sequence; if column {1} names sequences, pass --by {1}",
          table_.file(), quote(name)));
    }
  }

  /// A header that recurs below is a value in a file without one, or the join of two files.
  void refuse_recurring_header() const {
    if (!table_.has_header() || options_.header) return;
    const std::size_t column = source_->observed.front();
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (table_.at(row, column).text != table_.names()[column]) continue;
      fail(
          "{}: this value is also the first row's; pass --no-header if that row is data, or "
          "--header if it names the columns",
          table_.where(row, column));
    }
  }

  std::optional<Family> family() const {
    if (model_ == nullptr) return options_.emission;
    return model_->emission != nullptr ? std::optional(model_->emission->family()) : std::nullopt;
  }

  bool wants_symbols() const {
    if (model_ != nullptr) return !model_->symbols.empty();
    if (options_.emission) return options_.emission->family == Family::categorical;
    return transform_.transform == Transform::none && source_->observed.size() == 1 &&
           !holds_numbers(table_, source_->observed[0], missing_);
  }

  /// The symbols that the family of one observed column knows, if it is one of several families and
  /// takes symbols.
  std::optional<std::span<const Symbol>> part_symbols(std::size_t place) const {
    if (model_ != nullptr) {
      const Emission* emission = model_->emission;
      if (emission == nullptr || place >= emission->parts().size()) return {};
      const auto symbols = emission->reader_of(place).symbols();
      return symbols.empty() ? std::nullopt : std::optional(symbols);
    }
    if (!options_.emission) return {};
    const auto& [family, like, columns, parts] = *options_.emission;
    const auto named = std::ranges::find(columns, table_.names()[source_->observed[place]]);
    const std::size_t part = named != columns.end() ? named - columns.begin() : place;
    if (part >= parts.size() || parts[part].family != Family::categorical) return {};
    return std::span<const Symbol>();
  }

  Sequences numbers_of(std::span<const std::size_t> columns,
                       const NumberColumnOptions& options = {}) {
    return {read_number_columns(reading_, columns, options), sequences_.lengths, columns.size()};
  }

  Sequences symbols_of(std::size_t column, std::span<const Symbol> alphabet) {
    Sequences symbols = read_symbols(reading_, column, sequences_.lengths, alphabet);
    if (alphabet.empty()) check_new_alphabet(reading_, column, symbols);
    return symbols;
  }

  Sequences read_mixed() {
    std::vector<Sequences> columns;
    for (const std::size_t column : source_->observed) {
      const auto symbols = part_symbols(columns.size());
      columns.push_back(symbols ? symbols_of(column, *symbols) : numbers_of({&column, 1}));
    }
    return Sequences::from_columns(columns);
  }

  Sequences read_values() {
    for (std::size_t place = 0; place < source_->observed.size(); ++place) {
      if (part_symbols(place)) return read_mixed();
    }
    if (!wants_symbols()) {
      const bool guessed = model_ == nullptr && !options_.emission && source_->observed.size() == 1;
      return numbers_of(
          source_->observed,
          {guessed ? ", and if the values are symbols, pass --emission categorical" : "",
           family() == Family::log_densities});
    }
    if (source_->observed.size() > 1) {
      fail("a categorical emission takes one column, not {}", source_->observed.size());
    }
    refuse_recurring_header();
    return symbols_of(source_->observed[0],
                      model_ != nullptr ? model_->symbols : std::span<const Symbol>());
  }

  void transform(Dataset& data) {
    data.sequences = transform_.apply(data.sequences);
    if (transform_.done || !takes_differences(transform_.transform)) return;
    if (data.labels) data.labels = without_first_rows(*data.labels);
    drop_first_rows(*source_, sequences_.lengths);
    data.sequences = located(data.sequences);
  }

  std::vector<double> read_weights() {
    const Sequences cells = numbers_of({&*weights_, 1});
    std::vector<double> weights;
    for (std::size_t row = 0; row < cells.rows(); ++row) {
      if (row == cells.offset(weights.size())) weights.push_back(cells.at(row));
      if (cells.at(row) == weights.back() && weights.back() >= 0) continue;
      fail("{}: a weight is a number of 0 or more, and the same in every row of a sequence",
           table_.where(source_->table_row(row), *weights_));
    }
    return weights;
  }

  Sequences with_names(Sequences sequences) {
    if (table_.has_header() || source_->observed.size() < table_.columns()) {
      std::vector<std::string> names;
      for (const std::size_t column : source_->observed) names.push_back(table_.names()[column]);
      // A model that is trained further goes on knowing its columns by their names before the
      // transform.
      if (transform_.done && model_transforms()) names = remembered_.columns;
      sequences = sequences.with_column_names(std::move(names));
    }
    return located(sequences.with_sequence_names(std::move(sequences_.names)));
  }

  Sequences located(const Sequences& sequences) const {
    return sequences.with_locator([source = source_](std::size_t row, std::size_t column) {
      row = source->table_row(row);
      return column == Sequences::whole_row ? source->table.where(row)
                                            : source->table.where(row, source->observed[column]);
    });
  }

  const ReadOptions& options_;
  const DataLayout* model_;
  Names remembered_;
  MissingValues missing_;
  TransformChoice transform_;
  std::shared_ptr<TableSource> source_;
  Table& table_;
  std::optional<std::size_t> by_, labels_, weights_;
  std::vector<std::size_t> taken_;
  InputColumns covariates_, regressors_;
  /// The columns that those are read from, as they stand and as times.
  std::vector<std::size_t> inputs_, times_;
  TableSequences sequences_;
  std::vector<std::string> warnings_;
  std::vector<DressedCell> dressed_;
  ColumnReading reading_ = {*source_, missing_, options_, warnings_, dressed_};
};

}  // namespace

TransformChoice::TransformChoice(const ReadOptions& options, const DataLayout* model) {
  const Transform own =
      model != nullptr && model->names != nullptr ? model->names->transform : Transform::none;
  transform = own != Transform::none ? own : options.transform.value_or(Transform::none);
  done = options.transform == Transform::none;
  if (done || options.transform.value_or(transform) == transform) return;
  fail(
      "the model has the transform {}, not {}; leave --transform out, or pass --transform none for "
      "data "
      "that have been through it",
      to_string(own), to_string(*options.transform));
}

Sequences TransformChoice::apply(const Sequences& data) const {
  return done ? data.as_transformed(transform) : transformed(data, transform);
}

Dataset read_table(InputFile& file, const ReadOptions& options, const DataLayout* model) {
  return TableReader(file, options, model).read();
}

}  // namespace markovkit::detail
