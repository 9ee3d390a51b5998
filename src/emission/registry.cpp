// The families by name, and how each is built from named arrays.

#include <fmt/ranges.h>

#include "core/choices.hpp"
#include "core/fail.hpp"
#include "markovkit/emission/categorical.hpp"
#include "markovkit/emission/gaussian.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "markovkit/emission/poisson.hpp"

namespace markovkit {

using detail::fail;

namespace {

constexpr detail::Choices<Family, 4> families = {
    "emission family", {"categorical", "gaussian", "gaussian-mixture", "poisson"}};

constexpr detail::Choices<Covariance, 4> covariances = {"covariance",
                                                        {"full", "diagonal", "spherical", "tied"}};

void check_names(Family family, const Parameters& given,
                 std::initializer_list<std::string_view> required,
                 std::initializer_list<std::string_view> optional = {}) {
  std::vector<std::string_view> known(required);
  known.insert(known.end(), optional);
  for (const auto& entry : given) {
    if (std::ranges::find(known, entry.first) == known.end()) {
      fail("a {} emission has no parameter \"{}\"; it has {}", to_string(family), entry.first,
           fmt::join(known, ", "));
    }
  }
  for (const std::string_view name : required) {
    if (!given.contains(name)) fail("a {} emission needs \"{}\"", to_string(family), name);
  }
}

}  // namespace

std::string_view to_string(Family family) {
  return families.name(family);
}
Family parse_family(std::string_view name) {
  return families.parse(name);
}
std::string_view to_string(Covariance covariance) {
  return covariances.name(covariance);
}
Covariance parse_covariance(std::string_view name) {
  return covariances.parse(name);
}

std::shared_ptr<const Emission> Emission::with_parameters(Parameters parameters) const {
  return make_emission(family(), std::move(parameters), {symbols().begin(), symbols().end()});
}

std::shared_ptr<const Emission> make_emission(Family family, Parameters parameters,
                                              std::vector<Symbol> symbols) {
  if (family != Family::categorical && !symbols.empty()) {
    fail("a {} emission has no symbols", to_string(family));
  }
  switch (family) {
    case Family::categorical:
      check_names(family, parameters, {"probabilities"});
      return std::make_shared<Categorical>(std::move(parameters["probabilities"]),
                                           std::move(symbols));
    case Family::gaussian:
      check_names(family, parameters, {"means"}, {"variances", "covariances"});
      return std::make_shared<Gaussian>(parameters["means"], parameters["variances"],
                                        parameters["covariances"]);
    case Family::gaussian_mixture:
      check_names(family, parameters, {"weights", "means"}, {"variances", "covariances"});
      return std::make_shared<GaussianMixture>(std::move(parameters["weights"]),
                                               parameters["means"], parameters["variances"],
                                               parameters["covariances"]);
    case Family::poisson:
      check_names(family, parameters, {"rates"});
      return std::make_shared<Poisson>(std::move(parameters["rates"]));
  }
  fail("unknown emission family");
}

}  // namespace markovkit
