// The Hungarian method: each row joins by a shortest augmenting path in reduced costs.

#include "numeric/assignment.hpp"

#include "core/interrupt.hpp"
#include "core/numbers.hpp"

namespace markovkit::detail {

std::vector<std::size_t> cheapest_assignment(const Array<double>& costs) {
  const std::size_t size = costs.shape()[0];
  // An extra column holds the row that is joining, and an extra row number stands for nobody.
  const std::size_t extra = size;
  std::vector<double> row_price(size);
  std::vector<double> column_price(size + 1);
  std::vector<std::size_t> owner(size + 1, extra);
  std::vector<std::size_t> previous(size);
  for (std::size_t joining = 0; joining < size; ++joining) {
    if (size > 32) heed_interrupts();
    std::vector<double> distance(size + 1, infinity);
    std::vector<bool> reached(size + 1);
    std::size_t column = extra;
    for (owner[extra] = joining; owner[column] != extra;) {
      reached[column] = true;
      const std::size_t row = owner[column];
      std::size_t nearest = extra;
      for (std::size_t j = 0; j < size; ++j) {
        if (reached[j]) continue;
        const double reduced = costs(row, j) - row_price[row] - column_price[j];
        if (reduced < distance[j]) distance[j] = reduced, previous[j] = column;
        if (distance[j] < distance[nearest]) nearest = j;
      }
      const double step = distance[column = nearest];
      for (std::size_t j = 0; j <= size; ++j) {
        if (reached[j]) row_price[owner[j]] += step;
        (reached[j] ? column_price[j] : distance[j]) -= step;
      }
    }
    for (; column != extra; column = previous[column]) owner[column] = owner[previous[column]];
  }
  std::vector<std::size_t> chosen(size);
  for (std::size_t column = 0; column < size; ++column) chosen[owner[column]] = column;
  return chosen;
}

}  // namespace markovkit::detail
