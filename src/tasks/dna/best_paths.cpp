// The best paths through a bridge. With the bases summed out, which of two paths is the better can
// depend on the context, so a state has several rivals. One is dropped only when it is sure to
// lose.

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "tasks/dna/bridge.hpp"

namespace markovkit::detail::dna {
namespace {

/// The rivals at one letter may hold the weights of so many for each pair of states, within a
/// range.
constexpr std::size_t rivals_allowed = 32;
constexpr std::size_t least_weights_allowed = std::size_t{1} << 20U;
constexpr std::size_t most_weights_allowed = std::size_t{1} << 27U;
/// Beyond this many rivals it pays to look at the letters before them.
constexpr std::size_t few_rivals = 24;
constexpr std::size_t no_change = SIZE_MAX;

/// A path from some letter to the end of the bridge.
struct Suffix {
  std::size_t state = 0;
  Weights weights;
  std::size_t first_change = no_change;
};

struct LinkedChange {
  Bridge::Change change;
  /// It comes earlier in the list.
  std::size_t next = no_change;
};

/// A suffix after a move, with its scale as a share of the largest.
struct Rival {
  double share;
  const Suffix* rest;

  /// How far `other` is ahead of this one in a context, beyond rounding.
  double deficit(const Rival& other, std::size_t context) const {
    return other.share * other.rest->weights.values[context] -
           (1 + rounding) * share * rest->weights.values[context];
  }
  bool covers(const Rival& other) const {
    for (std::size_t k = 0; k < rest->weights.values.size(); ++k) {
      if (deficit(other, k) > 0) return false;
    }
    return true;
  }
};

/// The suffixes that may yet be part of a best path.
class Contest {
 public:
  Contest(const Parts& parts, const Batch& batch, std::size_t record, std::size_t contexts,
          std::span<const Wide> leaving, Workers& workers)
      : parts_(parts),
        batch_(batch),
        record_(record),
        workers_(workers),
        earlier_(parts, batch.record(record)) {
    suffixes_.reserve(leaving.size());
    for (std::size_t last = 0; last < leaving.size(); ++last)
      suffixes_.push_back({last, Weights::all(leaving[last], contexts)});
  }

  /// Returns whether all the weights are then flat.
  bool emit(Step& step) {
    bool flat = true;
    for (Suffix& suffix : suffixes_) {
      step.backward(suffix.state, suffix.weights);
      flat = flat && suffix.weights.flat();
    }
    return flat;
  }

  /// Puts a state before the suffixes, which begin at `position`.
  void lengthen(std::size_t position) {
    held_ = 0;
    std::size_t count = 0;
    for (std::size_t state = 0; state < parts_.states(); ++state) {
      choose_rivals(state, position);
      longer_.resize(std::max({longer_.size(), count + rivals_.size(), parts_.states()}));
      for (const Rival& rival : rivals_) extend(*rival.rest, state, position, longer_[count++]);
    }
    longer_.resize(count);
    suffixes_.swap(longer_);
    if (changes_.size() > 2 * live_changes_ + 65536) drop_dead_changes();
  }

  /// Once the weights are flat.
  void write_winners(Bridge& bridge) const {
    bridge.crossings.resize(parts_.states());
    bridge.offsets.resize(parts_.states() + 1);
    for (std::size_t first = 0; first < parts_.states(); ++first) {
      Wide& best = bridge.crossings[first];
      std::size_t at = no_change;
      for (const Suffix& suffix : suffixes_) {
        if (suffix.state != first || !exceeds(suffix.weights.scale, best)) continue;
        best = suffix.weights.scale;
        at = suffix.first_change;
      }
      for (; at != no_change; at = changes_[at].next) bridge.changes.push_back(changes_[at].change);
      bridge.offsets[first + 1] = bridge.changes.size();
    }
  }

 private:
  Wide scale_from(std::size_t state, const Suffix& rest) const {
    return rest.weights.scale * parts_.moves(state, rest.state);
  }

  void choose_rivals(std::size_t state, std::size_t position) {
    rivals_.clear();
    scales_.clear();
    for (const Suffix& rest : suffixes_) scales_.push_back(scale_from(state, rest));
    const auto largest =
        std::ranges::max_element(scales_, [](Wide a, Wide b) { return exceeds(b, a); });
    if (largest == scales_.end() || !largest->positive()) return;
    const Suffix* leader = &suffixes_[largest - scales_.begin()];
    const Wide factor = Wide(1) / *largest;
    rivals_.push_back({1, leader});
    for (std::size_t k = 0; k < suffixes_.size(); ++k) {
      const Rival rival = {(scales_[k] * factor).value(), &suffixes_[k]};
      if (rival.rest != leader && !rivals_[0].covers(rival)) rivals_.push_back(rival);
    }
    if (rivals_.size() > 2) thin_rivals(state, position);
    const std::size_t contexts = leader->weights.values.size();
    held_ += rivals_.size() * contexts;
    if (held_ > std::clamp(rivals_allowed * parts_.moves.size() * contexts, least_weights_allowed,
                           most_weights_allowed))
      refuse(position);
  }

  /// Only a rival with a larger share can cover another.
  void thin_rivals(std::size_t state, std::size_t position) {
    std::sort(rivals_.begin() + 1, rivals_.end(), [](const Rival& a, const Rival& b) {
      return std::pair(b.share, a.rest) < std::pair(a.share, b.rest);
    });
    std::size_t kept = 1;
    for (const Rival rival : std::span(rivals_).subspan(1)) {
      const auto beats = [&](const Rival& other) { return other.covers(rival); };
      if (std::ranges::any_of(std::span(rivals_).subspan(1, kept - 1), beats)) continue;
      if (kept >= few_rivals && !may_lead(rival, state, position)) continue;
      rivals_[kept++] = rival;
    }
    rivals_.resize(kept);
  }

  /// Whether any states before `state` could put the rival ahead of the leader. Letting each of
  /// them depend on its context bounds the lead from above, at a cost linear in their number.
  bool may_lead(const Rival& rival, std::size_t state, std::size_t position) {
    workers_.advance(0);
    std::vector<double> lead(rival.rest->weights.values.size());
    for (std::size_t k = 0; k < lead.size(); ++k) lead[k] = rivals_[0].deficit(rival, k);
    std::vector<double> best;
    std::vector<double> other;
    // A single context settles it, so this never passes the start of the record.
    for (std::size_t back = 1; back <= 2 * parts_.order + 4; ++back) {
      earlier_.move_to(position - back);
      earlier_.carry_back(state, lead, best);
      for (std::size_t chosen = 0; back > 1 && chosen < parts_.states(); ++chosen) {
        earlier_.carry_back(chosen, lead, other);
        for (std::size_t k = 0; k < best.size(); ++k) best[k] = std::max(best[k], other[k]);
      }
      const auto [least, most] = std::ranges::minmax(best);
      if (most <= 0 || least > 0) return most > 0;
      for (double& value : best) value /= most - least;
      lead.swap(best);
    }
    return true;
  }

  void extend(const Suffix& rest, std::size_t state, std::size_t position, Suffix& longer) {
    longer = rest;
    longer.weights.scale = scale_from(state, rest);
    if (std::exchange(longer.state, state) == state) return;
    longer.first_change = changes_.size();
    changes_.push_back({{position, static_cast<std::int32_t>(rest.state)}, rest.first_change});
  }

  /// Keeps the memory of a long bridge to that of the paths that are left.
  void drop_dead_changes() {
    std::vector<std::size_t> places(changes_.size(), no_change);
    for (const Suffix& suffix : suffixes_) {
      for (std::size_t at = suffix.first_change; at != no_change && places[at] == no_change;
           at = changes_[at].next)
        places[at] = 0;
    }
    const auto moved = [&](std::size_t at) { return at == no_change ? at : places[at]; };
    live_changes_ = 0;
    for (std::size_t at = 0; at < places.size(); ++at) {
      if (places[at] == no_change) continue;
      places[at] = live_changes_++;
      changes_[places[at]] = {changes_[at].change, moved(changes_[at].next)};
    }
    changes_.resize(live_changes_);
    for (Suffix& suffix : suffixes_) suffix.first_change = moved(suffix.first_change);
  }

  [[noreturn]] void refuse(std::size_t position) const {
    fail(
        "{}: among these ambiguous letters, too many paths of this model are nearly as probable as "
        "the best for Viterbi to tell them apart; decode by the method \"smooth\" "
        "(most_likely_states), or use a model of a lower order",
        batch_.data.where(batch_.first_row + batch_.offsets[record_] + position));
  }

  const Parts& parts_;
  const Batch& batch_;
  std::size_t record_;
  Workers& workers_;
  Step earlier_;
  std::vector<Suffix> suffixes_;
  std::vector<Suffix> longer_;
  std::vector<Wide> scales_;
  std::vector<Rival> rivals_;
  /// The weights of the rivals that have been chosen at this letter.
  std::size_t held_ = 0;
  std::vector<LinkedChange> changes_;
  std::size_t live_changes_ = 0;
};

}  // namespace

void Bridge::trace(std::int32_t* path) const {
  Change now = {begin, path[begin]};
  for (std::size_t k = offsets[now.state], last = offsets[now.state + 1]; k < last; ++k) {
    std::fill(path + now.position, path + changes[k].position, now.state);
    now = changes[k];
  }
  std::fill(path + now.position, path + end, now.state);
}

Bridge Bridging::best_paths(std::size_t end, std::span<const Wide> leaving) {
  step_.move_to(end - 1);
  Contest contest(parts_, batch_, record_, step_.after(), leaving, workers_);
  const auto emit = [&](std::size_t /*position*/) { return contest.emit(step_); };
  const auto move = [&](std::size_t position) { contest.lengthen(position); };
  Bridge bridge = {walk_back(end, emit, move), end};
  contest.write_winners(bridge);
  return bridge;
}

}  // namespace markovkit::detail::dna
