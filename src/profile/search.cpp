#include "profile/search.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "profile/calibration.hpp"
#include "profile/domains.hpp"

namespace markovkit {
namespace detail::profile {
namespace {

/// The filter passes this share of unrelated targets, or if it is more, so many times the share
/// that the search is to report.
constexpr double least_share_passed = 0.05;
constexpr double filter_margin = 30;
/// Some part of a longer target would always pass, so it is filtered piece by piece.
constexpr std::size_t longest_filtered_whole = 100'000;
constexpr std::size_t residues_per_task = std::size_t{1} << 14U;
/// A filtered task needs more, to leave several targets that can take turns.
constexpr std::size_t residues_per_filtered_task = std::size_t{1} << 16U;

/// Where each task's targets begin, and where the last one's end.
std::vector<std::size_t> task_bounds(const Batch& batch, std::size_t enough) {
  std::vector<std::size_t> bounds = {0};
  for (std::size_t k = 1; k <= batch.size(); ++k) {
    const std::size_t residues = batch.offsets[k] - batch.offsets[bounds.back()];
    if (k == batch.size() || residues >= enough) bounds.push_back(k);
  }
  return bounds;
}

void check_search(std::span<const Profile> profiles, const ProfileSearchOptions& options) {
  if (!(options.e_value > 0)) fail("e_value is {}; it must be above 0", options.e_value);
  if (options.min_score && std::isnan(*options.min_score)) fail("min_score is not a number");
  if (options.min_score && options.gathering) fail("give min_score or gathering, not both");
  if (const auto size = options.database_size; size && !(*size >= 1 && std::isfinite(*size))) {
    fail("database_size is {}; it must be a number of targets", *size);
  }
  for (const Profile& profile : profiles) {
    const ProfileParameters& model = profile.parameters();
    if (options.gathering && model.gathering.empty()) {
      fail(R"(the profile "{}" has no gathering cutoffs)", model.name);
    }
    if (model.alphabet == ProfileAlphabet::protein && options.strand == Strand::minus) {
      fail("proteins have no minus strand");
    }
    if (&residues(model.alphabet) != &residues(profiles[0].parameters().alphabet)) {
      fail(R"(the profiles "{}" and "{}" have different alphabets)", profiles[0].parameters().name,
           model.name);
    }
  }
}

std::vector<Strand> strands_of(const Profile& profile, Strand asked) {
  if (profile.parameters().alphabet == ProfileAlphabet::protein) return {Strand::plus};
  if (asked == Strand::both) return {Strand::plus, Strand::minus};
  return {asked};
}

/// What a hit must reach, once there are known to be so many strands of targets.
struct Cutoffs {
  Cutoffs(const ProfileParameters& model, const ProfileSearchOptions& options, double searched) {
    const ProfileCalibration& laws = *model.calibration;
    if (options.gathering) {
      score = model.gathering[0];
      domain_score = model.gathering[1];
    } else if (options.min_score) {
      score = *options.min_score;
    } else if (options.e_value < searched) {
      score = laws.forward.location - std::log(options.e_value / searched) / laws.forward.slope;
    }
    const double share = std::max(least_share_passed, filter_margin * forward_tail(laws, score));
    if (options.filter && share < 1) ungapped = ungapped_cutoff(laws, share);
    if (options.filter) piece = ungapped_cutoff(laws, least_share_passed);
  }

  double score = -infinity;
  double domain_score = -infinity;
  /// For the filter: on a whole target, and on a piece of a long one.
  double ungapped = -infinity;
  double piece = -infinity;
};

void move_to_plus_strand(ProfileHit& hit) {
  for (ProfileDomain& domain : hit.domains) {
    domain.start = hit.length - std::exchange(domain.end, hit.length - domain.start);
    domain.envelope_start =
        hit.length - std::exchange(domain.envelope_end, hit.length - domain.envelope_start);
  }
  std::ranges::reverse(hit.domains);
}

/// One profile against one batch.
struct Round {
  const Scorer scorer;
  const Cutoffs cutoffs;
  const Batch& batch;
  /// How many targets came before the batch.
  std::size_t earlier;
  bool correct;
  Workers& workers;

  std::vector<ProfileHit> search(std::size_t first, std::size_t last, Strand strand) const {
    const FlushToZero flush;
    const Codes all = Codes(batch.letters).first(batch.offsets[last]).subspan(batch.offsets[first]);
    const auto reversed =
        strand == Strand::minus ? reverse_complement(all) : std::vector<std::uint8_t>();
    const auto target_of = [&](std::size_t k) {
      if (strand == Strand::plus) return batch[k];
      return Codes(reversed).subspan(batch.offsets[last] - batch.offsets[k + 1], batch[k].size());
    };
    std::vector<std::vector<Range>> ranges;
    std::vector<Sweep::Piece> pieces;
    for (std::size_t k = first; k < last; ++k) {
      for (const Range& range : ranges.emplace_back(filtered(target_of(k))))
        pieces.push_back({range.of(target_of(k)), batch[k].size()});
    }
    const std::vector<double> bits =
        Sweep::score(scorer.ahead, ProfileMethod::forward, pieces, workers);
    std::vector<ProfileHit> hits;
    for (std::size_t k = first, next = 0; k < last; ++k) {
      const auto own = std::span(bits).subspan(next, ranges[k - first].size());
      next += own.size();
      if (own.empty()) continue;
      const Windows windows(target_of(k), std::move(ranges[k - first]), own);
      if (windows.forward() >= cutoffs.score && windows.forward() > -infinity)
        hits.push_back(hit_of(k, windows, strand));
    }
    workers.advance(batch.offsets[last] - batch.offsets[first]);
    return hits;
  }

  std::vector<Range> filtered(Codes target) const {
    if (target.size() > longest_filtered_whole && cutoffs.piece > -infinity) {
      return scorer.filter.windows(target, cutoffs.piece, workers);
    }
    if (cutoffs.ungapped > -infinity && scorer.filter.score(target, workers) < cutoffs.ungapped) {
      return {};
    }
    return {{0, target.size()}};
  }

  ProfileHit hit_of(std::size_t k, const Windows& windows, Strand strand) const {
    const double bits = windows.forward();
    const Windows::Best best = windows.best(scorer.ahead, workers);
    Domains domains = find_domains(scorer, windows, best.range, correct, workers);
    // Biased stretches elsewhere in a target must not hide a sound domain.
    for (const ProfileDomain& domain : domains.found) {
      domains.bias = std::min(domains.bias, std::max(bits - domain.score, 0.0));
    }
    ProfileHit hit = {.profile = scorer.model.name,
                      .target = batch.names[k],
                      .description = batch.descriptions[k],
                      .index = earlier + k,
                      .length = batch[k].size(),
                      .strand = strand,
                      .score = bits - domains.bias,
                      .bias = domains.bias,
                      .forward = bits,
                      .viterbi = best.bits,
                      .domains = std::move(domains.found)};
    if (strand == Strand::minus) move_to_plus_strand(hit);
    return hit;
  }
};

/// Keeps the hits that still pass, now that the size of the database is known.
void conclude(const ProfileParameters& model, const ProfileSearchOptions& options, double searched,
              std::vector<ProfileHit>& hits) {
  const Cutoffs cutoffs(model, options, searched);
  std::erase_if(hits, [&](const ProfileHit& hit) { return hit.score < cutoffs.score; });
  for (ProfileHit& hit : hits) {
    hit.e_value = searched * forward_tail(*model.calibration, hit.score);
    std::erase_if(hit.domains,
                  [&](const ProfileDomain& domain) { return domain.score < cutoffs.domain_score; });
    for (ProfileDomain& domain : hit.domains) {
      domain.e_value = searched * forward_tail(*model.calibration, domain.score);
    }
  }
  std::ranges::stable_sort(hits, std::greater(), &ProfileHit::score);
}

}  // namespace

std::vector<ProfileHit> search_batches(std::span<const Profile> profiles,
                                       const std::function<Batch()>& next, std::size_t residues,
                                       const ProfileSearchOptions& options) {
  check_search(profiles, options);
  const std::vector<Strand> strands = strands_of(profiles[0], options.strand);
  const auto searched = [&](std::size_t targets) {
    return options.database_size.value_or(targets) * static_cast<double>(strands.size());
  };
  Workers workers(options.control,
                  std::max<std::size_t>(residues * profiles.size() * strands.size(), 1));
  std::vector<std::vector<ProfileHit>> hits(profiles.size());
  std::size_t seen = 0;
  for (Batch batch = next(), following; batch.size() > 0; batch = std::exchange(following, {})) {
    const std::vector<std::size_t> bounds =
        task_bounds(batch, options.filter ? residues_per_filtered_task : residues_per_task);
    for (std::size_t p = 0; p < profiles.size(); ++p) {
      // Further targets can only raise the cutoffs, so nothing is dropped too early.
      const Round round = {
          Scorer(profiles[p]),
          Cutoffs(profiles[p].parameters(), options, searched(seen + batch.size())),
          batch,
          seen,
          options.bias,
          workers};
      std::vector<std::vector<ProfileHit>> found((bounds.size() - 1) * strands.size());
      const std::size_t reading = p == 0 ? 1 : 0;
      workers.run(reading + found.size(), [&](std::size_t task) {
        if (task < reading) {
          following = next();
          return;
        }
        const std::size_t part = (task - reading) / strands.size();
        found[task - reading] = round.search(bounds[part], bounds[part + 1],
                                             strands[(task - reading) % strands.size()]);
      });
      for (auto& some : found) std::ranges::move(some, std::back_inserter(hits[p]));
    }
    seen += batch.size();
  }
  std::vector<ProfileHit> all;
  for (std::size_t p = 0; p < profiles.size(); ++p) {
    conclude(profiles[p].parameters(), options, searched(seen), hits[p]);
    std::ranges::move(hits[p], std::back_inserter(all));
  }
  return all;
}

}  // namespace detail::profile

Array<double> Profile::score(const ProfileTargets& targets, ProfileMethod method,
                             const Control& control) const {
  namespace own = detail::profile;
  const own::Batch batch = own::encoded(targets, parameters_->alphabet);
  const own::Stripes stripes(*parameters_, own::match_odds(*parameters_), false);
  const std::vector<std::size_t> bounds = own::task_bounds(batch, own::residues_per_task);
  auto scores = Array<double>::uninitialized({batch.size()});
  detail::Workers workers(control, std::max<std::size_t>(batch.letters.size(), 1));
  workers.run(bounds.size() - 1, [&](std::size_t task) {
    const detail::FlushToZero flush;
    std::vector<own::Sweep::Piece> pieces;
    for (std::size_t k = bounds[task]; k < bounds[task + 1]; ++k)
      pieces.push_back({batch[k], batch[k].size()});
    std::ranges::copy(own::Sweep::score(stripes, method, pieces, workers), &scores[bounds[task]]);
    workers.advance(batch.offsets[bounds[task + 1]] - batch.offsets[bounds[task]]);
  });
  return scores;
}

std::vector<ProfileDomain> Profile::align(std::string sequence, const Control& control) const {
  std::vector<ProfileHit> hits = search(
      {{std::move(sequence)}},
      {.e_value = detail::infinity, .filter = false, .strand = Strand::plus, .control = control});
  if (hits.empty()) return {};
  return std::move(hits[0].domains);
}

std::vector<ProfileHit> Profile::search(const ProfileTargets& targets,
                                        const ProfileSearchOptions& options) const {
  detail::profile::Batch batch = detail::profile::encoded(targets, parameters_->alphabet);
  return detail::profile::search_batches(
      {this, 1}, [&] { return std::exchange(batch, {}); }, batch.letters.size(), options);
}

}  // namespace markovkit
