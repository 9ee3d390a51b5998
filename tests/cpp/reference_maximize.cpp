#include "reference_maximize.hpp"

#include <algorithm>
#include <cmath>

namespace reference {
namespace {

using Vector = std::vector<Real>;

/// A row for each row of the data.
Matrix weighted_posteriors(const mk::HMM& model, const mk::Sequences& data) {
  Matrix all;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    const Answers answers = recurse(model, log_densities(model.emission(), data, sequence));
    for (Vector row : answers.smoothed) {
      for (Real& value : row) value *= data.weights().empty() ? 1 : data.weights()[sequence];
      all.push_back(std::move(row));
    }
  }
  return all;
}

/// An array of weighted averages.
class Averages {
 public:
  explicit Averages(const mk::Array<double>& like)
      : shape_(like.shape()), sums_(like.size()), weights_(like.size()) {}

  void add(std::size_t entry, Real weight, Real value) {
    if (std::isnan(value)) return;
    sums_[entry] += weight * value;
    weights_[entry] += weight;
  }
  Real operator[](std::size_t entry) const { return sums_[entry] / weights_[entry]; }
  mk::Array<double> result() const {
    auto array = mk::Array<double>::uninitialized(shape_);
    for (std::size_t k = 0; k < array.size(); ++k) array[k] = static_cast<double>((*this)[k]);
    return array;
  }

 private:
  mk::Shape shape_;
  Vector sums_, weights_;
};

/// For an N x K array, each state's average of `value(row, k)`.
template <class Value>
mk::Array<double> state_averages(const mk::Array<double>& like, const Matrix& posteriors,
                                 const Value& value) {
  Averages averages(like);
  const std::size_t width = like.size() / like.shape()[0];
  for (std::size_t row = 0; row < posteriors.size(); ++row) {
    for (std::size_t k = 0; k < like.size(); ++k)
      averages.add(k, posteriors[row][k / width], value(row, k % width));
  }
  return averages.result();
}

/// The mean and covariance of a whole row, given the part of it that was observed.
struct Completion {
  Completion(const mk::Sequences& data, std::size_t row, const double* prior_mean,
             const double* prior_covariance)
      : size(data.columns()),
        mean(prior_mean, prior_mean + size),
        covariance(prior_covariance, prior_covariance + size * size) {
    for (std::size_t k = 0; k < size; ++k) {
      if (std::isnan(data.at(row, k))) continue;
      const Vector before = covariance;
      const Real surprise = data.at(row, k) - mean[k];
      for (std::size_t i = 0; i < size; ++i) {
        const Real slope = before[i * size + k] / before[k * size + k];
        mean[i] += slope * surprise;
        for (std::size_t j = 0; j < size; ++j)
          covariance[i * size + j] -= slope * before[k * size + j];
      }
    }
  }

  std::size_t size;
  Vector mean, covariance;
};

bool is_blank(const mk::Sequences& data, std::size_t row) {
  for (std::size_t column = 0; column < data.columns(); ++column) {
    if (!std::isnan(data.at(row, column))) return false;
  }
  return true;
}

/// With correlated columns a partly missing row is filled in. Other missing values are left out.
template <class Family>
mk::Parameters normals(const Family& family, const mk::Sequences& data, const Matrix& posteriors) {
  const std::size_t size = data.columns();
  const std::size_t count = posteriors[0].size();
  const mk::Parameters old = family.parameters();
  const std::string name = old.contains("covariances") ? "covariances" : "variances";
  const bool correlated = name == "covariances" && size > 1;
  const mk::Array<double> covariances = family.covariances();
  const auto for_each_row = [&](const auto& visit) {
    for (std::size_t at = 0; at < data.rows() * count; ++at) {
      if (is_blank(data, at / count)) continue;
      const std::size_t normal = at % count;
      Completion row(data, at / count, &family.means()[normal * size],
                     &covariances[normal * size * size]);
      for (std::size_t i = 0; i < size && !correlated; ++i) row.mean[i] = data.at(at / count, i);
      visit(normal, posteriors[at / count][normal], row);
    }
  };
  Averages means(family.means());
  for_each_row([&](std::size_t normal, Real weight, const Completion& row) {
    for (std::size_t i = 0; i < size; ++i) means.add(normal * size + i, weight, row.mean[i]);
  });
  Averages spread(old.at(name));
  const std::size_t entries = old.at(name).size();
  for_each_row([&](std::size_t normal, Real weight, const Completion& row) {
    for (std::size_t k = 0; k < size * size; ++k) {
      const std::size_t i = k / size;
      const std::size_t j = k % size;
      const Real product =
          (row.mean[i] - means[normal * size + i]) * (row.mean[j] - means[normal * size + j]);
      if (correlated) {
        spread.add(normal * (entries / size / size) / count * size * size + k, weight,
                   product + row.covariance[k]);
      } else if (i == j) {
        spread.add((normal * size + i) * entries / (count * size), weight, product);
      }
    }
  });
  return {{"means", means.result()}, {name, spread.result()}};
}

mk::Parameters mixtures(const mk::GaussianMixture& family, const mk::Sequences& data,
                        const Matrix& posteriors) {
  const std::size_t count = family.weights().size();
  const std::size_t size = data.columns();
  const mk::Gaussian components(mk::Array<double>::from({count, size}, family.means()), {},
                                mk::Array<double>::from({count, size, size}, family.covariances()));
  std::vector<double> values;
  for (std::size_t k = 0; k < data.rows() * size; ++k)
    values.push_back(data.at(k / size, k % size));
  const mk::Sequences unlabelled(values, {}, size);
  const Matrix of_states = log_densities(family, unlabelled, 0);
  Matrix shares = log_densities(components, unlabelled, 0);
  Averages weights(family.weights());
  for (std::size_t row = 0; row < data.rows(); ++row) {
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t state = k / family.components();
      const Real share = family.weights()[k] * std::exp(shares[row][k] - of_states[row][state]);
      weights.add(k, posteriors[row][state], share);
      shares[row][k] = posteriors[row][state] * share;
    }
  }
  mk::Parameters all = normals(family, data, shares);
  all.emplace("weights", weights.result());
  return all;
}

}  // namespace

mk::Parameters maximize(const mk::HMM& model, const mk::Sequences& data) {
  const Matrix posteriors = weighted_posteriors(model, data);
  const mk::Emission* emission = &model.emission();
  if (const auto* family = dynamic_cast<const mk::Categorical*>(emission)) {
    const auto is_symbol = [&](std::size_t row, std::size_t symbol) {
      return std::isnan(data.at(row))                      ? NAN
             : data.at(row) == static_cast<double>(symbol) ? 1.0
                                                           : 0.0;
    };
    return {{"probabilities", state_averages(family->probabilities(), posteriors, is_symbol)}};
  }
  if (const auto* family = dynamic_cast<const mk::Poisson*>(emission)) {
    const auto value = [&](std::size_t row, std::size_t column) { return data.at(row, column); };
    return {{"rates", state_averages(family->rates(), posteriors, value)}};
  }
  if (const auto* family = dynamic_cast<const mk::Gaussian*>(emission))
    return normals(*family, data, posteriors);
  return mixtures(dynamic_cast<const mk::GaussianMixture&>(*emission), data, posteriors);
}

}  // namespace reference
