#include "io/npy_reader.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "io/npy_array.hpp"
#include "io/table_reader.hpp"

namespace markovkit::detail {
namespace {

struct ArrayLayout {
  explicit ArrayLayout(const NpyArray& array)
      : stacked(array.shape().size() == 3),
        sequences(stacked ? array.shape()[0] : 1),
        columns(array.shape().size() > 1 ? array.shape().back() : 1),
        steps(array.size() / sequences / columns) {}

  bool stacked;
  std::size_t sequences, columns, steps;
};

/// Whether the options, or the model, give some columns another use than as observations.
bool picks_columns(const ReadOptions& options, const DataLayout* model, std::size_t columns) {
  if (!options.columns.empty() || (options.by && !options.by->empty()) || options.labels ||
      options.weights || !options.covariates.empty() || !options.regressors.empty())
    return true;
  return model != nullptr && model->columns != columns;
}

bool takes_numbers(const ReadOptions& options, const DataLayout* model) {
  if (model != nullptr)
    return model->symbols.empty() &&
           (model->emission == nullptr || model->emission->parts().empty());
  return !options.emission ||
         (options.emission->family != Family::categorical && options.emission->parts.empty());
}

Dataset read_directly(NpyArray& array, const ArrayLayout& layout, const std::string& file) {
  const auto where = [file](std::size_t row, std::size_t column) {
    const std::string line = fmt::format("{}:{}", file, row + 1);
    return column == Sequences::whole_row ? line : fmt::format("{}: column {}", line, column + 1);
  };
  return {
      Sequences(array.take_numbers(), std::vector(layout.sequences, layout.steps), layout.columns)
          .with_locator(where)};
}

/// A line for each row. In a stack, the number of its sequence is one more column.
std::string as_csv(const NpyArray& array, const ArrayLayout& layout) {
  std::string text;
  for (std::size_t row = 0; row < layout.sequences * layout.steps; ++row) {
    for (std::size_t column = 0; column < layout.columns; ++column) {
      if (column > 0) text += ',';
      array.append_cell(row * layout.columns + column, text);
    }
    text += layout.stacked ? fmt::format(",{}\n", row / layout.steps) : "\n";
  }
  return text;
}

}  // namespace

Dataset read_npy(InputFile& file, const ReadOptions& options, const DataLayout* model) {
  if (options.header.value_or(false) || options.format != TableFormat())
    fail("{}: a .npy file has no header, and no separators, dates or comments", file.name());
  NpyArray array(file.name(), file.rest_of_binary());
  const ArrayLayout layout(array);
  const bool picked = picks_columns(options, model, layout.columns);
  if (model == nullptr && !picked && !layout.stacked && layout.columns > layout.steps) {
    fail(
        "{}: the array is {} x {}, with more columns than rows; save it with time down the rows, "
        "or as sequences x steps x columns",
        file.name(), layout.steps, layout.columns);
  }
  const Names none;
  const Names& names = model != nullptr && model->names != nullptr ? *model->names : none;
  const bool plain = !options.keep_text && !options.missing && names.covariates.empty() &&
                     names.regressors.empty();
  if (plain && !picked && !array.holds_text() && takes_numbers(options, model)) {
    Dataset data = read_directly(array, layout, file.name());
    data.sequences = TransformChoice(options, model).apply(data.sequences);
    return data;
  }
  ReadOptions table = options;
  table.header = false;
  table.format = {.separator = ',', .decimal = '.', .skip = 0, .comment = "", .keep_order = true};
  for (std::size_t column = 0; !picked && column < layout.columns; ++column)
    table.columns.push_back(std::to_string(column + 1));
  const bool split = layout.stacked && !options.by;
  if (split || (!picked && !options.by)) table.by = split ? std::to_string(layout.columns + 1) : "";
  InputFile text(file.name(), as_csv(array, layout), std::nullopt);
  Dataset data = read_table(text, table, model);
  if (split) data.by.clear();
  if (!picked) data.sequences = data.sequences.with_column_names({});
  return data;
}

}  // namespace markovkit::detail
