// Enumeration checks a plain recursion, and that checks the vector kernels.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "markovkit/profile.hpp"
#include "profile/domains.hpp"
#include "profile/viterbi.hpp"
#include "random_models.hpp"

namespace markovkit::detail::profile {
namespace {

using Move = ProfileMove;
/// Its range holds scores of thousands of bits without any scaling.
using Weight = long double;

/// A high power makes some moves nearly certain, deletions among them.
Profile random_profile(std::size_t length, double power, Random& random) {
  const auto fill = [&](std::span<double> row) {
    for (double& p : row) p = std::pow(std::uniform_real_distribution(0.01, 1.0)(random), power);
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& p : row) p /= total;
  };
  ProfileParameters model = {.matches = Array<double>::uninitialized({length, 20}),
                             .transitions = Array<double>::uninitialized({length + 1, 7}),
                             .calibration = {{{-9, 0.7}, {-9, 0.7}, {-4, 0.7}}}};
  for (std::size_t k = 0; k <= length; ++k) {
    if (k < length) fill(model.matches.row(k));
    const std::span<double> row = model.transitions.row(k);
    for (const auto from : {row.first(3), row.subspan(3, 2), row.last(2)}) fill(from);
  }
  return Profile(std::move(model));
}

/// Each position has a favourite residue, and a deletion goes on between `first` and `last`.
Profile sharp_profile(std::size_t length, std::size_t first, std::size_t last, Random& random) {
  ProfileParameters model = random_profile(length, 30, random).parameters();
  for (std::size_t k = 0; k <= length; ++k) {
    const double stay = k > first && k < last ? 0.99 : 0.3;
    std::ranges::copy(std::array{0.9, 0.05, 0.05, 0.5, 0.5, 1 - stay, stay},
                      model.transitions.row(k).begin());
  }
  return Profile(std::move(model));
}

std::vector<std::uint8_t> random_codes(std::size_t length, Random& random) {
  std::vector<std::uint8_t> codes(length);
  for (std::uint8_t& code : codes) code = random() % code_count;
  return codes;
}

void append_consensus(const Profile& profile, std::vector<std::uint8_t>& codes) {
  for (const char letter : profile.consensus()) codes.push_back(code_of_letter(letter));
}

/// The local model, from its definition. Positions count from 1, as the rows of `transitions` do.
struct LocalModel {
  LocalModel(const Profile& profile, Codes target)
      : length(profile.length()),
        moves(profile.parameters().transitions),
        odds(match_odds(profile.parameters())),
        codes(target),
        loop(target.size() / (target.size() + 3.0L)),
        entry(length + 1, 1) {
    Weight total = 0;
    for (std::size_t k = 1; k <= length; ++k) {
      entry[k] =
          entry[k - 1] * (1 - moves(k - 1, Move::md)) + (1 - entry[k - 1]) * moves(k - 1, Move::dm);
      total += entry[k] * (length - k + 1);
    }
    for (Weight& value : entry) value /= total;
  }

  Weight emit(std::size_t i, std::size_t k) const { return odds(codes[i], k - 1); }
  double bits(Weight weight) const {
    const Weight stay = codes.size() / (codes.size() + 1.0L);
    return std::log2(weight / (std::pow(stay, codes.size()) * (1 - stay)));
  }

  double plain(ProfileMethod method) const {
    const auto join = [&](std::initializer_list<Weight> ways) {
      return method == ProfileMethod::viterbi ? std::max(ways)
                                              : std::accumulate(ways.begin(), ways.end(), 0.0L);
    };
    std::vector<Weight> match(length + 1), inserted = match, deleted = match;
    Weight before = 1;
    Weight after = 0;
    for (std::size_t i = 0; i < codes.size(); ++i) {
      for (std::size_t k = length; k > 0; --k) {
        inserted[k] = join({match[k] * moves(k, Move::mi), inserted[k] * moves(k, Move::ii)});
        match[k] = emit(i, k) * join({join({before, after}) * (1 - loop) * entry[k],
                                      match[k - 1] * moves(k - 1, Move::mm),
                                      inserted[k - 1] * moves(k - 1, Move::im),
                                      deleted[k - 1] * moves(k - 1, Move::dm)});
      }
      before *= loop;
      after *= loop;
      for (std::size_t k = 1; k <= length; ++k) {
        deleted[k] =
            join({match[k - 1] * moves(k - 1, Move::md), deleted[k - 1] * moves(k - 1, Move::dd)});
        after = join({after, match[k] / 2, deleted[k] / 2});
      }
    }
    return bits(after * (1 - loop));
  }

  double along(const std::vector<Trace>& traces) const {
    Weight weight = (1 - loop) * std::pow(loop, codes.size());
    for (const Trace& trace : traces) {
      std::size_t i = trace.start;
      std::size_t k = trace.profile_start + 1;
      weight *= (1 - loop) / 2 / std::pow(loop, trace.end - i) * entry[k] * emit(i, k);
      for (std::size_t n = 1; n < trace.states.size(); ++n) {
        const std::string move = trace.states.substr(n - 1, 2);
        weight *= moves(k, std::string_view("MM MI MD IM II DM DD").find(move) / 3);
        i += move[1] == 'D' ? 0 : 1;
        k += move[1] == 'I' ? 0 : 1;
        if (move[1] == 'M') weight *= emit(i, k);
      }
      EXPECT_EQ(i + 1, trace.end);
      EXPECT_EQ(k, trace.profile_end);
    }
    return bits(weight);
  }

  std::size_t length;
  Array<double> moves;
  Array<double> odds;
  Codes codes;
  Weight loop;
  std::vector<Weight> entry;
};

/// Walks every path. `i` residues have been emitted, those in `mask` by the profile.
struct EveryPath {
  explicit EveryPath(const LocalModel& local, unsigned closed_residues = 0)
      : model(local), closed(closed_residues), inside(local.codes.size()) {
    flank(0, 1, 0, false);
  }

  void flank(std::size_t i, Weight weight, unsigned mask, bool last) {
    const Weight leaving = weight * (1 - model.loop);
    if (i < inside.size()) flank(i + 1, weight * model.loop, mask, last);
    for (std::size_t k = 1; k <= model.length && !last; ++k) {
      enter('M', i, k, leaving * model.entry[k], mask);
    }
    if (!last || i < inside.size()) return;
    total += leaving;
    best = std::max(best, leaving);
    for (std::size_t j = 0; j < i; ++j) inside[j] += (mask >> j & 1U) * leaving;
  }

  void enter(char state, std::size_t i, std::size_t k, Weight weight, unsigned mask) {
    if (state != 'D') {
      if (i == inside.size() || (closed >> i & 1U) != 0) return;
      if (state == 'M') weight *= model.emit(i, k);
      mask |= 1U << i++;
    }
    for (const bool last : {false, true}) {
      if (state != 'I') flank(i, weight / 2, mask, last);
    }
    const std::string_view names = "MMMIMDIMIIDMDD";
    for (std::size_t move = 0; move < Move::count && k < model.length; ++move) {
      const char next = names[2 * move + 1];
      if (names[2 * move] != state) continue;
      enter(next, i, next == 'I' ? k : k + 1, weight * model.moves(k, move), mask);
    }
  }

  const LocalModel& model;
  unsigned closed;
  std::vector<Weight> inside;
  Weight total = 0;
  Weight best = 0;
};

class ProfileRecursions : public testing::Test {
 protected:
  void expect_plain_scores(const Profile& profile, Codes codes, double tolerance) {
    const LocalModel local(profile, codes);
    const double summed = local.plain(ProfileMethod::forward);
    const double best = local.plain(ProfileMethod::viterbi);
    const std::vector<std::uint8_t> reversed(codes.rbegin(), codes.rend());
    on_every_target([&] {
      const Scorer scorer(profile);
      const auto score = [&](const Stripes& stripes, ProfileMethod method, Codes target) {
        const Sweep::Piece piece = {target, target.size()};
        return Sweep::score(stripes, method, {&piece, 1}, workers)[0];
      };
      EXPECT_NEAR(score(scorer.ahead, ProfileMethod::forward, codes), summed, tolerance);
      EXPECT_NEAR(score(scorer.behind, ProfileMethod::forward, reversed), summed, tolerance);
      EXPECT_NEAR(score(scorer.ahead, ProfileMethod::viterbi, codes), best, tolerance);
      for (const std::size_t memory : {1, 1 << 20}) {
        const auto traces = best_path(scorer.ahead, codes, codes.size(), workers, memory);
        EXPECT_NEAR(local.along(traces), best, tolerance);
      }
    });
  }

  Random random{7};
  Control control;
  Workers workers{control, 1};
  FlushToZero flush;
};

TEST_F(ProfileRecursions, ThePlainOnesAndThePosteriorsAgreeWithEnumeration) {
  for (std::size_t trial = 0; trial < 20; ++trial) {
    const Profile profile = random_profile(1 + trial % 4, 2, random);
    std::vector<std::uint8_t> codes = random_codes(trial % 5, random);
    codes.push_back(0);
    const LocalModel local(profile, codes);
    const EveryPath paths(local);
    EXPECT_NEAR(local.plain(ProfileMethod::forward), local.bits(paths.total), 1e-12);
    EXPECT_NEAR(local.plain(ProfileMethod::viterbi), local.bits(paths.best), 1e-12);
    on_every_target([&] {
      const std::vector<float> inside = occupancy(Scorer(profile), codes, codes.size(), workers);
      for (std::size_t i = 0; i < codes.size(); ++i) {
        EXPECT_NEAR(inside[i], paths.inside[i] / paths.total, 1e-5);
      }
    });
  }
}

TEST_F(ProfileRecursions, WindowsKeepExactlyThePathsWhoseDomainsLieInThem) {
  const std::vector<Range> ranges = {{0, 2}, {3, 4}, {5, 8}};
  for (std::size_t trial = 0; trial < 12; ++trial) {
    // With its consensus in two windows, a sharp profile's best path passes through both.
    const Profile profile =
        trial % 2 == 0 ? random_profile(2, 2, random) : sharp_profile(2, 0, 0, random);
    std::vector<std::uint8_t> codes = {0, 2, 3, 4, 5, 6, 7, 8};
    for (std::size_t k = 0; k < 4 && trial % 4 == 1; ++k)
      codes[k < 2 ? k : k + 4] = code_of_letter(profile.consensus()[k % 2]);
    const LocalModel local(profile, codes);
    const EveryPath paths(local, 0b0001'0100);
    const Scorer scorer(profile);
    std::vector<Sweep::Piece> pieces;
    for (const Range& range : ranges) pieces.push_back({range.of(codes), codes.size()});
    const Windows windows(codes, ranges,
                          Sweep::score(scorer.ahead, ProfileMethod::forward, pieces, workers));
    EXPECT_NEAR(windows.forward(), local.bits(paths.total), 1e-5);
    EXPECT_NEAR(windows.best(scorer.ahead, workers).bits, local.bits(paths.best), 1e-5);
    for (std::size_t k = 0; k < ranges.size(); ++k) {
      std::size_t i = ranges[k].start;
      for (const float inside : occupancy(scorer, pieces[k].codes, codes.size(), workers))
        EXPECT_NEAR(windows.share(k) * inside, paths.inside[i++] / paths.total, 1e-5);
    }
  }
}

TEST_F(ProfileRecursions, TargetsThatTakeTurnsScoreAsTheyDoAlone) {
  const Profile profile = random_profile(37, 4, random);
  ProfileTargets targets;
  for (std::size_t k = 0; k < 23; ++k) {
    std::string& letters = targets.sequences.emplace_back();
    for (const std::uint8_t code : random_codes(k * 7 % 40, random))
      letters += letter_of_code(code);
    if (k % 5 == 1) letters += profile.consensus();
  }
  for (const ProfileMethod method : {ProfileMethod::forward, ProfileMethod::viterbi}) {
    const Array<double> together = profile.score(targets, method);
    for (std::size_t k = 0; k < together.size(); ++k)
      EXPECT_EQ(together[k], profile.score({{targets.sequences[k]}}, method)[0]);
  }
}

TEST_F(ProfileRecursions, TheVectorOnesAgreeWithThePlainOnesAtEveryPadding) {
  for (const std::size_t length : {1, 2, 3, 7, 8, 9, 15, 16, 17, 32, 33, 70, 130}) {
    for (const double power : {1, 4}) {
      const Profile profile = random_profile(length, power, random);
      std::vector<std::uint8_t> codes = random_codes(random() % 60, random);
      append_consensus(profile, codes);
      expect_plain_scores(profile, codes, 1e-4);
    }
  }
}

TEST_F(ProfileRecursions, ADeletionMayCrossEveryLane) {
  const Profile profile = sharp_profile(90, 12, 78, random);
  std::vector<std::uint8_t> codes;
  append_consensus(profile, codes);
  codes.erase(codes.begin() + 12, codes.begin() + 78);
  const std::vector<Trace> traces = best_path(Scorer(profile).ahead, codes, codes.size(), workers);
  ASSERT_EQ(traces.size(), 1);
  EXPECT_EQ(std::ranges::count(traces[0].states, 'D'), 66);
  expect_plain_scores(profile, codes, 1e-4);
}

TEST_F(ProfileRecursions, ScoresFarBeyondTheRangeOfADoubleStayRight) {
  if (std::numeric_limits<Weight>::max_exponent < 16000) GTEST_SKIP() << "long double is short";
  const Profile profile = sharp_profile(150, 0, 0, random);
  std::vector<std::uint8_t> codes;
  for (std::size_t copy = 0; copy < 8; ++copy) {
    append_consensus(profile, codes);
    codes.resize(codes.size() + 50, code_of_letter('X'));
  }
  EXPECT_GT(LocalModel(profile, codes).plain(ProfileMethod::forward), 2000);
  expect_plain_scores(profile, codes, 1e-3);
}

TEST_F(ProfileRecursions, ATargetOfMillionsHasItsClosedFormScore) {
  // With one position whose odds are one, each residue is a domain or not, independently.
  ProfileParameters model = random_profile(1, 1, random).parameters();
  model.matches = Array<double>::from({1, 20}, residues(model.alphabet).background);
  const double length = 3e6;
  const double move = 3 / (length + 3);
  const double paths =
      std::exp(length * std::log1p(-move / 2)) - std::exp(length * std::log1p(-move));
  const double null = std::exp(-length * std::log1p(1 / length)) / (length + 1);
  EXPECT_NEAR(Profile(model).score({{std::string(3'000'000, 'W')}})[0],
              std::log2(paths * move / null), 1e-5);
}

TEST_F(ProfileRecursions, TheFilterFindsTheBestStretchOfAnyDiagonal) {
  for (const std::size_t length : {1, 15, 16, 31, 32, 63, 64, 65, 450}) {
    const Profile profile = random_profile(length, 2, random);
    const Array<double> odds = match_odds(profile.parameters());
    std::vector<std::uint8_t> codes = random_codes(600, random);
    std::vector<double> sums(length + 1);
    double best = 0;
    for (const std::uint8_t code : codes) {
      for (std::size_t k = length; k > 0; --k) {
        sums[k] = std::max(0.0, sums[k - 1] + std::round(3 * std::log2(odds(code, k - 1))) / 3);
        best = std::max(best, sums[k]);
      }
    }
    const LocalModel local(profile, codes);
    const double flanks = local.bits(std::pow(local.loop, 600) * std::pow(1 - local.loop, 2));
    const double expected = best + flanks - std::log2(length * (length + 1));
    on_every_target(
        [&] { EXPECT_NEAR(UngappedFilter(odds).score(codes, workers), expected, 1e-9); });
  }
}

}  // namespace
}  // namespace markovkit::detail::profile
