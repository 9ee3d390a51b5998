#include "profile/calibration.hpp"

#include <array>
#include <functional>
#include <numbers>
#include <vector>

#include "markovkit/emission.hpp"
#include "profile/filter.hpp"
#include "profile/sweep.hpp"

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
constexpr std::size_t simulation_tasks = 20;
#endif
constexpr Simulation for_tail = {100, 100};
constexpr std::size_t tail_count = 80;
/// A Gumbel's location rests on every score, not just on the highest, so fewer will do.
constexpr Simulation for_ungapped = {16, 400};
/// Only other programs use this law, for their filters.
constexpr Simulation for_viterbi = {8, 200};

/// Draws residues of the background, five from each random number.
class RandomResidues {
 public:
  explicit RandomResidues(ProfileAlphabet alphabet) {
    const std::vector<double>& background = residues(alphabet).background;
    double below = background[0];
    for (std::size_t k = 0, residue = 0; k < codes_.size(); ++k) {
      const double place = (static_cast<double>(k) + 0.5) / static_cast<double>(codes_.size());
      while (below < place && residue + 1 < background.size()) below += background[++residue];
      codes_[k] = code_of_letter(residues_of(alphabet)[residue]);
    }
  }

  /// They are valid until `room` changes.
  std::vector<Sweep::Piece> draw(const Simulation& plan, Random& random,
                                 std::vector<std::uint8_t>& room) const {
    room.resize(plan.count * plan.length);
    std::uint64_t number = 0;
    for (std::size_t k = 0; k < room.size(); ++k, number >>= bits) {
      if (k % (64 / bits) == 0) number = random();
      room[k] = codes_[number % codes_.size()];
    }
    std::vector<Sweep::Piece> pieces;
    for (std::size_t n = 0; n < plan.count; ++n)
      pieces.push_back({Codes(room).subspan(n * plan.length, plan.length), plan.length});
    return pieces;
  }

 private:
  static constexpr unsigned bits = 12;
  std::array<std::uint8_t, 1U << bits> codes_ = {};
};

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
  const RandomResidues background(model.alphabet);
  std::vector<double> summed(simulation_tasks * for_tail.count);
  std::vector<double> best(simulation_tasks * for_viterbi.count);
  std::vector<double> ungapped(simulation_tasks * for_ungapped.count);

  Workers workers(control, simulation_tasks);
  workers.run(simulation_tasks, [&](std::size_t task) {
    const FlushToZero flush;
    Random random(seed * simulation_tasks + task);
    std::vector<std::uint8_t> room;
    const auto simulate = [&](const Simulation& plan, ProfileMethod method, double* scores) {
      const auto pieces = background.draw(plan, random, room);
      std::ranges::copy(Sweep::score(stripes, method, pieces, workers), scores + task * plan.count);
    };
    simulate(for_tail, ProfileMethod::forward, summed.data());
    simulate(for_viterbi, ProfileMethod::viterbi, best.data());
    std::size_t next = task * for_ungapped.count;
    for (const Sweep::Piece& piece : background.draw(for_ungapped, random, room))
      ungapped[next++] = filter.score(piece.codes, workers);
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
