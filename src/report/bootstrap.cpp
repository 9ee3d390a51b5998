// The bootstrap as a table and as JSON.

#include "io/json_text.hpp"
#include "markovkit/judging_results.hpp"
#include "report/estimates.hpp"

namespace markovkit {

std::string Bootstrap::summary() const {
  return fmt::format("Parametric bootstrap: {} of {} replicates used\n{}", samples.shape()[0],
                     replicates, StandardErrors::summary());
}

std::string to_json(const Bootstrap& bootstrap) {
  detail::json_text::Members members = detail::members_of(bootstrap);
  members.insert(members.end(), {{"replicates", std::to_string(bootstrap.replicates)},
                                 {"failed", std::to_string(bootstrap.failed)},
                                 {"collapsed", std::to_string(bootstrap.collapsed)},
                                 {"unconverged", std::to_string(bootstrap.unconverged)}});
  return detail::json_text::object(members) + '\n';
}

}  // namespace markovkit
