#include "hmm/search/neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/probabilities.hpp"
#include "hmm/blocks.hpp"
#include "hmm/coordinates.hpp"
#include "hmm/search/seating.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "transition/logit.hpp"

namespace markovkit::detail {
namespace {

constexpr std::size_t many_states = 10;

/// Forward filtering, backward sampling. Unlike the likeliest path, a drawn one gives estimates
/// near the model's own even where states overlap.
Groups draw_path(const HMM& model, const Sequences& data, Random& random,
                 const Supervisor& supervisor) {
  const Array<double> filtered = model.filter(data, supervisor.control());
  Array<double> moves = typical_matrix(model.transitions(), data.covariates()).dense();
  Groups path(data.rows());
  std::vector<double> weights(model.states());
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    const std::size_t last = data.offset(sequence + 1) - 1;
    for (std::size_t row = last + 1; row-- > data.offset(sequence);) {
      for (std::size_t state = 0; state < weights.size(); ++state)
        weights[state] = filtered(row, state) * (row == last ? 1 : moves(state, path[row + 1]));
      path[row] = static_cast<std::int32_t>(draw_index(weights, random));
    }
  }
  return path;
}

/// Turns a state per row into a unit per row.
void draw_components(const GaussianMixture& mixture, const Sequences& data, Groups& path,
                     Random& random) {
  std::vector<double> shares(mixture.components());
  for_each_block(mixture, data, [&](const ScoredBlock& scored) {
    for (std::size_t k = 0; k < scored.count; ++k) {
      const std::size_t first = path[scored.first + k] * shares.size();
      for (std::size_t component = 0; component < shares.size(); ++component)
        shares[component] = scored.block.notes[(first + component) * scored.block.stride + k];
      path[scored.first + k] = static_cast<std::int32_t>(first + draw_index(shares, random));
    }
  });
}

/// A place in a ranking, most often one of the first.
std::size_t draw_rank(std::size_t count, Random& random) {
  std::vector<double> odds;
  for (std::size_t rank = 1; rank <= count; ++rank)
    odds.push_back(std::pow(static_cast<double>(rank), -1.5));
  return draw_index(odds, random);
}

/// Any group but `freed`, whose rows go to `kept`, with large ones more likely.
std::size_t draw_other(std::vector<double> rows, std::size_t freed, std::size_t kept,
                       Random& random) {
  rows[kept] += rows[freed];
  rows[freed] = 0;
  for (double& odds : rows) odds = std::sqrt(odds);
  return draw_index(rows, random);
}

/// Each component as a state of its own.
Gaussian unmixed(const GaussianMixture& mixture) {
  const std::size_t count = mixture.weights().size();
  const std::size_t columns = mixture.columns();
  const auto means = Array<double>::from({count, columns}, mixture.means());
  if (mixture.covariance() == Covariance::full || mixture.covariance() == Covariance::tied)
    return {means, {}, Array<double>::from({count, columns, columns}, mixture.covariances())};
  return {means, Array<double>::from(means.shape(), mixture.variances())};
}

/// About the log-likelihood that is lost if one emission serves the rows of two groups.
double merging_loss(const Array<double>& cross, std::span<const double> rows, std::size_t a,
                    std::size_t b) {
  if (rows[a] == 0 || rows[b] == 0) return 0;
  const double total = rows[a] + rows[b];
  // Moving one group to the other's emission bounds the loss. The spread grows to soften that.
  const double moving = std::min(cross(a, a) - cross(a, b), cross(b, b) - cross(b, a));
  return total / 2 *
         std::log1p(std::max(moving, 0.0) * 2 * std::max(rows[a], rows[b]) / total / total);
}

}  // namespace

Neighbours::Neighbours(const Starts& starts, const HMM& model, const Findings& findings,
                       Random& random)
    : starts_(starts),
      model_(model.transitions().varies()
                 ? starts.blank().with_parameters(
                       model.start(),
                       typical_matrix(model.transitions(), starts.data().covariates()),
                       model.shared_emission(), model.end())
                 : model),
      units_(draw_path(model, starts.data(), random, starts.supervisor())) {
  if (const auto* mixture = dynamic_cast<const GaussianMixture*>(&model.emission())) {
    draw_components(*mixture, starts.data(), units_, random);
    if (starts.components() > 1) components_ = study(unmixed(*mixture), 1, findings);
  }
  states_ = study(model.emission(), starts.components(), findings);
  if (!starts.features().symbolic())
    rank_splits(starts.components() > 1 ? components_ : states_, random);
}

Neighbours::Level Neighbours::study(const Emission& emission, std::size_t size,
                                    const Findings& findings) const {
  const std::size_t count = emission.states();
  const std::size_t components = starts_.components();
  Level level = {size, std::vector<double>(count), {}, {}};
  Groups groups = units_;
  for (std::int32_t& group : groups) ++level.rows[group /= static_cast<std::int32_t>(size)];
  const Array<double> cross = cross_densities(emission, starts_.data(), groups);
  std::vector<bool> collapsed(count);
  for (const Finding& finding : findings) {
    if (finding.kind == Finding::Kind::collapsed && size == 1)
      collapsed[finding.state * components + (components > 1 ? finding.component : 0)] = true;
  }
  for (std::size_t freed = 0; freed < count; ++freed) {
    std::vector<Merger> ways;
    for (std::size_t kept = 0; kept < count; ++kept) {
      const std::size_t apart = std::max(freed, kept) - std::min(freed, kept);
      const bool ordered = starts_.identity() == Identity::order && size == components;
      const bool smaller = std::pair(level.rows[freed], freed) < std::pair(level.rows[kept], kept);
      if (apart == 0 || (ordered && apart > 1) || !(smaller || collapsed[freed])) continue;
      ways.push_back({merging_loss(cross, level.rows, freed, kept), freed, kept});
    }
    std::ranges::stable_sort(ways, {}, &Merger::loss);
    ways.resize(std::min<std::size_t>(ways.size(), level.rows[freed] < 5 ? 1 : 2));
    for (Merger& way : ways) way.loss = collapsed[freed] ? -1 : way.loss;
    level.mergers.insert(level.mergers.end(), ways.begin(), ways.end());
  }
  std::ranges::stable_sort(level.mergers, {}, &Merger::loss);
  return level;
}

void Neighbours::rank_splits(Level& level, Random& random) const {
  std::vector<std::vector<std::uint32_t>> rows(level.rows.size());
  for (std::uint32_t row = 0; row < units_.size(); ++row) rows[units_[row]].push_back(row);
  const bool chained = starts_.rows() == Rows::chained && starts_.components() == 1;
  for (std::size_t group = 0; group < rows.size(); ++group) {
    level.promises.push_back(starts_.features().promise_of_split(rows[group], chained, random));
    level.splits.push_back(group);
  }
  std::ranges::stable_sort(level.splits, std::greater(),
                           [&](std::size_t group) { return level.promises[group].gain; });
}

View Neighbours::draw_view(bool of_states, Random& random) const {
  // In the order of View: values, trend, spread, lags, chance, rare, time.
  using Odds = std::array<double, 7>;
  const bool in_time = of_states && starts_.rows() == Rows::chained;
  const Odds odds = !in_time                                ? Odds{5, 0, 1, 0, 1, 1, 0}
                    : starts_.identity() == Identity::order ? Odds{1, 1, 0, 0, 0, 0, 6}
                    : starts_.features().symbolic()         ? Odds{2, 4, 0, 3, 3, 2, 1}
                                                            : Odds{4, 3, 2, 3, 0, 3, 1};
  return static_cast<View>(draw_index(odds, random));
}

Draft Neighbours::merge_and_split(const Level& level, Random& random) const {
  const auto [loss, freed, kept] = level.mergers[draw_rank(level.mergers.size(), random)];
  const auto rows_in = [&](const Groups& units, std::size_t group) {
    return rows_of(units, group * level.size, (group + 1) * level.size);
  };
  const auto move = [&](std::int32_t& unit, std::size_t group) {
    unit = static_cast<std::int32_t>(group * level.size + unit % level.size);
  };
  Draft draft = {units_};
  // The rows are handed over, or else left for training to share out.
  const bool handed = uniform(random) < 0.7;
  for (const std::uint32_t row : rows_in(draft.units, freed)) {
    if (handed) move(draft.units[row], kept);
    if (!handed) draft.units[row] = -1;
  }

  // Among many groups, chance alone seldom finds the one that holds two.
  const double aim = std::min(0.04 * static_cast<double>(level.splits.size()), 0.75);
  const bool aimed = uniform(random) < aim;
  std::size_t split = aimed ? level.splits[draw_rank(level.splits.size(), random)] : freed;
  if (split == freed) split = draw_other(level.rows, freed, handed ? kept : freed, random);
  const bool of_states = level.size == starts_.components();
  const bool plain = aimed && starts_.identity() != Identity::order && uniform(random) < 0.5;
  const View view = plain ? level.promises[split].view : draw_view(of_states, random);
  const auto rows = rows_in(draft.units, split);
  const Groups halves = starts_.features().group(rows, 2, view, random, plain);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (halves[k] == 1) move(draft.units[rows[k]], freed);
  }
  if (view == View::chance && of_states && uniform(random) < 0.5)
    draft.moves = Draft::Moves::sticky;
  if (!of_states) return draft;
  for (const std::size_t state : {freed, split}) starts_.divide_state(draft.units, state, random);
  if (handed && kept != split) starts_.divide_state(draft.units, kept, random);
  return draft;
}

Draft Neighbours::make_best_changes(std::size_t most, Random& random) const {
  Draft draft = {units_};
  std::vector<bool> used(states_.rows.size());
  std::size_t made = 0;
  for (const std::size_t split : states_.splits) {
    if (used[split]) continue;
    used[split] = true;
    const auto merger = std::ranges::find_if(
        states_.mergers, [&](const Merger& way) { return !used[way.freed] && !used[way.kept]; });
    const Promise& promise = states_.promises[split];
    if (merger == states_.mergers.end() || made == most) break;
    if (made++ > 0 && promise.gain < merger->loss) break;
    used[merger->freed] = used[merger->kept] = true;
    const auto freed = static_cast<std::int32_t>(merger->freed);
    std::ranges::replace(draft.units, freed, static_cast<std::int32_t>(merger->kept));
    const auto rows = rows_of(draft.units, split, split + 1);
    const Groups halves = starts_.features().group(rows, 2, promise.view, random, true);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (halves[k] == 1) draft.units[rows[k]] = freed;
    }
  }
  return draft;
}

HMM Neighbours::make(std::size_t index, Random& random) const {
  // An optimum may differ from a better one only by a probability that has died out too soon.
  if (index == 1) return loosened(model_, starts_.blank(), log_uniform(0.02, 0.3, random));
  // Or only by which state has a few of the rows.
  if (index == 5)
    return starts_.realize({units_, Draft::Moves::counted, log_uniform(0.01, 0.3, random)}, random);
  const bool mixed = starts_.components() > 1;
  // Many states have several faults at a time, and chance seldom mends even one.
  if (states_.splits.size() >= many_states && index % 2 == 0 && index <= 4)
    return starts_.realize(make_best_changes(index == 0 ? SIZE_MAX : index / 2, random), random);
  if (!mixed || (index % 4 == 2 && !states_.mergers.empty()))
    return starts_.realize(merge_and_split(states_, random), random);
  Draft draft = {units_};
  if (index % 4 == 3) {
    starts_.divide_state(draft.units, random() % model_.states(), random);
  } else {
    draft = merge_and_split(components_, random);
  }
  if (index % 4 != 3 || uniform(random) < 0.5)
    seat_components(starts_.blank(), starts_.data(), draft.units);
  return starts_.realize(std::move(draft), random);
}

}  // namespace markovkit::detail
