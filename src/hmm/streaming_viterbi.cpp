// Viterbi for rows that arrive over time.

#include <algorithm>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "hmm/stream_state.hpp"

namespace markovkit {
namespace detail {
namespace {

/// The best paths to all states form a tree. A node is dropped when no later one leads back to it,
/// and the oldest row is settled when it has one node left. Each node is dropped once, so a row
/// costs the same however many wait.
struct ViterbiState final : StreamState {
  static constexpr std::int32_t impossible = -1;

  struct Node {
    std::int32_t parent = impossible;
    /// The nodes of the next row that lead back here; 1 for a possible state of the last row.
    std::uint32_t uses = 0;
  };

  explicit ViterbiState(const HMM& model) : StreamState(model), scores(states()) {}

  std::string_view kind() const override { return "viterbi"; }
  std::unique_ptr<StreamState> copy() const override {
    return std::make_unique<ViterbiState>(*this);
  }
  Saved save() const override {
    Saved saved = StreamState::save();
    saved.erase("belief");
    saved["scores"] = scores;
    std::vector<double>& parents = saved["parents"];
    for (const Node& node : waiting()) parents.push_back(node.uses > 0 ? node.parent : impossible);
    return saved;
  }
  void restore(const Saved& saved) override {
    Saved with_belief = saved;
    with_belief["belief"] = tracker.belief;
    StreamState::restore(with_belief);
    scores = saved_list(saved, "scores", states(), [](double score) { return score <= 0; });
    const auto& listed = saved_list(saved, "parents", SIZE_MAX, [](double parent) {
      return parent >= impossible && parent < max_states && parent == std::floor(parent);
    });
    const std::vector<std::int32_t> parents(listed.begin(), listed.end());
    if (!is_tree(parents)) fail(R"("parents" and "scores" are not those of any paths)");
    grow(parents);
  }

  bool is_tree(std::span<const std::int32_t> parents) const {
    const std::size_t count = states();
    if (parents.size() % count != 0 || parents.size() / count > tracker.steps) return false;
    if (std::ranges::max(scores) != 0) return false;
    for (std::size_t at = 0; at < parents.size(); ++at) {
      const bool possible = parents[at] != impossible;
      if (at + count >= parents.size() && possible != (scores[at % count] > -infinity))
        return false;
      if (!possible || at < count) continue;
      const auto parent = static_cast<std::size_t>(parents[at]);
      if (parent >= count || parents[at - at % count - count + parent] == impossible) return false;
    }
    return true;
  }

  /// Moves `now` on by a row, appends each state's parent, and returns the best score's gain.
  double advance(std::vector<double>& now, bool first, std::span<const double> logs,
                 std::vector<std::int32_t>& parents) {
    std::vector<double>& next = tracker.previous;
    const auto bests = first ? std::span<const Moves::Best>() : tracker.moves.best_sources(now);
    for (std::size_t to = 0; to < next.size(); ++to) {
      const auto best = first ? Moves::Best{0, held_log(tracker.moves.start()[to])} : bests[to];
      next[to] = best.score;
      parents.push_back(best.score + logs[to] > -infinity ? static_cast<std::int32_t>(best.state)
                                                          : impossible);
    }
    now.swap(next);
    return add_and_shift(now, logs);
  }

  /// Adds rows of parents to the tree, and returns the states that this settles.
  std::vector<std::int32_t> grow(std::span<const std::int32_t> parents) {
    std::vector<std::int32_t> settled;
    const std::size_t count = states();
    for (; !parents.empty(); parents = parents.subspan(count)) {
      const std::size_t row = alive.size();
      nodes.resize(nodes.size() + count);
      Node* node = &nodes[row * count];
      std::size_t possible = 0;
      for (const std::int32_t parent : parents.first(count)) {
        *node++ = {parent, parent == impossible ? 0U : 1U};
        if (parent == impossible) continue;
        ++possible;
        if (row > oldest) ++nodes[(row - 1) * count + parent].uses;
      }
      alive.push_back(possible);
      for (std::size_t state = 0; state < count && row > oldest; ++state) release(row - 1, state);
      for (; oldest < alive.size() && alive[oldest] == 1; ++oldest) {
        const std::span own(&nodes[oldest * count], count);
        const auto only = std::ranges::find_if(own, [](const Node& one) { return one.uses > 0; });
        settled.push_back(static_cast<std::int32_t>(only - own.begin()));
      }
      if (oldest >= std::max<std::size_t>(pending(), 64)) drop_settled();
    }
    return settled;
  }

  std::size_t pending() const { return alive.size() - oldest; }
  std::span<const Node> waiting() const { return std::span(nodes).subspan(oldest * states()); }

  void drop_settled() {
    const auto rows = static_cast<std::ptrdiff_t>(std::exchange(oldest, 0));
    nodes.erase(nodes.begin(), nodes.begin() + rows * std::ssize(scores));
    alive.erase(alive.begin(), alive.begin() + rows);
  }

  void release(std::size_t row, std::size_t state) {
    for (Node* node = &nodes[row * states() + state]; node->uses > 0;) {
      if (--node->uses > 0) return;
      --alive[row];
      if (row-- == oldest) return;
      node = &nodes[row * states() + node->parent];
    }
  }

  /// Less the best, which is the tracker's total.
  std::vector<double> scores;
  /// N for each row, and how many of those are still used. The rows from `oldest` on wait, and
  /// those before are dropped together.
  std::vector<Node> nodes;
  std::vector<std::size_t> alive;
  std::size_t oldest = 0;
};

}  // namespace
}  // namespace detail

using detail::as;

StreamingViterbi::StreamingViterbi(const HMM& model)
    : Streaming(std::make_unique<detail::ViterbiState>(model)) {}

Array<std::int32_t> StreamingViterbi::update(const Sequences& rows, const Control& control) {
  detail::require_one_sequence(rows);
  auto& own = as<detail::ViterbiState>(state());
  detail::Tracker& tracker = own.tracker;
  const std::size_t done = tracker.steps;
  const std::size_t first_step = done == 0 ? rows.inputs().first_step : tracker.first_step;
  detail::Sum total = done == 0 ? detail::Sum() : tracker.total;
  std::vector<double> scores = own.scores;
  std::vector<std::int32_t> parents;
  const auto take = [&](std::size_t row, std::span<double> logs) {
    if (done + row > 0) tracker.moves.aim(first_step + done + row, rows.covariates().row(row));
    const double gain = own.advance(scores, done + row == 0, logs, parents);
    if (gain == -detail::infinity) detail::fail_impossible(rows, row);
    total += gain;
  };
  detail::for_each_row(model(), rows, control, take, done > 0);
  own.scores = std::move(scores);
  tracker.steps += rows.rows();
  tracker.first_step = first_step;
  tracker.total = total;
  return own.grow(parents);
}

Array<std::int32_t> StreamingViterbi::finish() {
  auto& own = as<detail::ViterbiState>(state());
  auto out = Array<std::int32_t>::uninitialized({pending()});
  if (steps() == 0) return out;
  std::vector<double> scores = own.scores;
  const double gain = detail::add_and_shift(scores, own.tracker.moves.log_end());
  if (gain == -detail::infinity) detail::fail_unfinished(steps());
  auto best = static_cast<std::int32_t>(detail::best_state(scores));
  for (std::size_t row = out.size(); row-- > 0;
       best = own.waiting()[row * own.states() + best].parent)
    out[row] = best;
  own.tracker.total += gain;
  own.tracker.steps = 0;
  own.nodes.clear();
  own.alive.clear();
  own.oldest = 0;
  return out;
}

std::size_t StreamingViterbi::pending() const {
  return as<detail::ViterbiState>(state()).pending();
}

double StreamingViterbi::log_probability() const {
  return state().tracker.total.value();
}

}  // namespace markovkit
