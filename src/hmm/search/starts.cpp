#include "hmm/search/starts.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/probabilities.hpp"
#include "emission/states.hpp"
#include "hmm/search/seating.hpp"

namespace markovkit::detail {
namespace {

using DraftMoves = Draft::Moves;

struct Recipe {
  View view;
  DraftMoves moves = DraftMoves::counted;
  double blur = 0;
};

constexpr std::array<Recipe, 10> for_numbers = {{{View::values},
                                                 {View::trend},
                                                 {View::spread},
                                                 {View::lags},
                                                 {View::values, DraftMoves::sticky, 0.02},
                                                 {View::trend},
                                                 {View::values},
                                                 {View::chance, DraftMoves::drawn, 0.1},
                                                 {View::lags},
                                                 {View::chance, DraftMoves::counted, 0.02}}};

constexpr std::array<Recipe, 8> for_symbols = {{{View::trend},
                                                {View::values},
                                                {View::chance, DraftMoves::drawn},
                                                {View::trend},
                                                {View::lags},
                                                {View::chance, DraftMoves::sticky},
                                                {View::chance, DraftMoves::drawn},
                                                {View::trend}}};

/// A row's neighbours say nothing about it here.
constexpr std::array<Recipe, 8> for_mixtures = {{{View::values},
                                                 {View::values, DraftMoves::counted, 0.1},
                                                 {View::chance, DraftMoves::counted, 0.02},
                                                 {View::values},
                                                 {View::spread},
                                                 {View::values, DraftMoves::counted, 0.02},
                                                 {View::chance, DraftMoves::drawn, 0.1},
                                                 {View::values}}};

}  // namespace

std::vector<std::uint32_t> rows_of(const Groups& units, std::size_t first, std::size_t last) {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < units.size(); ++row) {
    if (static_cast<std::size_t>(units[row]) - first < last - first) rows.push_back(row);
  }
  return rows;
}

Starts::Starts(const HMM& blank, const Sequences& data, Identity identity, Rows rows,
               const Supervisor& supervisor)
    : blank_(blank),
      data_(data),
      identity_(identity),
      rows_(rows),
      supervisor_(supervisor),
      components_(components_of(blank.emission())),
      features_(data, *reader_like(blank.emission()), supervisor),
      all_rows_(data.rows()) {
  std::iota(all_rows_.begin(), all_rows_.end(), 0);
}

Groups Starts::time_slices(bool equal, Random& random) const {
  std::vector<double> ends(blank_.states());
  for (double& share : ends) share = equal ? 1 : 0.2 - std::log1p(-uniform(random));
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Groups states(data_.rows());
  for_each_guess(data_, states, [&](std::size_t sequence, std::size_t row, std::size_t) {
    // A sequence with fewer rows than there are states cannot reach the last ones.
    const std::size_t step = row - data_.offset(sequence);
    const double time =
        (static_cast<double>(step) + 0.5) / static_cast<double>(data_.length(sequence));
    const auto slice = std::ranges::lower_bound(ends, time * ends.back()) - ends.begin();
    states[row] = static_cast<std::int32_t>(std::min<std::size_t>(slice, step));
  });
  return states;
}

void Starts::divide_state(Groups& units, std::size_t state, Random& random) const {
  if (components_ == 1) return;
  const std::size_t first = state * components_;
  const auto rows = rows_of(units, first, first + components_);
  const View view = uniform(random) < 0.85 ? View::values : View::spread;
  const Groups parts = features_.group(rows, components_, view, random);
  for (std::size_t k = 0; k < rows.size(); ++k)
    units[rows[k]] = static_cast<std::int32_t>(first) + parts[k];
}

Groups Starts::with_components(Groups states, Random& random) const {
  for (std::int32_t& state : states)
    state *= state < 0 ? 1 : static_cast<std::int32_t>(components_);
  for (std::size_t state = 0; state < blank_.states(); ++state) divide_state(states, state, random);
  return states;
}

Draft Starts::cluster(std::size_t index, Random& random) const {
  const Recipe recipe = rows_ == Rows::independent ? for_mixtures.at(index % for_mixtures.size())
                        : features_.symbolic()     ? for_symbols.at(index % for_symbols.size())
                                                   : for_numbers.at(index % for_numbers.size());
  const bool plain = index < 2;
  Draft draft = {{}, recipe.moves, recipe.blur};
  if (components_ > 1 && (recipe.view == View::values || recipe.view == View::lags)) {
    // The components of one state need not lie near each other.
    draft.units =
        features_.group(all_rows_, blank_.states() * components_, recipe.view, random, plain);
    seat_components(blank_, data_, draft.units);
  } else {
    draft.units = with_components(
        features_.group(all_rows_, blank_.states(), recipe.view, random, plain), random);
  }
  return draft;
}

HMM Starts::make(std::size_t index, Random& random) const {
  const auto labels = data_.labels();
  const bool from_labels = !labels.empty() && (index == 0 || std::ranges::min(labels) >= 0);
  // A mask often describes a path too.
  const bool masked = blank_.transitions().edge_count() < blank_.states() * blank_.states();
  const bool sliced = identity_ == Identity::order ? index % 2 == 0 : masked && index % 8 == 1;
  if (!from_labels && !sliced)
    return realize(cluster(identity_ == Identity::order ? index / 2 : index, random), random);
  Groups states =
      from_labels ? Groups(labels.begin(), labels.end()) : time_slices(index < 2, random);
  Draft draft = {with_components(std::move(states), random)};
  seat_within_states(blank_, data_, draft.units);
  return estimate(blank_, data_, draft, random, supervisor_);
}

HMM Starts::realize(Draft draft, Random& random) const {
  if (identity_ == Identity::order) seat_by_time(blank_, data_, draft.units);
  if (identity_ == Identity::structure) seat_by_structure(blank_, data_, draft.units, random);
  seat_within_states(blank_, data_, draft.units);
  return estimate(blank_, data_, draft, random, supervisor_);
}

}  // namespace markovkit::detail
