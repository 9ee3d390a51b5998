#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "markovkit/profile.hpp"
#include "profile/calibration.hpp"
#include "profile/residues.hpp"

namespace markovkit {
namespace {

using detail::fail;

void check_profile_emissions(ProfileParameters& model) {
  const std::vector<double>& background = detail::profile::residues(model.alphabet).background;
  const Shape& shape = model.matches.shape();
  if (shape.size() != 2 || shape[0] == 0 || shape[1] != background.size()) {
    fail("matches has the shape {}; it needs a row for each position, over {}", to_string(shape),
         residues_of(model.alphabet));
  }
  detail::check_limit("the number of positions in the profile", shape[0], Profile::max_length);
  const Shape between = {shape[0] + 1, shape[1]};
  if (model.insertions.rank() == 0) {
    model.insertions = Array<double>::uninitialized(between);
    for (std::size_t k = 0; k < between[0]; ++k) {
      std::ranges::copy(background, model.insertions.row(k).begin());
    }
  }
  if (model.insertions.shape() != between) {
    fail("insertions has the shape {}, not {}", to_string(model.insertions.shape()),
         to_string(between));
  }
  detail::check_distributions("matches", model.matches);
  detail::check_distributions("insertions", model.insertions);
}

void check_profile_transitions(Array<double>& transitions, std::size_t length) {
  if (transitions.shape() != Shape{length + 1, ProfileMove::count}) {
    fail("transitions has the shape {}, not {} x 7", to_string(transitions.shape()), length + 1);
  }
  detail::check_entries("transitions", transitions, detail::is_probability, "a probability");
  for (std::size_t k = 0; k <= length; ++k) {
    const std::span<double> row = transitions.row(k);
    if (!detail::rescale_to_one(row.first(3)) || !detail::rescale_to_one(row.subspan(3, 2)) ||
        !detail::rescale_to_one(row.last(2))) {
      fail(
          "transitions[{}]: the three moves from the match state, the two from the insert state "
          "and the two from the delete state must each sum to one",
          k);
    }
  }
}

void check_profile_notes(const ProfileParameters& model) {
  const std::size_t length = model.matches.shape()[0];
  if (model.name.empty()) fail("the profile's name is empty");
  if (!model.alignment_columns.empty() && model.alignment_columns.size() != length) {
    fail("there are {} alignment_columns for {} positions", model.alignment_columns.size(), length);
  }
  if (!std::isfinite(model.effective_sequences) || model.effective_sequences < 0) {
    fail("effective_sequences is {}; it must be finite, from 0 up", model.effective_sequences);
  }
  for (const std::vector<double>& pair : {model.gathering, model.trusted, model.noise}) {
    if (!pair.empty() && (pair.size() != 2 || !std::isfinite(pair[0] + pair[1]))) {
      fail("a cutoff is two finite scores, for a target and for a domain");
    }
  }
  if (!model.calibration) return;
  const auto& [ungapped, viterbi, forward] = *model.calibration;
  for (const ProfileCalibration::Law& law : {ungapped, viterbi, forward}) {
    if (!std::isfinite(law.location + law.slope) || law.slope <= 0) {
      fail("the calibration needs finite locations and positive slopes");
    }
  }
}

}  // namespace

Profile::Profile(ProfileParameters parameters, const Control& control) {
  check_profile_emissions(parameters);
  check_profile_transitions(parameters.transitions, parameters.matches.shape()[0]);
  check_profile_notes(parameters);
  if (!parameters.calibration) {
    parameters.calibration = detail::profile::calibrate(parameters, 0, control);
  }
  parameters_ = std::make_shared<const ProfileParameters>(std::move(parameters));
}

std::string Profile::consensus() const {
  const double conserved = parameters_->alphabet == ProfileAlphabet::protein ? 0.5 : 0.9;
  std::string letters;
  for (std::size_t k = 0; k < length(); ++k) {
    const std::span<const double> row = parameters_->matches.row(k);
    const auto top = std::ranges::max_element(row);
    const char letter = residues_of(parameters_->alphabet)[top - row.begin()];
    letters += *top >= conserved ? letter : static_cast<char>(letter - 'A' + 'a');
  }
  return letters;
}

double Profile::relative_entropy() const {
  return detail::profile::mean_relative_entropy(parameters_->matches, parameters_->alphabet);
}

}  // namespace markovkit
