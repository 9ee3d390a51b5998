// Choosing the order, and the tests. All of them ask whether two things are independent given a
// third, in a table of counts.

#include <tuple>
#include <unordered_map>

#include "chain/parts.hpp"
#include "core/choices.hpp"
#include "core/interrupt.hpp"
#include "kernels/products.hpp"
#include "numeric/special.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr Choices<OrderCriterion, 3> criteria = {"criterion", {"bic", "aic", "likelihood-ratio"}};

/// How often a symbol came in one group, such as a period, of one stratum, such as a context.
struct Cell {
  Gram stratum;
  Code symbol;
  std::size_t group;
  double count;
};

/// Adds up a test, stratum by stratum.
class Tester {
 public:
  explicit Tester(std::size_t symbols) : by_symbol_(symbols) {}

  /// The cells of one stratum, sorted by group.
  void add(std::span<const Cell> cells) {
    double total = 0;
    std::size_t symbols = 0;
    for (const Cell& cell : cells) {
      symbols += by_symbol_[cell.symbol] == 0;
      by_symbol_[cell.symbol] += cell.count;
      total += cell.count;
    }
    if (symbols > 1 && cells.front().group != cells.back().group) compare(cells, total, symbols);
    if (cells.size() >= by_symbol_.size()) return void(std::ranges::fill(by_symbol_, 0));
    for (const Cell& cell : cells) by_symbol_[cell.symbol] = 0;
  }

  ChainTest finish(std::string hypothesis) {
    test_.hypothesis = std::move(hypothesis);
    if (test_.degrees_of_freedom > 0) {
      test_.p_value =
          chi_squared_above(test_.statistic, static_cast<double>(test_.degrees_of_freedom));
    }
    test_.reliable = surplus_ >= 0;
    if (!test_.reliable) {
      test_.warnings.emplace_back(
          "there are fewer than five moves for each cell of the table, so the p-value is "
          "unreliable");
    }
    return std::move(test_);
  }

 private:
  void compare(std::span<const Cell> cells, double total, std::size_t symbols) {
    counts_.resize(cells.size());
    ratios_.resize(cells.size());
    std::size_t groups = 0;
    double pearson = 0;
    for (std::size_t at = 0, end = 0; at < cells.size(); ++groups) {
      double in_group = 0;
      for (; end < cells.size() && cells[end].group == cells[at].group; ++end)
        in_group += counts_[end] = cells[end].count;
      for (; at < end; ++at) {
        const double ratio = counts_[at] / in_group * total / by_symbol_[cells[at].symbol];
        pearson += counts_[at] * (ratio - 1);
        ratios_[at] = ratio;
      }
    }
    const double gain = kernels::products().weighted_logs(counts_, ratios_.data(), 0);
    test_.statistic += std::max(2 * gain, 0.0);
    test_.pearson += std::max(pearson, 0.0);
    test_.degrees_of_freedom += (groups - 1) * (symbols - 1);
    surplus_ += total - 5 * static_cast<double>(groups * symbols);
  }

  ChainTest test_;
  /// The moves less five for each cell.
  double surplus_ = 0;
  /// All zero between strata.
  std::vector<double> by_symbol_;
  std::vector<double> counts_, ratios_;
};

/// The same moves counted at every order up to the trie's.
struct Counts {
  Counts(const Sequences& data, const Alphabet& alphabet, std::size_t order, Workers workers)
      : trie(count_moves(data, alphabet, order, workers)), counts(trie.ending_counts()) {}

  OrderCandidate candidate(std::size_t order) const {
    const Gram first = trie.levels[order + 1];
    auto shares = Array<double>::uninitialized({trie.levels[order + 2] - first});
    std::size_t parameters = 0;
    for (Gram node = trie.levels[order]; node < first; ++node) {
      const double total = trie.total(node, counts);
      for (Gram gram = trie.children[node]; gram < trie.children[node + 1]; ++gram)
        shares[gram - first] = counts[gram] / total;
      if (total > 0) parameters += trie.alphabet_size() - 1;
    }
    const double log_likelihood =
        kernels::products().weighted_logs({counts.data() + first, shares.size()}, shares.data(), 0);
    const auto [aic, bic] = criteria_of(log_likelihood, parameters, counts[0]);
    return {order, parameters, log_likelihood, aic, bic};
  }

  ChainTest test(std::size_t lower, std::size_t higher) const {
    // Each node of the lower order heads a list of those of the higher that end in it.
    std::vector<Gram> next(trie.levels[higher + 1], no_gram);
    for (Gram node = trie.levels[higher + 1]; node-- > trie.levels[higher];) {
      heed_interrupts_at(node);
      Gram ending = node;
      for (std::size_t length = higher; length > lower; --length) ending = trie.suffixes[ending];
      next[node] = std::exchange(next[ending], node);
    }
    Tester tester(trie.alphabet_size());
    std::vector<Cell> cells;
    for (Gram ending = trie.levels[lower]; ending < trie.levels[lower + 1]; ++ending) {
      cells.clear();
      for (Gram node = next[ending]; node != no_gram; node = next[node]) {
        heed_interrupts_at(node);
        for (Gram gram = trie.children[node]; gram < trie.children[node + 1]; ++gram) {
          if (counts[gram] > 0)
            cells.emplace_back() = {ending, trie.symbols[gram], node, counts[gram]};
        }
      }
      tester.add(cells);
    }
    return tester.finish(fmt::format(
        "{}, against order {}",
        lower == 0 ? "The symbols are independent" : fmt::format("The order is {}", lower),
        higher));
  }

  Trie trie;
  std::vector<double> counts;
};

/// The moves of the data, with their context as the stratum and their period as the group.
template <class Period>
std::vector<Cell> cells_by_period(const Sequences& data, const ChainParts& chain,
                                  std::size_t periods, const Period& period_of) {
  const Trie& trie = chain.trie;
  const std::size_t size = trie.size();
  std::vector<double> table(periods <= 4 * data.rows() / size ? periods * size : 0);
  std::unordered_map<std::uint64_t, double> counts;
  std::size_t done = 0;
  for_each_move_in(data, chain, [&](std::size_t sequence, std::size_t step, Gram move) {
    const std::size_t key = period_of(sequence, step) * size + move;
    const double weight = weight_of(data, sequence);
    heed_interrupts_at(done++);
    if (weight > 0) (table.empty() ? counts[key] : table[key]) += weight;
  });
  std::vector<Cell> cells;
  const auto add = [&](std::uint64_t key, double count) {
    heed_interrupts_at(done++);
    const auto move = static_cast<Gram>(key % size);
    if (count > 0) cells.push_back({trie.parent(move), trie.symbols[move], key / size, count});
  };
  for (const auto& [key, count] : counts) add(key, count);
  for (std::size_t key = 0; key < table.size(); ++key) add(key, table[key]);
  std::ranges::sort(cells, [&](const Cell& a, const Cell& b) {
    heed_interrupts_at(done++);
    return std::tie(a.stratum, a.group, a.symbol) < std::tie(b.stratum, b.group, b.symbol);
  });
  return cells;
}

std::size_t choose(const std::vector<OrderCandidate>& table, const OrderOptions& options) {
  if (options.criterion != OrderCriterion::likelihood_ratio) {
    const auto key =
        options.criterion == OrderCriterion::aic ? &OrderCandidate::aic : &OrderCandidate::bic;
    return std::ranges::min_element(table, {}, key) - table.begin();
  }
  std::size_t row = table.size() - 1;
  while (row > 0 &&
         !(table[row].test->reliable && table[row].test->p_value < options.significance)) {
    --row;
  }
  return row;
}

std::vector<std::string> warnings_about(const OrderSelection& selection) {
  std::vector<std::string> warnings;
  const auto& table = selection.table;
  if (table.size() > 1 && selection.chosen + 1 == table.size()) {
    warnings.push_back(fmt::format("the best order, {}, is the highest one tried; try higher",
                                   table.back().order));
  }
  const auto sparse = std::ranges::find_if(
      table, [](const OrderCandidate& row) { return row.test && !row.test->reliable; });
  if (sparse != table.end() && selection.criterion == OrderCriterion::likelihood_ratio) {
    warnings.push_back(fmt::format(
        "there are too few moves to test order {}, so it was passed over", sparse->order));
  }
  warnings.insert(warnings.end(), selection.best.warnings.begin(), selection.best.warnings.end());
  return warnings;
}

}  // namespace
}  // namespace detail

using detail::fail;

std::string_view to_string(OrderCriterion criterion) {
  return detail::criteria.name(criterion);
}

OrderCriterion parse_order_criterion(std::string_view name) {
  return detail::criteria.parse(name);
}

ChainTest test_independence(const Sequences& data, std::size_t order, const Control& control) {
  if (order == 0) fail("order 0 is independence itself; test against order 1 or more");
  const Sequences coded = data.as_symbols();
  return detail::Counts(coded, detail::alphabet_for(coded, {}), order, {control, 1}).test(0, order);
}

ChainTest test_homogeneity(const Sequences& data, const HomogeneityOptions& options) {
  const Sequences coded = data.as_symbols();
  const MarkovChain pooled =
      fit_chain(coded, {.order = options.order, .control = options.control}).model;
  std::size_t longest = 0;
  for (std::size_t i = 0; i < data.size(); ++i) longest = std::max(longest, data.length(i));
  const bool between = options.between_sequences;
  const std::size_t times = between ? data.size() : longest - options.order;
  const std::size_t periods = options.periods.value_or(between ? times : 2);
  const std::string_view unit = between ? "sequences" : "steps";
  if (times < 2) fail("the data have too few {} to compare", unit);
  if (periods < 2 || periods > times) {
    fail("{} {} can be cut into 2 to {} periods, not {}", times, unit, times, periods);
  }
  const auto period_of = [&](std::size_t sequence, std::size_t step) {
    return (between ? sequence : step - options.order) * periods / times;
  };
  const auto cells = detail::cells_by_period(coded, pooled.parts(), periods, period_of);
  detail::Tester tester(pooled.symbols().size());
  for (std::size_t begin = 0, end = 0; begin < cells.size(); begin = end) {
    while (end < cells.size() && cells[end].stratum == cells[begin].stratum) ++end;
    tester.add(std::span(cells).subspan(begin, end - begin));
  }
  return tester.finish(
      fmt::format("The transitions of order {} are the same in {} periods of the {}", options.order,
                  periods, unit));
}

OrderSelection select_chain(const Sequences& data, const OrderOptions& options,
                            const ChainOptions& fitting) {
  std::vector<std::size_t> orders = options.orders;
  std::ranges::sort(orders);
  orders.erase(std::unique(orders.begin(), orders.end()), orders.end());
  if (orders.empty()) fail("there are no orders to compare");
  if (!(options.significance > 0 && options.significance < 1)) {
    fail("the significance is {}; it lies between 0 and 1", options.significance);
  }
  const Sequences coded = data.as_symbols();
  const detail::Counts counts(coded, detail::alphabet_for(coded, fitting), orders.back(),
                              {fitting.control, 1});
  std::vector<OrderCandidate> table;
  for (std::size_t row = 0; row < orders.size(); ++row) {
    table.push_back(counts.candidate(orders[row]));
    if (row > 0) table.back().test = counts.test(orders[row - 1], orders[row]);
  }
  const std::size_t chosen = detail::choose(table, options);
  ChainOptions best = fitting;
  best.order = orders[chosen];
  OrderSelection selection = {fit_chain(coded, best), options.criterion, std::move(table),
                              counts.counts[0], chosen};
  selection.warnings = detail::warnings_about(selection);
  return selection;
}

}  // namespace markovkit
