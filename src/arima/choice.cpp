#include "arima/choice.hpp"

#include <cmath>
#include <numeric>

#include "arima/conclude.hpp"

namespace markovkit::detail::arima {
namespace {

/// The likelihood piles up peaks where an MA root reaches the unit circle, so AICc flatters them.
/// Such a model has to beat the others by this much.
constexpr double edge_margin = 6;

/// One that merely undoes a difference tells that there were too many, and is not held against it.
bool is_at_edge(const Contender& entry) {
  Factors factors;
  to_factors(entry.search->fit(entry.orders).best_sound()->ascent.point(), entry.orders, factors);
  const Series& series = entry.search->series();
  const bool undoes =
      series.differencing().ordinary > 0 && !series.has_mean() && has_ma_root_of_one(factors);
  return !undoes && !roots_beyond(factors[ma], 1.001);
}

void pass_over_edges(std::vector<Contender>& ranked) {
  const auto inner = std::ranges::find_if_not(ranked, is_at_edge);
  if (inner != ranked.end() && inner->aicc < ranked[0].aicc + edge_margin)
    ranked.erase(ranked.begin(), inner);
}

class Choice {
 public:
  Choice(std::deque<Search>& searches, const Range& range, const Supervisor& supervisor)
      : searches_(searches), range_(range), supervisor_(supervisor) {}

  std::vector<Contender> walk() {
    for (Search& search : searches_) search.fit(range_.low);
    for (std::size_t k = 1; k <= range_.high[ar]; ++k) {
      for (const Orders& first : {Orders{k, 0, 0, 0}, Orders{0, k, 0, 0}})
        visit(searches_.back(), clamped(first));
    }
    for (std::size_t k = 1; k < usual_max_order; ++k)
      visit(searches_.back(), clamped({k, usual_max_order - k, 0, 0}));
    for (std::size_t k = 1; k <= 2; ++k) visit(searches_.back(), clamped({k, k, 1, 1}));
    while (true) {
      std::vector<Contender> entries = ranked();
      if (entries.empty() || !visit_neighbours(entries[0])) return entries;
    }
  }

 private:
  Orders clamped(Orders orders) const {
    for (const Part part : parts)
      orders[part] = std::clamp(orders[part], range_.low[part], range_.high[part]);
    return orders;
  }

  bool allowed(const Search& search, const Orders& orders) const {
    const Series& series = search.series();
    // A choice among many models needs more than the few rows that one of them could be fitted to.
    const bool roomy = 3 * total(orders) <= series.count() && shortfall(series, orders).empty();
    return range_.holds(orders) && (roomy || orders == range_.low);
  }

  /// Returns whether anything was fitted.
  bool visit(Search& search, const Orders& orders) {
    if (supervisor_.stopped() || !allowed(search, orders) || search.fitted().contains(orders))
      return false;
    search.fit(orders);
    return true;
  }

  bool visit_neighbours(const Contender& entry) {
    bool any = false;
    for (Search& search : searches_) any |= visit(search, entry.orders);
    for (const Part part : {ar, seasonal_ar}) {
      for (const int ar_step : {-1, 0, 1}) {
        for (const int ma_step : {-1, 0, 1}) {
          // A step below zero wraps round, and so leaves the range.
          Orders next = entry.orders;
          next[part] += ar_step;
          next[part + 1] += ma_step;
          any |= range_.holds(next) && visit(*entry.search, next);
        }
      }
    }
    return any;
  }

  std::vector<Contender> ranked() const {
    std::vector<Contender> entries;
    for (Search& search : searches_) {
      for (auto& [orders, peaks] : search.fitted()) {
        const Peaks::Peak* peak = peaks.best_sound();
        if (peak == nullptr || !allowed(search, orders)) continue;
        const double value = peak->ascent.value() + search.likelihood().constant();
        entries.push_back(
            {aicc_of(value, parameter_count(search.series(), orders), search.series().weight()),
             value, &search, orders});
      }
    }
    std::ranges::stable_sort(entries, {}, &Contender::aicc);
    pass_over_edges(entries);
    return entries;
  }

  std::deque<Search>& searches_;
  Range range_;
  const Supervisor& supervisor_;
};

}  // namespace

std::vector<Contender> choose_orders(std::deque<Search>& searches, const Range& range,
                                     const Supervisor& supervisor) {
  return Choice(searches, range, supervisor).walk();
}

bool has_ma_root_of_one(const Factors& factors) {
  const std::vector<double>& own = factors[ma];
  const auto size = [](double sum, double c) { return sum + std::abs(c); };
  return on_unit_circle(factors, ma) &&
         std::abs(std::reduce(own.begin(), own.end(), 1.0)) <
             1e-4 * std::accumulate(own.begin(), own.end(), 1.0, size);
}

}  // namespace markovkit::detail::arima
