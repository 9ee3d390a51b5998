// Where a target matches, and how much of each match its composition explains.

#include "profile/domains.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/numbers.hpp"
#include "profile/viterbi.hpp"

namespace markovkit::detail::profile {
namespace {

/// A region reaches the first occupancy somewhere, and extends while it keeps the second.
constexpr float region_peak = 0.25F;
constexpr float region_edge = 0.1F;
/// The prior odds that a domain is nothing but biased composition, in bits.
constexpr double bias_prior = -8;
constexpr std::size_t most_kept_cells = std::size_t{1} << 24U;

/// From this row on, a sweep has this exponent.
struct Rescaling {
  std::size_t row;
  std::int64_t exponent;
};

/// A Forward sweep that keeps, from before each residue, the weight of the paths that have finished
/// a domain.
struct Trail {
  Trail(const Stripes& stripes, std::size_t size, std::size_t target_length, Workers& workers)
      : sweep(stripes, ProfileMethod::forward, workers) {
    sweep.start(target_length);
    finished.reserve(size);
  }

  void advance(Codes residue) {
    const Flanks& row = sweep.flanks();
    if (row.exponent != scales.back().exponent) scales.push_back({finished.size(), row.exponent});
    finished.push_back(static_cast<float>(row.after));
    sweep.advance(residue);
  }

  Sweep sweep;
  std::vector<float> finished;
  std::vector<Rescaling> scales = {{0, 0}};
};

double shifted(double value, std::int64_t exponent) {
  const auto biased =
      static_cast<std::uint64_t>(std::clamp<std::int64_t>(exponent + 1023, 0, 2046));
  return value * std::bit_cast<double>(biased << 52U);
}

std::vector<Range> regions_of(const Scorer& scorer, const Windows& windows, Workers& workers) {
  std::vector<Range> regions;
  for (std::size_t k = 0; k < windows.ranges().size(); ++k) {
    const auto share = static_cast<float>(windows.share(k));
    if (!(share >= region_peak)) continue;
    const Range window = windows.ranges()[k];
    std::vector<float> inside =
        occupancy(scorer, window.of(windows.target()), windows.target().size(), workers);
    for (float& own : inside) own *= share;
    for (std::size_t start = 0, end = 0; start < inside.size(); start = ++end) {
      float peak = 0;
      for (; end < inside.size() && inside[end] >= region_edge; ++end)
        peak = std::max(peak, inside[end]);
      if (peak >= region_peak) regions.push_back({window.start + start, window.start + end});
    }
  }
  return regions;
}

/// Adds how often each position is expected to match a residue of `part`. Leaves `forward` at the
/// end of that part.
void add_usage(const Scorer& scorer, Codes part, std::size_t target_length, Sweep& forward,
               Sweep& backward, std::vector<double>& usage) {
  const std::size_t width = scorer.ahead.width();
  const std::size_t vectors = scorer.ahead.view().vectors;
  const kernels::ProfileKernels& kernel = kernels::profile_kernels();
  auto kept = Array<float>::uninitialized({part.size(), width});
  std::vector<std::int64_t> exponents(part.size());
  forward.start(target_length);
  for (std::size_t i = 0; i < part.size(); ++i) {
    forward.advance(part.subspan(i, 1));
    kernel.keep_matches(forward.cells().data(), vectors, &kept(i, 0));
    exponents[i] = forward.flanks().exponent;
  }
  const Flanks whole = forward.flanks();
  if (whole.after == 0) return;

  // Both sweeps include the emission, so the products are summed by code and divided by it later.
  auto products = Array<float>::filled({code_count, width}, 0);
  backward.start(target_length);
  for (std::size_t i = part.size(); i-- > 0;) {
    backward.advance(part.subspan(i, 1));
    const auto weight =
        static_cast<float>(shifted(0.5 / (whole.after * whole.move),
                                   exponents[i] + backward.flanks().exponent - whole.exponent));
    kernel.add_matches(&kept(i, 0), backward.cells().data(), vectors, weight,
                       &products(part[i], 0));
  }
  for (std::size_t k = 0; k < usage.size(); ++k) {
    const std::size_t slot = scorer.ahead.slot(k);
    for (std::size_t code = 0; code < code_count; ++code) {
      if (products(code, slot) > 0) usage[k] += products(code, slot) / scorer.odds(code, k);
    }
  }
}

/// The score of an envelope's residues if each is drawn from the mean of the states that emit them,
/// in no order. Ambiguous letters count for nothing.
double composition_bits(const Scorer& scorer, Codes envelope, const std::vector<double>& usage) {
  std::array<double, code_count> counts = {};
  for (const std::uint8_t code : envelope) ++counts[code];
  const auto length = static_cast<double>(envelope.size());
  const double unmatched =
      std::max(length - std::accumulate(usage.begin(), usage.end(), 0.0), 1e-6);
  double bits = 0;
  for (std::size_t code = 0; code < code_count; ++code) {
    if (residues(scorer.model.alphabet).members[code].size() != 1) continue;
    const double odds =
        std::inner_product(usage.begin(), usage.end(), scorer.odds.row(code).begin(), unmatched);
    bits += counts[code] * std::log2(odds / length);
  }
  return bits;
}

/// log2(1 + the odds of the biased null model against the plain one).
double bias_of(double composition) {
  return one_plus(composition + bias_prior);
}

/// The trace's positions count from `offset` in the target.
ProfileDomain spelled(const Scorer& scorer, const Trace& trace, Codes target, std::size_t offset) {
  ProfileDomain domain;
  std::size_t i = domain.start = offset + trace.start;
  std::size_t k = domain.profile_start = trace.profile_start;
  domain.end = offset + trace.end;
  domain.profile_end = trace.profile_end;
  const auto& members = residues(scorer.model.alphabet).members;
  for (const char state : trace.states) {
    const char letter = state == 'D' ? '-' : letter_of_code(target[i]);
    char mark = ' ';
    if (state == 'M' && scorer.odds(target[i], k) > 1) mark = '+';
    if (state == 'M' && members[target[i]] == members[code_of_letter(scorer.consensus[k])]) {
      mark = scorer.consensus[k];
    }
    domain.consensus += state == 'I' ? '.' : scorer.consensus[k++];
    domain.agreement += mark;
    domain.residues += state == 'I' ? static_cast<char>(letter | 0x20) : letter;
    i += state == 'D' ? 0 : 1;
  }
  return domain;
}

/// Each alignment's envelope is its share of its region. A target without a region still has a best
/// alignment.
std::vector<ProfileDomain> align_regions(const Scorer& scorer, const Windows& windows, Range best,
                                         Workers& workers) {
  const Codes target = windows.target();
  std::vector<Range> regions = regions_of(scorer, windows, workers);
  const bool diffuse = regions.empty();
  if (diffuse) regions = {best};
  std::vector<ProfileDomain> domains;
  for (const Range& region : regions) {
    const Codes part = region.of(target);
    const std::vector<Trace> traces = best_path(scorer.ahead, part, target.size(), workers);
    for (std::size_t n = 0; n < traces.size(); ++n) {
      Range envelope = {
          n == 0 ? 0 : (traces[n - 1].end + traces[n].start) / 2,
          n + 1 == traces.size() ? part.size() : (traces[n].end + traces[n + 1].start) / 2};
      if (diffuse) envelope = {traces[n].start, traces[n].end};
      ProfileDomain& domain =
          domains.emplace_back(spelled(scorer, traces[n], target, region.start));
      domain.envelope_start = region.start + envelope.start;
      domain.envelope_end = region.start + envelope.end;
    }
  }
  return domains;
}

}  // namespace

Scorer::Scorer(const Profile& profile)
    : model(profile.parameters()),
      consensus(profile.consensus()),
      odds(match_odds(model)),
      ahead(model, odds, false),
      behind(model, odds, true),
      filter(odds) {}

std::vector<float> occupancy(const Scorer& scorer, Codes part, std::size_t target_length,
                             Workers& workers) {
  // The two sweeps take turns, which hides each one's waiting.
  const std::size_t size = part.size();
  Trail ahead(scorer.ahead, size, target_length, workers);
  Trail behind(scorer.behind, size, target_length, workers);
  for (std::size_t i = 0; i < size; ++i) {
    ahead.advance(part.subspan(i, 1));
    behind.advance(part.subspan(size - 1 - i, 1));
  }
  const Flanks whole = ahead.sweep.flanks();
  std::vector<float> inside = std::move(ahead.finished);
  if (whole.after == 0) return inside;

  auto earlier = ahead.scales.begin();
  double none_yet = 1;
  double none_later = std::pow(whole.loop, static_cast<double>(size));
  for (std::size_t i = 0; i < size; ++i, none_yet *= whole.loop) {
    if (earlier + 1 != ahead.scales.end() && earlier[1].row == i) ++earlier;
    if (behind.scales.back().row > size - 1 - i) behind.scales.pop_back();
    none_later /= whole.loop;
    const double before = inside[i];
    const double later = behind.finished[size - 1 - i];
    const std::int64_t exponent = behind.scales.back().exponent - whole.exponent;
    const double outside = shifted(before * later, earlier->exponent + exponent) +
                           shifted(before * none_later, earlier->exponent - whole.exponent) +
                           shifted(none_yet * later, exponent);
    inside[i] = static_cast<float>(1 - outside * whole.loop / whole.after);
  }
  return inside;
}

Domains find_domains(const Scorer& scorer, const Windows& windows, Range best, bool correct,
                     Workers& workers) {
  const Codes target = windows.target();
  Domains domains = {align_regions(scorer, windows, best, workers)};
  Sweep forward(scorer.ahead, ProfileMethod::forward, workers);
  Sweep backward(scorer.behind, ProfileMethod::forward, workers);
  const std::size_t piece = most_kept_cells / scorer.ahead.width();
  double composition = 0;
  for (ProfileDomain& domain : domains.found) {
    workers.advance(0);
    const Codes envelope =
        target.subspan(domain.envelope_start, domain.envelope_end - domain.envelope_start);
    if (correct) {
      std::vector<double> usage(scorer.ahead.length());
      for (std::size_t first = 0; first < envelope.size(); first += piece) {
        const Codes part = envelope.subspan(first, std::min(piece, envelope.size() - first));
        add_usage(scorer, part, target.size(), forward, backward, usage);
      }
      const double own = composition_bits(scorer, envelope, usage);
      domain.bias = bias_of(own);
      composition += own;
    }
    if (!correct || envelope.size() > piece) {
      forward.start(target.size());
      forward.advance(envelope);
    }
    domain.score = forward.bits() - domain.bias;
  }
  if (correct) domains.bias = bias_of(composition);
  return domains;
}

}  // namespace markovkit::detail::profile
