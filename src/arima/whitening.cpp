#include "arima/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/interrupt.hpp"

namespace markovkit::detail::arima {
namespace {

/// An impulse response ends where it stays below this.
constexpr double negligible = 1e-14;
constexpr double most_band_entries = 1 << 24;

std::size_t distance(std::size_t a, std::size_t b) {
  return a > b ? a - b : b - a;
}
std::size_t beyond(std::size_t end, std::size_t start) {
  return end > start ? end - start : 0;
}

/// From the derivatives by the terms of a product to those by its two factors.
void split_slopes(std::span<const double> by_terms, const Factors& factors, Part own, Part seasonal,
                  Factors& slopes) {
  slopes[own].assign(factors[own].size(), 0);
  slopes[seasonal].assign(factors[seasonal].size(), 0);
  const double* next = by_terms.data();
  for (std::size_t j = 0; j <= factors[seasonal].size(); ++j) {
    for (std::size_t i = 0; i <= factors[own].size(); ++i, ++next) {
      if (i > 0) slopes[own][i - 1] += *next * (j > 0 ? factors[seasonal][j - 1] : 1);
      if (j > 0) slopes[seasonal][j - 1] += *next * (i > 0 ? factors[own][i - 1] : 1);
    }
  }
}

}  // namespace

Whitening::Whitening(const Series& series, double worst_condition)
    : series_(series),
      worst_condition_(worst_condition),
      differencing_(series.differencing().terms()) {
  const std::size_t degree = series.differencing().degree();
  for (const Piece& piece : series.pieces()) {
    Work& work = works_.emplace_back();
    work.signals.resize(series.columns().size());
    for (const Column& column : series.columns()) {
      std::vector<double>& own = work.differences.emplace_back(piece.length - degree);
      for (const Term& term : differencing_) {
        kernels_.add_scaled(own.data(), &column.values[piece.first + degree - term.lag],
                            term.coefficient, own.size());
      }
      for (double& value : own) value += column.constant;
    }
  }
}

void Whitening::divide(kernels::Walk series) const {
  kernels_.divide(series, (*factors_)[ma], 1);
  kernels_.divide(series, (*factors_)[seasonal_ma], series_.differencing().period);
}

void Whitening::multiply(Signal& signal) const {
  const double* x = signal.divided.data();
  signal.noise = signal.divided;
  signal.head.assign(p_, 0);
  for (const Term& term : std::span(ar_).subspan(1)) {
    kernels_.add_scaled(signal.noise.data() + term.lag, x, term.coefficient,
                        signal.noise.size() - term.lag);
    kernels_.add_scaled(signal.head.data() + (p_ - term.lag), x, term.coefficient, term.lag);
  }
}

bool Whitening::prepare(const Factors& factors) {
  factors_ = &factors;
  const std::size_t period = series_.differencing().period;
  multiply_out(factors[ar], factors[seasonal_ar], period, ar_);
  multiply_out(factors[ma], factors[seasonal_ma], period, ma_);
  p_ = ar_.back().lag;
  q_ = ma_.back().lag;
  if (!process_.reset(ar_)) return false;
  find_responses();
  for (std::size_t k = 0; k < works_.size(); ++k) place_unknowns(series_.pieces()[k], works_[k]);
  return true;
}

void Whitening::find_responses() {
  const std::size_t degree = series_.differencing().degree();
  const std::size_t longest = std::max(series_.longest() + std::max(q_, degree), p_);
  // The two divisions need their own pasts, so the response is found again whenever it is too
  // short.
  std::vector<double>& x = responses_[0].divided;
  const auto large = [](double value) { return std::abs(value) > negligible; };
  std::size_t length = std::min(longest, std::max({reach_, 4 * q_, std::size_t{32}}));
  std::size_t last = 0;
  for (;; length = std::min(2 * length, longest)) {
    x.assign(length, 0);
    x[0] = 1;
    divide({x.data(), 1, length});
    last = x.rend() - std::find_if(x.rbegin(), x.rend(), large);
    if (length == longest || last + q_ < length) break;
  }
  reach_ = std::min(longest, last + p_ + q_ + (series_.has_gaps() ? degree : 0) + 1);
  x.resize(last);
  x.resize(reach_);
  multiply(responses_[0]);
  response_count_ = series_.has_gaps() && degree > 0 ? 2 : 1;
  if (response_count_ == 1) return;
  responses_[1].divided.assign(reach_, 0);
  for (const Term& term : differencing_) {
    kernels_.add_scaled(responses_[1].divided.data() + term.lag, x.data(), term.coefficient,
                        reach_ - term.lag);
  }
  multiply(responses_[1]);
}

void Whitening::place_unknowns(const Piece& piece, Work& work) const {
  // More values before the start do no harm. They make room for the first p, and for the early
  // gaps.
  const std::size_t degree = series_.differencing().degree();
  const std::size_t own = piece.length - degree;
  work.padding =
      std::max({q_, beyond(p_, own), piece.gaps.empty() ? 0 : beyond(degree, piece.gaps[0])});
  work.length = work.padding + own;
  work.unknowns.clear();
  for (std::size_t offset = 0; offset < work.padding; ++offset)
    work.unknowns.push_back({offset, 0});
  for (const std::size_t gap : piece.gaps)
    work.unknowns.push_back({work.padding + gap - degree, response_count_ - 1});
  work.width = 0;
  for (std::size_t late = 0, early = 0; late < work.unknowns.size(); ++late) {
    while (work.unknowns[early].offset + reach_ <= work.unknowns[late].offset) ++early;
    work.width = std::max(work.width, late - early + 1);
  }
}

double Whitening::cost() const {
  double total = 0;
  double entries = 0;
  for (std::size_t k = 0; k < works_.size(); ++k) {
    if (!series_.pieces()[k].started) return infinity;
    const auto count = static_cast<double>(works_[k].unknowns.size());
    const auto width = static_cast<double>(works_[k].width);
    const auto reach = static_cast<double>(std::min(reach_, works_[k].length));
    entries += count * width;
    total += count * width * (width / 2 + 100) + 2 * std::min(count * width, reach) * reach +
             count * reach * static_cast<double>(series_.columns().size() + 2);
  }
  return entries > most_band_entries ? infinity : total;
}

/// Visits the pairs of unknowns whose responses overlap before `end`, the latest first.
template <class Visit>
void Whitening::for_each_pair(Work& work, std::size_t end, const Visit& visit) {
  const kernels::Band band = work.band();
  for (std::size_t u = band.size; u-- > 0;) {
    if (band.width > 64) heed_interrupts_at(u, 64);
    const Unknown& a = work.unknowns[u];
    for (std::size_t k = 0, count = a.offset < end ? band.filled(u) : 0; k < count; ++k) {
      const Unknown& b = work.unknowns[u + k];
      if (b.offset >= end || distance(a.offset, b.offset) >= reach_) continue;
      Diagonal& diagonal = diagonals_[(reach_ + b.offset - a.offset) * 3 + a.response + b.response];
      visit(a, b, diagonal, band[u][k], k == 0);
    }
  }
}

/// Pairs that lie equally far apart share their sum of products, but for the terms that an earlier
/// pair has room for. Visits those terms: their places in the two responses, and their number.
template <class Visit>
void Whitening::for_each_stretch(Work& work, Member member, std::size_t end, const Visit& visit) {
  const std::size_t size = (responses_[0].*member).size();
  for_each_pair(
      work, end,
      [&](const Unknown& a, const Unknown& b, Diagonal& diagonal, double& entry, bool own) {
        const std::size_t start = std::max(a.offset, b.offset);
        const std::size_t count = std::min(end - start, size - distance(a.offset, b.offset));
        visit(Unknown{start - a.offset + diagonal.done, a.response},
              Unknown{start - b.offset + diagonal.done, b.response}, count - diagonal.done,
              diagonal.sum, entry, own);
        diagonal.done = count;
      });
}

/// The product of a signal with an unknown's response.
double Whitening::overlap(const Signal& signal, const Unknown& unknown) const {
  const Signal& response = responses_[unknown.response];
  const std::size_t at = unknown.offset;
  const double sum = kernels_.dot(&signal.noise[at], response.noise.data(),
                                  std::min(reach_, signal.noise.size() - at));
  return at < p_ ? sum - kernels_.dot(&signal.head[at], response.head.data(), p_ - at) : sum;
}

double Whitening::reduce(std::span<double> products) {
  if (diagonals_.size() < 6 * reach_) diagonals_.resize(6 * reach_);
  double sum = -series_.start_log_determinant();
  const double start = process_.log_determinant();
  for (std::size_t k = 0; k < response_count_; ++k)
    response_squares_[k] =
        kernels_.dot(responses_[k].noise.data(), responses_[k].noise.data(), reach_);
  for (std::size_t k = 0; k < works_.size(); ++k) {
    const double weight = series_.pieces()[k].weight;
    sum += weight * (start + reduce(works_[k], weight, products));
  }
  return sum;
}

void Whitening::fill_matrix(Work& work) {
  work.matrix.assign(work.unknowns.size() * work.width, 0);
  for (const Member member : {&Signal::noise, &Signal::head}) {
    const bool head = member == &Signal::head;
    const std::size_t end = head ? p_ : work.length;
    for_each_pair(work, end, [](auto&, auto&, Diagonal& diagonal, double, bool) { diagonal = {}; });
    for_each_stretch(
        work, member, end,
        [&](Unknown a, Unknown b, std::size_t count, double& sum, double& entry, bool) {
          const double* x = (responses_[a.response].*member).data() + a.offset;
          const double* y = (responses_[b.response].*member).data() + b.offset;
          if (count > 0) sum += count == 1 ? *x * *y : kernels_.dot(x, y, count);
          entry += head ? -sum : sum;
        });
  }
}

void Whitening::load(Work& work, std::size_t column) const {
  const std::vector<double>& differences = work.differences[column];
  std::vector<double>& x = work.signals[column].divided;
  if (column == 1 && series_.has_mean()) {
    // The values before the start are free, so the mean's column may be constant there too.
    // Dividing it is then summing the response, which ends early.
    const auto count = static_cast<std::ptrdiff_t>(std::min(reach_, work.length));
    x.resize(count);
    std::transform_inclusive_scan(responses_[0].divided.begin(),
                                  responses_[0].divided.begin() + count, x.begin(), std::plus(),
                                  [level = differences[0]](double value) { return level * value; });
    x.resize(work.length, x.back());
  } else {
    x.assign(work.padding, 0);
    x.insert(x.end(), differences.begin(), differences.end());
    divide({x.data(), 1, work.length});
  }
  multiply(work.signals[column]);
}

double Whitening::reduce(Work& work, double weight, std::span<double> products) {
  fill_matrix(work);
  const double log_determinant = kernels_.factor(work.band());
  if (std::isnan(log_determinant)) return missing;
  const std::size_t unknowns = work.unknowns.size();
  const std::size_t columns = work.signals.size();
  work.solutions.resize(columns * unknowns);
  scratch_.resize(unknowns);
  for (std::size_t j = 0; j < columns; ++j) {
    Signal& signal = work.signals[j];
    load(work, j);
    double* solution = work.solutions.data() + j * unknowns;
    for (std::size_t u = 0; u < unknowns; ++u)
      solution[u] = scratch_[u] = overlap(signal, work.unknowns[u]);
    kernels_.solve(work.band(), solution);
    // Column 0's own square would cancel here, so `finish` finds it from the residuals.
    for (std::size_t i = 0; i <= j && j > 0; ++i) {
      const Signal& other = work.signals[i];
      products[i * columns + j] +=
          weight * (kernels_.dot(other.noise.data(), signal.noise.data(), work.length) -
                    kernels_.dot(other.head.data(), signal.head.data(), p_) -
                    kernels_.dot(work.solutions.data() + i * unknowns, scratch_.data(), unknowns));
    }
  }
  kernels_.invert(work.band(), scratch_.data());
  double condition = 0;
  for (std::size_t u = 0; u < unknowns; ++u)
    condition += work.band()[u][0] * response_squares_[work.unknowns[u].response];
  return condition < worst_condition_ ? log_determinant : missing;
}

double Whitening::finish(std::span<const double> slopes) {
  double squares = 0;
  for (std::size_t k = 0; k < works_.size(); ++k) {
    Work& work = works_[k];
    Signal& residual = work.signals[0];
    const std::size_t unknowns = work.unknowns.size();
    double* solution = work.solutions.data();
    for (std::size_t j = 1; j < work.signals.size(); ++j) {
      kernels_.add_scaled(residual.divided.data(), work.signals[j].divided.data(), -slopes[j - 1],
                          work.length);
      kernels_.add_scaled(solution, solution + j * unknowns, -slopes[j - 1], unknowns);
    }
    for (std::size_t u = 0; u < unknowns; ++u) {
      const auto [offset, response] = work.unknowns[u];
      kernels_.add_scaled(&residual.divided[offset], responses_[response].divided.data(),
                          -solution[u], std::min(reach_, work.length - offset));
    }
    multiply(residual);
    // The first p squares nearly cancel with the head's near a unit root, so they meet those first.
    const double* noise = residual.noise.data();
    double start = 0;
    for (std::size_t t = 0; t < p_; ++t)
      start += (noise[t] - residual.head[t]) * (noise[t] + residual.head[t]);
    squares += series_.pieces()[k].weight *
               (start + kernels_.dot(noise + p_, noise + p_, work.length - p_));
  }
  return squares;
}

/// Adds the derivatives of a piece's log-determinant by the responses: the inverse of its normal
/// matrix, summed against the products that made each entry.
void Whitening::add_response_slopes(Work& work, double weight) {
  for (const Member member : {&Signal::noise, &Signal::head}) {
    const std::size_t end = member == &Signal::head ? p_ : work.length;
    for_each_pair(work, end, [](auto&, auto&, Diagonal& diagonal, double, bool) { diagonal = {}; });
    for_each_pair(work, end, [](auto&, auto&, Diagonal& diagonal, double entry, bool own) {
      diagonal.sum += own ? entry / 2 : entry;
    });
    for_each_stretch(
        work, member, end,
        [&](Unknown a, Unknown b, std::size_t count, double& sum, double entry, bool own) {
          const auto add = [&](Unknown to, Unknown from) {
            double* x = (response_slopes_[to.response].*member).data() + to.offset;
            const double* y = (responses_[from.response].*member).data() + from.offset;
            if (count == 1) *x += weight * sum * *y;
            if (count > 1) kernels_.add_scaled(x, y, weight * sum, count);
          };
          add(a, b);
          add(b, a);
          sum -= own ? entry / 2 : entry;
        });
  }
}

/// Adds `weight` times the derivatives of by.noise . signal.noise - by.head . signal.head, with
/// `by` held still.
void Whitening::pull_back(const Signal& signal, const Signal& by, double weight) {
  const double* x = signal.divided.data();
  const std::size_t length = signal.divided.size();
  for (std::size_t k = 1; k < ar_.size(); ++k) {
    const std::size_t lag = ar_[k].lag;
    ar_slopes_[k] += weight * (kernels_.dot(by.noise.data() + lag, x, length - lag) -
                               kernels_.dot(by.head.data() + (p_ - lag), x, lag));
  }
  if (q_ == 0) return;
  scratch_ = by.noise;
  for (const auto [lag, coefficient] : std::span(ar_).subspan(1)) {
    kernels_.add_scaled(scratch_.data(), by.noise.data() + lag, coefficient, length - lag);
    kernels_.add_scaled(scratch_.data(), by.head.data() + (p_ - lag), -coefficient, lag);
  }
  divide({&scratch_.back(), -1, length});
  for (std::size_t k = 1; k < ma_.size(); ++k)
    ma_slopes_[k] -= weight * kernels_.dot(scratch_.data() + ma_[k].lag, x, length - ma_[k].lag);
}

void Whitening::differentiate(double weight, Factors& slopes) {
  ar_slopes_.assign(ar_.size(), 0);
  ma_slopes_.assign(ma_.size(), 0);
  for (Signal& by : std::span(response_slopes_).first(response_count_)) {
    by.noise.assign(reach_, 0);
    by.head.assign(p_, 0);
  }
  double pieces = 0;
  for (std::size_t k = 0; k < works_.size(); ++k) {
    const double own = series_.pieces()[k].weight;
    pieces += own;
    // The unknowns are at their best values, so how those move does not matter.
    pull_back(works_[k].signals[0], works_[k].signals[0], 2 * own * weight);
    add_response_slopes(works_[k], own);
  }
  for (std::size_t k = 0; k < response_count_; ++k)
    pull_back(responses_[k], response_slopes_[k], 2);

  const std::span<const long double> covariances = process_.autocovariances(beyond(p_, 1));
  for (std::size_t k = 1; k < ar_.size(); ++k) {
    long double sum = 0;
    for (const auto [lag, coefficient] : std::span(ar_).subspan(1))
      sum += covariances[distance(ar_[k].lag, lag)] * coefficient * static_cast<double>(lag);
    ar_slopes_[k] += 2 * pieces * static_cast<double>(sum);
  }
  split_slopes(ar_slopes_, *factors_, ar, seasonal_ar, slopes);
  split_slopes(ma_slopes_, *factors_, ma, seasonal_ma, slopes);
}

}  // namespace markovkit::detail::arima
