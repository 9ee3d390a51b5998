#include "profile/calibration.hpp"

#include <functional>
#include <numbers>
#include <vector>

#include "core/probabilities.hpp"
#include "profile/stripes.hpp"

namespace markovkit::detail::profile {
namespace {

/// Each task scores so many sequences of such a length.
struct Simulation {
  std::size_t count;
  std::size_t length;
};

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr std::size_t simulation_tasks = 1;
#else
constexpr std::size_t simulation_tasks = 40;
#endif
constexpr Simulation for_tail = {100, 100};
/// A Gumbel's location rests on every score, not just on the highest, so fewer will do.
constexpr Simulation for_gumbels = {8, 400};
constexpr std::size_t tail_count = 80;

/// By maximum likelihood.
ProfileCalibration::Law gumbel_with_slope(const std::vector<double>& scores, double slope) {
  double sum = 0;
  double count = 0;
  for (const double score : scores) {
    if (!std::isfinite(score)) continue;
    sum += std::exp(-slope * score);
    ++count;
  }
  return {count > 0 ? -std::log(sum / count) / slope : 0, slope};
}

ProfileCalibration::Law tail_with_slope(std::vector<double> scores, double slope) {
  std::ranges::nth_element(scores, scores.begin() + tail_count, std::greater());
  const double share = static_cast<double>(tail_count + 1) / static_cast<double>(scores.size() + 1);
  return {scores[tail_count] + std::log(share) / slope, slope};
}

}  // namespace

ProfileCalibration calibrate(const ProfileParameters& model, std::uint64_t seed,
                             const Control& control) {
  const Array<double> odds = match_odds(model);
  const Stripes stripes(model, odds, false);
  const UngappedFilter filter(odds);
  const IndexSampler background(Array<double>(residues(model.alphabet).background));
  const std::string_view letters = residues_of(model.alphabet);
  std::vector<double> ungapped(simulation_tasks * for_gumbels.count);
  std::vector<double> best(ungapped.size());
  std::vector<double> summed(simulation_tasks * for_tail.count);

  Workers workers(control, simulation_tasks);
  workers.run(simulation_tasks, [&](std::size_t task) {
    const FlushToZero flush;
    Random random(seed * simulation_tasks + task);
    const auto simulate = [&](const Simulation& plan, const auto& score) {
      std::vector<std::uint8_t> codes(plan.length);
      for (std::size_t n = task * plan.count; n < (task + 1) * plan.count; ++n) {
        for (std::uint8_t& code : codes) code = code_of_letter(letters[background.draw(0, random)]);
        score(n, codes);
      }
    };
    Sweep forward(stripes, ProfileMethod::forward, workers);
    Sweep viterbi(stripes, ProfileMethod::viterbi, workers);
    simulate(for_tail, [&](std::size_t n, Codes codes) { summed[n] = forward.score(codes); });
    simulate(for_gumbels, [&](std::size_t n, Codes codes) {
      best[n] = viterbi.score(codes);
      ungapped[n] = filter.score(codes, workers);
    });
    workers.advance(1);
  });

  // Alignments are cut short at the ends of a profile that holds little information.
  const double information =
      static_cast<double>(stripes.length()) * mean_relative_entropy(model.matches, model.alphabet);
  const double slope = std::numbers::ln2 + 1.44 / std::max(information, 1.0);
  return {gumbel_with_slope(ungapped, slope), gumbel_with_slope(best, slope),
          tail_with_slope(std::move(summed), slope)};
}

}  // namespace markovkit::detail::profile
