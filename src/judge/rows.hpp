#pragma once

#include <algorithm>

#include "core/numbers.hpp"
#include "core/workers.hpp"
#include "markovkit/array.hpp"

namespace markovkit::detail {

/// Rows x columns, or a vector when there is one column.
inline Array<double> per_row_and_column(std::size_t rows, std::size_t columns) {
  return Array<double>::uninitialized(columns == 1 ? Shape{rows} : Shape{rows, columns});
}

/// Calls `visit(first, last)` on threads for runs of rows, each of which takes about `row_cost`
/// nanoseconds.
template <class Visit>
void for_row_ranges(std::size_t rows, std::size_t row_cost, const Control& control,
                    const Visit& visit) {
  const std::size_t each = divide_up(2'000'000, row_cost);
  Workers workers(control, rows);
  workers.run(divide_up(rows, each), [&](std::size_t task) {
    // Threads may differ in this mode, and results must not.
    const FlushToZero as_usual(false);
    const std::size_t last = std::min(rows, (task + 1) * each);
    visit(task * each, last);
    workers.advance(last - task * each);
  });
}

}  // namespace markovkit::detail
