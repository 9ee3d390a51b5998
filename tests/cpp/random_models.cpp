#include "random_models.hpp"

#include "kernels/targets.hpp"

#include <hwy/targets.h>

#include <cmath>
#include <numeric>

#include "other_families.hpp"

void on_every_target(const std::function<void()>& test) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

testing::AssertionResult close(std::span<const double> expected, std::span<const double> actual,
                               double tolerance) {
  if (expected.size() != actual.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t k = 0; k < expected.size(); ++k) {
    if (std::abs(expected[k] - actual[k]) <= tolerance * std::max(1.0, std::abs(expected[k])))
      continue;
    return testing::AssertionFailure() << "entry " << k << ": expected " << expected[k]
                                       << ", off by " << actual[k] - expected[k];
  }
  return testing::AssertionSuccess();
}

std::vector<Kind> all_kinds() {
  using enum mk::Family;
  using enum mk::Covariance;
  return {{categorical, diagonal, 3},
          {categorical, diagonal, 7},
          {categorical, diagonal, 21},
          {poisson, diagonal, 1},
          {poisson, diagonal, 3},
          {gaussian, diagonal, 1},
          {gaussian, diagonal, 9},
          {gaussian, spherical, 3},
          {gaussian, full, 1},
          {gaussian, full, 2},
          {gaussian, full, 7},
          {gaussian, tied, 5},
          {gaussian_mixture, diagonal, 1},
          {gaussian_mixture, spherical, 2},
          {gaussian_mixture, full, 3},
          {gaussian_mixture, tied, 2}};
}

std::vector<Kind> regression_kinds() {
  using enum mk::Family;
  using enum mk::Covariance;
  return {{gaussian_regression, diagonal, 1}, {gaussian_regression, spherical, 2},
          {gaussian_regression, full, 3},     {gaussian_regression, tied, 2},
          {poisson_regression, diagonal, 2},  {logistic_regression, diagonal, 6}};
}

std::string name_of(const Kind& kind) {
  std::string name = std::string(to_string(kind.family)) + "_" + std::to_string(kind.size);
  if (name.starts_with("gaussian")) name.append("_").append(to_string(kind.covariance));
  std::ranges::replace(name, '-', '_');
  return name;
}

namespace {

void normalize_rows(mk::Array<double>& matrix) {
  for (std::size_t index = 0; index < matrix.shape()[0]; ++index) {
    const auto row = matrix.row(index);
    const double sum = std::reduce(row.begin(), row.end());
    for (double& value : row) value /= sum;
  }
}

}  // namespace

mk::Array<double> Maker::filled(mk::Shape shape, double low, double high) {
  auto array = mk::Array<double>::uninitialized(std::move(shape));
  for (double& value : array) value = uniform(low, high);
  return array;
}

mk::Array<double> Maker::distributions(std::size_t rows, std::size_t size, double sharpness) {
  auto matrix = filled({rows, size}, -sharpness, 0);
  for (double& value : matrix) value = std::exp(value);
  normalize_rows(matrix);
  return matrix;
}

mk::Array<double> Maker::transitions(std::size_t states, Structure structure) {
  auto matrix = filled({states, states}, 0.1, 1);
  for (std::size_t i = 0; i < states; ++i) {
    for (std::size_t j = 0; j < states; ++j) {
      const bool next = j == (i + 1) % states;
      const auto factor = [&]() -> double {
        switch (structure) {
          case Structure::dense:
            return 1;
          case Structure::sticky:
            return i == j ? 1 : 1e-4;
          case Structure::zeros:
            return next || uniform() < 0.5;
          case Structure::tiny:
            return i == j ? 1 : std::array{0.0, 1e-250, 1e-310, 1e-30, 0.1}[between(0, 4)];
          case Structure::left_to_right:
            return i == j ? 1 : j == i + 1 ? 0.01 : 0;
          case Structure::blocks:
            return i % 2 == j % 2;
          case Structure::cycle:
            return next;
          case Structure::banded:
            return i <= j + 1 && j <= i + 1;
          case Structure::sparse:
            return next || between(0, states) < 2;
        }
        return 0;
      };
      matrix(i, j) *= factor();
    }
  }
  normalize_rows(matrix);
  return matrix;
}

mk::Array<double> Maker::covariances(mk::Shape leading, std::size_t columns) {
  leading.insert(leading.end(), 2, columns);
  auto all = mk::Array<double>::filled(leading, 0);
  for (double* matrix = all.begin(); matrix != all.end(); matrix += columns * columns) {
    const auto root = filled({columns, columns}, -0.7, 0.7);
    for (std::size_t at = 0; at < columns * columns; ++at) {
      const auto left = root.row(at / columns);
      matrix[at] = std::inner_product(left.begin(), left.end(), root.row(at % columns).begin(),
                                      at % (columns + 1) == 0 ? 0.4 : 0.0);
    }
  }
  return all;
}

std::shared_ptr<const mk::Emission> Maker::regression(std::size_t states, const Kind& kind,
                                                      double separation) {
  mk::Parameters parameters;
  auto coefficients = filled({states, kind.size, 3}, -1, 1);
  auto intercepts = filled({states, kind.size}, -separation, separation);
  if (kind.family == mk::Family::gaussian_regression) {
    parameters = emission(states, {mk::Family::gaussian, kind.covariance, kind.size}, separation)
                     ->parameters();
    intercepts = parameters.extract("means").mapped();
  }
  for (std::size_t k = 0; k < intercepts.size(); ++k)
    coefficients[3 * k] =
        kind.family == mk::Family::poisson_regression ? 2 + intercepts[k] / 2 : intercepts[k];
  parameters["coefficients"] = coefficients;
  return mk::make_emission(kind.family, parameters);
}

mk::Inputs Maker::inputs(const mk::Emission& emission, std::size_t rows) {
  const std::size_t count = emission.regressor_count();
  return count > 0 ? mk::Inputs{.regressors = {filled({rows, count}, -1, 1), count}} : mk::Inputs();
}

std::shared_ptr<const mk::Emission> Maker::emission(std::size_t states, const Kind& kind,
                                                    double separation) {
  if (to_string(kind.family).ends_with("regression")) return regression(states, kind, separation);
  if (auto other = other_emission(*this, states, kind, separation)) return other;
  if (kind.family == mk::Family::categorical) {
    return mk::make_emission(
        kind.family,
        {{"probabilities", distributions(states, kind.size, std::min(2 * separation, 600.0))}});
  }
  const double range = separation * static_cast<double>(states);
  if (kind.family == mk::Family::poisson) {
    auto rates = filled({states, kind.size}, 1, 1 + range / 2);
    for (double& rate : rates) rate *= rate;
    return mk::make_emission(kind.family, {{"rates", rates}});
  }
  mk::Parameters parameters;
  mk::Shape leading = {states};
  if (kind.family == mk::Family::gaussian_mixture) {
    leading.push_back(3);
    parameters["weights"] = distributions(states, 3, 1);
  }
  mk::Shape shape = leading;
  shape.push_back(kind.size);
  parameters["means"] = filled(shape, 0, range);
  if (kind.covariance == mk::Covariance::tied) leading.pop_back();
  if (kind.covariance == mk::Covariance::tied || kind.covariance == mk::Covariance::full) {
    parameters["covariances"] = covariances(leading, kind.size);
  } else {
    parameters["variances"] =
        filled(kind.covariance == mk::Covariance::diagonal ? shape : leading, 0.5, 2);
  }
  return mk::make_emission(kind.family, parameters);
}

mk::HMM Maker::model(std::size_t states, Structure structure, const Kind& kind, double separation) {
  auto start = filled({states}, 0.1, 1);
  for (std::size_t state = 1; state < states; ++state) {
    if (structure == Structure::left_to_right || (structure == Structure::zeros && uniform() < 0.5))
      start[state] = 0;
    if (structure == Structure::tiny)
      start[state] *= std::array{1.0, 1e-250, 1e-315}[between(0, 2)];
  }
  const double sum = std::reduce(start.begin(), start.end());
  for (double& value : start) value /= sum;
  const mk::Array<double> matrix = transitions(states, structure);
  return {start, matrix, emission(states, kind, separation)};
}

mk::Sequences Maker::data(const mk::HMM& source, const std::vector<std::size_t>& lengths,
                          double missing) {
  std::vector<double> values;
  const std::size_t columns = source.emission().columns();
  const mk::Inputs given = inputs(source.emission(), std::reduce(lengths.begin(), lengths.end()));
  for (const std::size_t length : lengths) {
    const mk::Draw draw =
        source.sample(given.slice(values.size() / columns, length), length, random_());
    values.insert(values.end(), draw.observations.begin(), draw.observations.end());
  }
  for (double& value : values) {
    if (uniform() < missing) value = NAN;
  }
  return mk::Sequences(std::move(values), lengths, columns).with_inputs(given);
}

mk::Sequences Maker::hostile_data(const mk::HMM& model, const std::vector<std::size_t>& lengths,
                                  double missing) {
  const std::size_t states = model.states();
  auto matrix = mk::Array<double>::filled({states, states}, 1);
  const double stay = std::sqrt(static_cast<double>(lengths[0] * states));
  for (std::size_t state = 0; state < states; ++state) matrix(state, state) = stay;
  normalize_rows(matrix);
  const auto start = mk::Array<double>::filled({states}, 1 / static_cast<double>(states));
  return data({start, matrix, model.shared_emission()}, lengths, missing);
}
