#include "hmm/coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/interrupt.hpp"
#include "emission/registry.hpp"
#include "emission/states.hpp"
#include "transition/edges.hpp"
#include "transition/logit.hpp"

namespace markovkit::detail {
namespace {

/// The most that a log-variance moves in one extrapolation, and the least share of a root it keeps.
constexpr double most_log_change = 2;
constexpr double least_root_share = 0.05;

/// All parameters of a model by name, as arrays that can be changed.
struct Parts {
  explicit Parts(const HMM& model)
      : start(model.start()),
        transitions(free_values(model.transitions())),
        end(model.end()),
        emission(model.emission().parameters()),
        arrays(model.emission().arrays()),
        varying(model.transitions().varies()) {}

  /// Calls `visit(name, domain, values)` for each array, always in the same order.
  template <class Visit>
  void for_each(const Visit& visit) {
    heed_interrupts_before(transitions.size());
    visit("start", Domain::distribution, start);
    visit(varying ? "logits" : "transitions", varying ? Domain::real : Domain::distribution,
          transitions);
    heed_interrupts_before(transitions.size());
    visit("end", Domain::probability, end);
    for (const ArraySpec& array : arrays)
      visit(array.name, array.domain, emission.find(array.name)->second);
  }

  HMM build(const HMM& like) && {
    return like.with_parameters(std::move(start), with_free_values(like.transitions(), transitions),
                                like.emission().with_parameters(std::move(emission)),
                                std::move(end));
  }

  Array<double> start, transitions, end;
  Parameters emission;
  std::vector<ArraySpec> arrays;
  bool varying;
};

/// Calls `visit(entry, diagonal of its row, diagonal of its column)` in a stack of square matrices.
template <class Visit>
void for_each_entry(const Array<double>& matrices, const Visit& visit) {
  const std::size_t size = matrices.shape().back();
  for (std::size_t first = 0; first < matrices.size(); first += size * size) {
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j)
        visit(first + i * size + j, first + i * (size + 1), first + j * (size + 1));
    }
  }
}

std::vector<double> encode(Domain domain, const Array<double>& values) {
  std::vector<double> point(values.begin(), values.end());
  if (domain == Domain::covariance) {
    for_each_entry(values, [&](std::size_t at, std::size_t i, std::size_t j) {
      point[at] = i == j ? std::log(values[at])
                         : values[at] / (std::sqrt(values[i]) * std::sqrt(values[j]));
    });
  } else if (domain != Domain::real) {
    for (double& value : point)
      value = domain == Domain::positive ? std::log(value) : std::sqrt(value);
  }
  return point;
}

double decode(Domain domain, double value, double from, double to) {
  if (to == from) return value;
  if (domain == Domain::real) return to;
  if (domain == Domain::positive)
    return value * std::exp(std::clamp(to - from, -most_log_change, most_log_change));
  const double root = std::max(to, least_root_share * from);
  const double moved = value == 0 ? 0 : std::max(root * root, std::min(value, 1e-100));
  return domain == Domain::probability ? std::min(moved, (1 + value) / 2) : moved;
}

Array<double> decode(Domain domain, const Array<double>& values, std::span<const double> to) {
  const std::vector<double> from = encode(domain, values);
  Array<double> moved = values;
  if (domain != Domain::covariance) {
    for (std::size_t at = 0; at < values.size(); ++at)
      moved[at] = decode(domain, values[at], from[at], to[at]);
    return moved;
  }
  for_each_entry(values, [&](std::size_t at, std::size_t i, std::size_t j) {
    if (i == j) moved[at] = decode(Domain::positive, values[at], from[at], to[at]);
  });
  for_each_entry(values, [&](std::size_t at, std::size_t i, std::size_t j) {
    if (i != j && (to[at] != from[at] || moved[i] != values[i] || moved[j] != values[j]))
      moved[at] = to[at] * (std::sqrt(moved[i]) * std::sqrt(moved[j]));
  });
  return moved;
}

/// Rescales the entries that have moved to their former total.
void keep_total(std::span<const double> before, std::span<double> after) {
  double was = 0;
  double is = 0;
  for (std::size_t k = 0; k < before.size(); ++k) {
    if (after[k] != before[k]) was += before[k], is += after[k];
  }
  for (std::size_t k = 0; k < before.size(); ++k) {
    if (after[k] != before[k]) after[k] *= was / is;
  }
}

/// The standard deviation that goes with each mean.
std::vector<double> deviations_of(const Parameters& emission) {
  const Array<double>& means = emission.at("means");
  const bool matrices = emission.contains("covariances");
  const Array<double>& spread = emission.at(matrices ? "covariances" : "variances");
  const std::size_t columns = matrices ? spread.shape().back() : 1;
  const std::size_t sharing = means.size() * columns / spread.size();
  std::vector<double> deviations(means.size());
  for (std::size_t at = 0; at < means.size(); ++at) {
    const std::size_t matrix = at / columns / sharing;
    deviations[at] = std::sqrt(spread[matrix * columns * columns + at % columns * (columns + 1)]);
  }
  return deviations;
}

void add_roots(const Evidence& evidence, std::vector<double>& metric) {
  for (const double information : evidence.information) metric.push_back(std::sqrt(information));
}

/// The same for an array whose coordinates may be its logs or roots.
void add_roots(const Evidence& evidence, Domain domain, const Array<double>& values,
               std::vector<double>& metric) {
  add_roots(evidence, metric);
  const auto own = std::span(metric).last(values.size());
  for (std::size_t at = 0; at < own.size(); ++at) {
    if (domain != Domain::real)
      own[at] *= domain == Domain::positive ? values[at] : 2 * std::sqrt(values[at]);
    if (!std::isfinite(own[at])) own[at] = 0;
  }
}

}  // namespace

std::vector<double> visits_of(const HMM& model, const Statistics& statistics) {
  std::vector<double> visits = statistics.end;
  for_each_edge(model.transitions(), [&](std::size_t from, std::size_t, std::size_t edge) {
    visits[from] += statistics.transitions[edge];
  });
  return visits;
}

std::vector<double> coordinates_of(const HMM& model) {
  std::vector<double> point;
  Parts(model).for_each([&](std::string_view, Domain domain, const Array<double>& values) {
    const std::vector<double> part = encode(domain, values);
    point.insert(point.end(), part.begin(), part.end());
  });
  return point;
}

std::vector<double> metric_of(const HMM& model, const Statistics& statistics) {
  std::vector<double> roots = visits_of(model, statistics);
  const double all = std::sqrt(std::reduce(roots.begin(), roots.end()));
  for (double& visits : roots) visits = std::sqrt(visits);
  const double sequences = std::reduce(statistics.start.begin(), statistics.start.end());
  std::vector<double> metric(model.states(), 2 * std::sqrt(sequences));
  for_each_edge(model.transitions(), [&](std::size_t from, std::size_t, std::size_t) {
    if (!model.transitions().varies()) metric.push_back(2 * roots[from]);
  });
  if (!statistics.logits.empty()) {
    add_roots(logit_predictors(model.transitions(), statistics.logits, model.rules()["logits"])
                  .evidence(),
              metric);
  }
  Parts parts(model);
  // The weights of the states are all that a Gaussian needs, which saves working out its evidence.
  const bool normal = parts.emission.contains("means") &&
                      entry_of(model.emission().family()).takes(FamilyEntry::covariance);
  std::vector<Evidence> evidence;
  const auto evidence_for = [&](std::string_view name) -> const Evidence& {
    if (evidence.empty()) evidence = model.emission().evidence(statistics.emission, model.rules());
    return evidence[std::ranges::find(parts.arrays, name, &ArraySpec::name) - parts.arrays.begin()];
  };
  parts.for_each([&](std::string_view name, Domain domain, const Array<double>& values) {
    if (name == "start" || name == "transitions" || name == "logits") return;
    const bool shared = is_shared(model.emission(), name, values);
    const std::size_t each = values.size() / model.states();
    if (name != "end" && !normal && domain != Domain::distribution && domain != Domain::covariance)
      return add_roots(evidence_for(name), domain, values, metric);
    const auto deviations =
        domain == Domain::real ? deviations_of(parts.emission) : std::vector<double>();
    const double scale = domain == Domain::positive || domain == Domain::covariance ? 0.7 : 2;
    for (std::size_t at = 0; at < values.size(); ++at) {
      metric.push_back((shared ? all : roots[at / each]) *
                       (domain == Domain::real ? 1 / deviations[at] : scale));
    }
  });
  return metric;
}

std::optional<HMM> model_at(const HMM& like, std::span<const double> point) {
  Parts parts(like);
  parts.for_each([&](std::string_view name, Domain domain, Array<double>& values) {
    Array<double> moved = decode(domain, values, point.first(values.size()));
    point = point.subspan(values.size());
    if (name == "start") {
      keep_total(values, moved);
    } else if (name == "transitions") {
      for (std::size_t from = 0; from < like.states(); ++from)
        keep_total(row_of(like.transitions(), values, from),
                   row_of(like.transitions(), moved, from));
    } else if (domain == Domain::distribution) {
      for (std::size_t row = 0; row < values.shape()[0]; ++row)
        keep_total(values.row(row), moved.row(row));
    }
    values = std::move(moved);
  });
  try {
    return std::move(parts).build(like);
  } catch (const InputError&) {
    return {};  // Such as correlations that are not positive definite.
  }
}

HMM loosened(const HMM& model, const HMM& blank, double amount) {
  std::vector<Array<double>> targets;
  Parts(blank).for_each([&](std::string_view, Domain, Array<double>& values) {
    targets.push_back(std::move(values));
  });
  Parts parts(model);
  auto target = targets.begin();
  parts.for_each([&](std::string_view, Domain domain, Array<double>& values) {
    const bool loosens = domain == Domain::distribution || domain == Domain::probability ||
                         domain == Domain::non_negative;
    if (values.empty()) values = *target;
    for (std::size_t at = 0; at < values.size() && loosens; ++at)
      values[at] += amount * ((*target)[at] - values[at]);
    ++target;
  });
  return std::move(parts).build(blank);
}

}  // namespace markovkit::detail
