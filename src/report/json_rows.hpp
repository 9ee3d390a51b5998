#pragma once

#include <utility>

#include "io/json_text.hpp"
#include "markovkit/array.hpp"
#include "report/line_writer.hpp"

namespace markovkit::detail {

/// Adds an array, unless it is empty, to an object that has members already. `for_each_row(visit)`
/// gives the order of its rows.
template <class ForEachRow>
void write_json_rows(std::string_view name, const Array<double>& values,
                     const ForEachRow& for_each_row, LineWriter& out) {
  if (values.empty()) return;
  out.write(",\n  \"", name, "\": [");
  std::string_view gap = values.rank() == 1 ? "" : "\n    ";
  for_each_row([&](std::size_t row) {
    out.write(
        std::exchange(gap, values.rank() == 1 ? ", " : ",\n    "),
        values.rank() == 1 ? json_text::number(values[row]) : json_text::numbers(values.row(row)));
  });
  out.write(']');
}

}  // namespace markovkit::detail
