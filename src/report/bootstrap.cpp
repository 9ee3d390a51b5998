// The bootstrap as a table and as JSON.

#include "io/json_text.hpp"
#include "markovkit/judging_results.hpp"
#include "report/estimates.hpp"
#include "report/text_table.hpp"

namespace markovkit {

Description description_of(const Bootstrap& bootstrap) {
  return detail::remark(fmt::format("Parametric bootstrap: {} of {} replicates used",
                                    bootstrap.samples.shape()[0], bootstrap.replicates)) +
         description_of(static_cast<const StandardErrors&>(bootstrap));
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
