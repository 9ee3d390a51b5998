// Missing values filled in, by their expectation or by a draw.

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "core/workers.hpp"
#include "emission/angles.hpp"
#include "emission/marginal.hpp"
#include "emission/registry.hpp"
#include "hmm/belief.hpp"
#include "hmm/inference.hpp"
#include "judge/forecast.hpp"
#include "judge/seeds.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "markovkit/emission/multinomial.hpp"
#include "markovkit/hmm.hpp"
#include "numeric/linear_algebra.hpp"
#include "numeric/tails.hpp"

namespace markovkit {
namespace detail {
namespace {

/// Normal components, in which the values that a row has tell about those that it lacks.
class Conditional {
 public:
  /// Empty for an emission whose columns are independent in each state.
  explicit Conditional(const Emission& emission) : columns_(emission.columns()) {
    if (columns_ == 1) return;
    if (const auto* mixture = dynamic_cast<const GaussianMixture*>(&emission)) {
      weights_ = mixture->weights();
      means_ = mixture->means();
      covariances_ = mixture->covariances();
    }
    const auto* gaussian = dynamic_cast<const Gaussian*>(&emission);
    if (gaussian != nullptr && gaussian->parameters().contains("covariances")) {
      weights_ = Array<double>::filled({emission.states(), 1}, 1);
      means_ = gaussian->means();
      covariances_ = gaussian->covariances();
    }
  }

  bool applies(std::span<const double> row) const {
    return !weights_.empty() && !std::ranges::all_of(row, [](double x) { return std::isnan(x); });
  }

  /// Brings together the rows that lack the same columns, since they share their factors.
  void group(const Array<double>& values, std::span<std::size_t> rows) const {
    if (weights_.empty()) return;
    const auto gap = [](double x) { return std::isnan(x); };
    std::ranges::stable_sort(rows, [&](std::size_t a, std::size_t b) {
      return std::ranges::lexicographical_compare(values.row(a), values.row(b), {}, gap, gap);
    });
  }

  void expect(std::span<const double> states, std::span<double> row) {
    arrange(row);
    sums_.assign(columns_, 0);
    for (std::size_t state = 0; state < states.size(); ++state) {
      if (states[state] == 0) continue;
      const std::vector<double>& shares = shares_in(state, row);
      for (std::size_t k = 0; k < shares.size(); ++k) {
        const std::size_t component = state * shares.size() + k;
        whiten(component, row);
        for (std::size_t i = seen_; i < columns_; ++i)
          sums_[i] += states[state] * shares[k] * value(component, i);
      }
    }
    for (std::size_t i = seen_; i < columns_; ++i) row[order_[i]] = sums_[i];
  }

  void draw(std::size_t state, Random& random, std::span<double> row) {
    arrange(row);
    const std::vector<double>& shares = shares_in(state, row);
    const std::size_t component = state * shares.size() + IndexSampler(shares).draw(0, random);
    whiten(component, row);
    std::normal_distribution<double> standard;
    for (std::size_t i = seen_; i < columns_; ++i) {
      noise_[i] = standard(random);
      row[order_[i]] = value(component, i);
    }
  }

 private:
  /// Puts the columns that are present first. Their part of each Cholesky factor then gives the
  /// noise that they show, and the rest what that noise does to the others.
  void arrange(std::span<const double> row) {
    std::size_t same = 0;
    while (same < order_.size() && std::isnan(row[order_[same]]) == (same >= seen_)) ++same;
    if (same == columns_) return;
    order_.clear();
    for (const bool gap : {false, true}) {
      seen_ = order_.size();
      for (std::size_t column = 0; column < columns_; ++column) {
        if (std::isnan(row[column]) == gap) order_.push_back(column);
      }
    }
    log_scales_.assign(weights_.size(), 0);
    factors_ = Array<double>::uninitialized({weights_.size(), columns_ * columns_});
    for (std::size_t component = 0; component < weights_.size(); ++component) {
      const double* covariance = &covariances_[component * columns_ * columns_];
      for (std::size_t at = 0; at < columns_ * columns_; ++at)
        factors_(component, at) =
            covariance[order_[at / columns_] * columns_ + order_[at % columns_]];
      if (!cholesky(factors_.row(component), columns_))
        throw InputError("a covariance matrix is too near singular to impute from");
      for (std::size_t i = 0; i < seen_; ++i)
        log_scales_[component] += std::log(factors_(component, i * columns_ + i));
    }
  }

  /// The mean of the i-th column in that order, moved by the noise up to its own.
  double value(std::size_t component, std::size_t i) const {
    double moved = 0;
    for (std::size_t j = 0; j <= i; ++j) moved += factors_(component, i * columns_ + j) * noise_[j];
    return means_[component * columns_ + order_[i]] + moved;
  }

  /// Finds the noise of the values that are present. Returns their log-density, up to a constant.
  double whiten(std::size_t component, std::span<const double> row) {
    noise_.assign(columns_, 0);
    double log_density = -log_scales_[component];
    for (std::size_t i = 0; i < seen_; ++i) {
      const double scale = factors_(component, i * columns_ + i);
      noise_[i] = (row[order_[i]] - value(component, i)) / scale;
      log_density -= noise_[i] * noise_[i] / 2;
    }
    return log_density;
  }

  const std::vector<double>& shares_in(std::size_t state, std::span<const double> row) {
    shares_.assign(weights_.shape()[1], 1);
    if (shares_.size() == 1) return shares_;
    for (std::size_t k = 0; k < shares_.size(); ++k)
      shares_[k] = std::log(weights_(state, k)) + whiten(state * shares_.size() + k, row);
    normalize_logs(shares_);
    for (double& share : shares_) share = std::exp(share);
    return shares_;
  }

  std::size_t columns_;
  Array<double> weights_, means_, covariances_, factors_;
  std::vector<std::size_t> order_;
  std::size_t seen_ = 0;
  std::vector<double> log_scales_, noise_, shares_, sums_;
};

/// For each row of the states' log-probabilities, each column's mean or its likeliest symbol.
Array<double> typical_values(const std::shared_ptr<const Emission>& emission,
                             const Array<double>& logs) {
  const std::size_t rows = logs.shape()[0];
  if (!emission->parts().empty()) {
    auto all = Array<double>::uninitialized({rows, emission->columns()});
    for (std::size_t column = 0; column < emission->columns(); ++column) {
      const Array<double> own = typical_values(emission->parts()[column].emission, logs);
      for (std::size_t row = 0; row < rows; ++row) all(row, column) = own[row];
    }
    return all;
  }
  const Forecast law = Forecast::mixture(rows, logs, {emission}, {.threads = 1});
  if (law.symbols.empty()) return law.mean;
  auto likeliest = Array<double>::uninitialized({rows});
  for (std::size_t row = 0; row < rows; ++row) {
    const auto chances = law.probabilities.row(row);
    likeliest[row] = static_cast<double>(std::ranges::max_element(chances) - chances.begin());
  }
  return likeliest;
}

/// The families whose gaps a column's own mean or draw does not suit. An angle takes its mean
/// direction, and the counts that a multinomial row lacks share the trials that are left.
class Mender {
 public:
  explicit Mender(const Emission& emission)
      : emission_(emission), counts_(dynamic_cast<const Multinomial*>(&emission)) {}

  void mend_mean(std::span<const double> states, std::span<const double> known,
                 std::span<double> means) const {
    if (counts_ != nullptr) std::ranges::fill(means, 0);
    for (std::size_t state = 0; state < states.size() && counts_ != nullptr; ++state) {
      const auto rest = rest_of(state, known);
      for (std::size_t column = 0; column < means.size() && rest; ++column)
        means[column] += states[state] * rest->marginal(0, column)->mean();
    }
    for (std::size_t column = 0; column < means.size(); ++column) {
      if (!std::isnan(known[column])) continue;
      if (support_of(emission_, column) == Support::angles)
        means[column] = mean_direction(emission_, column, states);
      if (std::isnan(means[column]))
        fail("this {} emission has no mean to fill a gap with",
             to_string(emission_.reader_of(column).family()));
    }
  }

  void mend_draw(std::size_t state, std::span<const double> known, Random& random,
                 double* drawn) const {
    if (counts_ == nullptr) return;
    const std::int32_t only = 0;
    std::fill_n(drawn, known.size(), 0);
    if (const auto rest = rest_of(state, known)) rest->sample({&only, 1}, random, drawn);
  }

 private:
  /// The law of the counts that a row lacks; nothing if they are all zero.
  std::optional<Multinomial> rest_of(std::size_t state, std::span<const double> row) const {
    auto shares = Array<double>::from({1, row.size()}, counts_->probabilities().row(state));
    auto left = static_cast<double>(counts_->trials().value_or(0));
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!std::isnan(row[column])) left -= row[column], shares[column] = 0;
    }
    if (left <= 0 || !set_proportional(shares, shares)) return {};
    return Multinomial(std::move(shares), static_cast<std::size_t>(left));
  }

  const Emission& emission_;
  const Multinomial* counts_;
};

/// The data as the emission reads them, and which rows have gaps.
struct Gaps {
  Gaps(const Emission& emission, const Sequences& data) : values(values_as_read(emission, data)) {
    for (std::size_t at = 0; at < values.size(); ++at) {
      const bool listed = !rows.empty() && at < (rows.back() + 1) * data.columns();
      if (std::isnan(values[at]) && !listed) rows.push_back(at / data.columns());
    }
  }

  void fill(std::size_t row, const double* with) {
    for (double& value : values.row(row)) {
      if (std::isnan(value)) value = *with;
      ++with;
    }
  }

  Array<double> values;
  std::vector<std::size_t> rows;
};

/// Calls `visit(emission, conditional, rows)` for runs of the rows with gaps that share an
/// emission.
template <class Visit>
void for_each_run(const HMM& model, const Sequences& data, Gaps& gaps, const Control& control,
                  const Visit& visit) {
  const std::span<std::size_t> rows = gaps.rows;
  const Emission& emission = model.emission();
  const std::size_t each = emission.regressor_count() > 0 ? 1 : 4096;
  Workers workers(control, rows.size());
  for (std::size_t first = 0; first < rows.size(); first += each) {
    const auto run = rows.subspan(first, std::min(each, rows.size() - first));
    const auto plain =
        each == 1 ? emission.at(data.regressors().row(run[0])) : model.shared_emission();
    Conditional conditional(*plain);
    conditional.group(gaps.values, run);
    visit(plain, conditional, run);
    workers.advance(run.size());
  }
}

}  // namespace

Array<double> expect_gaps(const HMM& model, const Sequences& data, const Array<double>& smoothed,
                          const Control& control) {
  Gaps gaps(model.emission(), data);
  for_each_run(model, data, gaps, control, [&](auto& plain, auto& given, auto rows) {
    auto logs = Array<double>::uninitialized({rows.size(), model.states()});
    for (std::size_t at = 0; at < rows.size(); ++at)
      std::ranges::transform(smoothed.row(rows[at]), &logs(at, 0),
                             [](double p) { return std::log(p); });
    Array<double> typical = typical_values(plain, logs);
    const Mender mender(*plain);
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const auto row = gaps.values.row(rows[at]);
      mender.mend_mean(smoothed.row(rows[at]), row, typical.row(at));
      given.applies(row) ? given.expect(smoothed.row(rows[at]), row)
                         : gaps.fill(rows[at], typical.row(at).data());
    }
  });
  return std::move(gaps.values);
}

Array<double> draw_gaps(const HMM& model, const Sequences& data, std::span<const std::int32_t> path,
                        Random& random, const Control& control) {
  Gaps gaps(model.emission(), data);
  for_each_run(model, data, gaps, control, [&](auto& plain, auto& given, auto rows) {
    std::vector<std::int32_t> hidden;
    for (const std::size_t row : rows) hidden.push_back(path[row]);
    auto drawn = Array<double>::uninitialized({rows.size(), data.columns()});
    plain->sample(hidden, random, drawn.data());
    const Mender mender(*plain);
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const auto row = gaps.values.row(rows[at]);
      mender.mend_draw(hidden[at], row, random, &drawn(at, 0));
      given.applies(row) ? given.draw(hidden[at], random, row) : gaps.fill(rows[at], &drawn(at, 0));
    }
  });
  return std::move(gaps.values);
}

}  // namespace detail

Array<double> HMM::impute(const Sequences& data, const Control& control) const {
  return detail::expect_gaps(*this, data, smooth(data, control), control);
}

Array<double> HMM::sample_missing(const Sequences& data, std::optional<std::uint64_t> seed,
                                  const Control& control) const {
  const std::uint64_t bits = detail::seed_or_fresh(seed);
  Random random(detail::bits_for(bits, SIZE_MAX - 1));
  return detail::draw_gaps(*this, data, sample_paths(data, 1, bits, control), random, control);
}

}  // namespace markovkit
