// Scoring, forecasting and sampling.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "chain/walker.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "judge/forecast.hpp"
#include "kernels/products.hpp"

namespace markovkit {

using detail::Belief;
using detail::ChainParts;
using detail::Code;
using detail::CodeReader;
using detail::fail;
using detail::Gram;
using detail::Walker;
using detail::Workers;

namespace {

/// About the rows that a thread takes at a time.
constexpr std::size_t task_rows = std::size_t{1} << 17U;

/// Part of a sequence, and what it scored.
struct Piece {
  std::size_t sequence, begin, end;
  double log_likelihood = 0;
  std::size_t scored = 0;
};

/// Long sequences are cut where the symbols before are all known, since those tell the state.
std::vector<Piece> pieces_of(const Sequences& data, const CodeReader& reader, std::size_t order) {
  std::vector<Piece> pieces;
  pieces.reserve(data.size());
  std::vector<Code> before(std::max<std::size_t>(order, 1));
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    std::size_t begin = 0;
    for (std::size_t cut = task_rows; cut < data.length(sequence); cut += task_rows) {
      reader.read(sequence, cut - before.size(), before);
      if (std::ranges::count(before, detail::gap) > 0) continue;
      pieces.push_back({sequence, std::exchange(begin, cut), cut});
    }
    pieces.push_back({sequence, begin, data.length(sequence)});
  }
  return pieces;
}

std::vector<Piece> scored_pieces(const MarkovChain& model, const Sequences& data,
                                 const Control& control) {
  const CodeReader reader(data, model.parts().alphabet);
  std::vector<Piece> pieces = pieces_of(data, reader, model.order());
  std::vector<std::size_t> tasks = {0};
  for (std::size_t i = 0, rows = 0; i < pieces.size(); ++i) {
    rows += pieces[i].end - pieces[i].begin;
    if (rows >= task_rows || i + 1 == pieces.size()) tasks.push_back(i + 1), rows = 0;
  }
  Workers workers(control, data.rows());
  workers.run(tasks.size() - 1, [&](std::size_t task) {
    Walker walker(model, workers);
    walker.expect_symbols(data.rows());
    std::size_t rows = 0;
    for (Piece& piece : std::span(pieces).subspan(tasks[task], tasks[task + 1] - tasks[task])) {
      piece.begin == 0 ? walker.restart() : walker.restart_midway();
      walker.observe(reader, piece.sequence, piece.begin - std::min(piece.begin, model.order()),
                     piece.end);
      if (piece.end == data.length(piece.sequence)) walker.finish();
      piece.log_likelihood = walker.log_likelihood();
      piece.scored = walker.scored();
      rows += piece.end - piece.begin;
    }
    workers.advance(rows);
  });
  return pieces;
}

class Sampler {
 public:
  Sampler(const MarkovChain& model, std::optional<std::uint64_t> seed)
      : model_(model),
        chain_(model.parts()),
        cumulative_(chain_.cumulative.get([&] { return accumulate(chain_); })),
        random_(detail::seed_or_fresh(seed)) {}

  /// Sets where `restart` draws the state from.
  void stand(Belief belief) {
    belief_ = std::move(belief);
    std::vector<double> shares;
    for (const auto& possibility : belief_) shares.push_back(possibility.probability.value());
    starts_.emplace(belief_.empty() ? std::get<std::vector<double>>(*model_.start()) : shares);
  }

  void restart() {
    state_ = belief_.empty() ? detail::no_gram : belief_[starts_->draw(0, random_)].state;
  }

  Code next() {
    const Gram gram = state_ == detail::no_gram ? starts_->draw(0, random_) + 1 : draw(state_);
    const Code symbol = chain_.trie.symbols[gram];
    if (gram >= chain_.first_move || state_ == detail::no_gram) {
      state_ = chain_.state_after(gram);
    } else {
      chain_.step(state_, symbol);
    }
    return symbol;
  }

 private:
  /// Over each node's children, the running sum of what they get without backing off.
  static std::vector<double> accumulate(const ChainParts& chain) {
    const detail::Trie& trie = chain.trie;
    std::vector<double> sums(trie.size());
    for (Gram node = 0; node < chain.first_move; ++node) {
      double sum = 0;
      for (Gram gram = trie.children[node]; gram < trie.children[node + 1]; ++gram) {
        const double inherited = chain.backoffs[node] * chain.probabilities[trie.suffixes[gram]];
        sums[gram] = sum += std::max(chain.probabilities[gram] - inherited, 0.0);
      }
    }
    return sums;
  }

  Gram draw(Gram node) {
    const detail::Trie& trie = chain_.trie;
    for (;; node = trie.suffixes[node]) {
      if (!trie.has_children(node)) continue;
      const double* first = cumulative_.data() + trie.children[node];
      const double* last = cumulative_.data() + trie.children[node + 1];
      const double point = (1 - detail::uniform(random_)) * (last[-1] + chain_.backoffs[node]);
      if (point > last[-1]) continue;
      // The search has no branch on the point, which no processor could predict.
      for (auto count = static_cast<std::size_t>(last - first); count > 1; count -= count / 2)
        first += static_cast<std::size_t>(first[count / 2 - 1] < point) * (count / 2);
      return first - cumulative_.data();
    }
  }

  const MarkovChain& model_;
  const ChainParts& chain_;
  const std::vector<double>& cumulative_;
  Random random_;
  Belief belief_;
  std::optional<detail::IndexSampler> starts_;
  Gram state_ = 0;
};

Belief belief_after(const Context& history, const MarkovChain& model, Walker& walker) {
  for (const Symbol& symbol : history) walker.observe(model.parts().alphabet.code(symbol));
  return walker.belief();
}

/// Where a sample begins without a history.
Belief first_belief(const MarkovChain& model, Workers& workers) {
  const ChainParts& chain = model.parts();
  if (model.start() || chain.boundary != detail::gap || model.order() == 0) {
    return Walker(model, workers).belief();
  }
  Belief belief;
  if (model.counted()) {
    for (const Gram node : chain.contexts) {
      belief.push_back({node, chain.trie.total(node, chain.trie.weights)});
    }
    return belief;
  }
  try {
    return first_belief(model.with_start(StartRule::stationary), workers);
  } catch (const InputError& error) {
    fail("say where the sample begins, with a start or a history: {}", error.what());
  }
}

Draw draw_from(const MarkovChain& model, Belief belief, std::size_t length,
               std::optional<std::uint64_t> seed, bool may_be_empty, Workers& workers) {
  detail::check_count_limit("the length of a sample", length, detail::limit::sample_length);
  const Code boundary = model.parts().boundary;
  Sampler sampler(model, seed);
  sampler.stand(std::move(belief));
  sampler.restart();
  auto codes = Array<double>::uninitialized({length});
  for (std::size_t step = 0, empty = 0; step < length;) {
    const Code code = sampler.next();
    if (code != boundary) {
      codes[step++] = code;
      if (step % task_rows == 0) workers.advance(task_rows);
    } else if (step > 0 || may_be_empty) {
      return {Array<double>::from({step}, {codes.data(), step}), {}};
    } else if (++empty == task_rows) {
      fail("this chain ends its sequences before their first symbol, so there is nothing to draw");
    }
  }
  return {std::move(codes), {}};
}

/// Whether the distribution of one symbol gives that of the next by a matrix that is at hand, or
/// cheap. That takes plain numbers, as nothing ahead is conditioned on.
bool has_plain_moves(const MarkovChain& model) {
  return model.order() == 1 && (!model.counted() || model.symbols().size() <= 256);
}

void add_moved(const Transitions& moves, std::span<const double> shares, std::span<double> next) {
  const std::size_t size = shares.size();
  const auto probabilities = moves.probabilities();
  if (probabilities.size() == size * size) {
    return kernels::products().add({shares.data(), 0}, {probabilities.data(), size},
                                   {next.data(), 0}, {1, size, size});
  }
  const auto offsets = moves.offsets();
  const auto targets = moves.targets();
  for (std::size_t from = 0; from < size; ++from) {
    const double share = shares[from];
    for (std::size_t edge = offsets[from]; share > 0 && edge < offsets[from + 1]; ++edge)
      next[targets[edge]] += share * probabilities[edge];
  }
}

/// Adds the distribution of each symbol ahead to a row of `rows`.
void project(const MarkovChain& model, Walker& walker, Belief belief, std::span<double> rows,
             Workers& workers) {
  const std::size_t size = model.symbols().size();
  if (rows.size() == size && belief.size() == 1 && model.parts().backoffs[belief[0].state] == 0) {
    return model.parts().for_each_move(belief[0].state, [&](Code symbol, double probability, Gram) {
      rows[symbol] += probability;
    });
  }
  for (std::size_t first = 0; first < rows.size(); first += size) {
    if (first == 0 || !has_plain_moves(model)) {
      walker.advance(belief, rows.subspan(first, size));
      continue;
    }
    add_moved(model.state_transitions(), rows.subspan(first - size, size),
              rows.subspan(first, size));
    workers.advance(0);
  }
}

/// Moves a distribution on by many steps. Once one changes nothing, neither will the rest.
void skip_plainly(const Transitions& moves, std::size_t steps, Array<double>& shares,
                  Workers& workers) {
  const auto unchanged = [](double a, double b) { return std::abs(a - b) <= 1e-14 * a; };
  Array<double> next = shares;
  for (bool settled = false; steps > 0 && !settled; --steps) {
    std::ranges::fill(next, 0);
    add_moved(moves, shares, next);
    const double scale = 1 / std::reduce(next.begin(), next.end());
    for (double& share : next) share *= scale;
    settled = std::ranges::equal(shares, next, unchanged);
    std::swap(shares, next);
    workers.advance(0);
  }
}

Array<double> forecast_rows(const MarkovChain& model, std::size_t sequences,
                            const ForecastOptions& options) {
  detail::check_future(options.future, 0, 0);
  detail::check_forecast(options, sequences, model.symbols().size(), 1);
  return Array<double>::filled({sequences * options.steps, model.symbols().size()}, 0);
}

class ChainForecaster final : public Forecaster {
 public:
  explicit ChainForecaster(MarkovChain model) : model_(std::move(model)) { restart(); }

  void restart() override { walker_.emplace(model_, workers_); }

  void observe(const Sequences& rows) override {
    walker_->observe(CodeReader(rows, model_.parts().alphabet), 0, 0, rows.rows());
  }

  Forecast forecast(std::size_t steps, const Inputs& /*future*/) override {
    Array<double> rows = forecast_rows(model_, 1, {.steps = steps});
    project(model_, *walker_, walker_->belief(), rows, workers_);
    return Forecast::of_symbols(steps, std::move(rows),
                                {model_.symbols().begin(), model_.symbols().end()});
  }

  std::vector<std::string> refit(const Sequences& past, const Control& control) override {
    Fit<MarkovChain> fit = model_.fit(past, control);
    model_ = fit.model;
    restart();
    return std::move(fit.warnings);
  }

 private:
  MarkovChain model_;
  Control control_;
  Workers workers_{control_, 1};
  std::optional<Walker> walker_;
};

}  // namespace

ChainScore MarkovChain::score(const Sequences& data, const Control& control) const {
  ChainScore score = {.log_likelihoods = std::vector<double>(data.size())};
  detail::Sum total;
  for (const Piece& piece : scored_pieces(*this, data, control)) {
    const double weight = detail::weight_of(data, piece.sequence);
    if (weight > 0) total += weight * piece.log_likelihood;
    score.symbols += weight * static_cast<double>(piece.scored);
    score.log_likelihoods[piece.sequence] += piece.log_likelihood;
  }
  score.log_likelihood = total.value();
  score.perplexity = std::exp(-score.log_likelihood / score.symbols);
  return score;
}

double MarkovChain::log_likelihood(const Sequences& data, const Control& control) const {
  return score(data, control).log_likelihood;
}

std::vector<double> MarkovChain::log_likelihoods(const Sequences& data,
                                                 const Control& control) const {
  return score(data, control).log_likelihoods;
}

double MarkovChain::perplexity(const Sequences& data, const Control& control) const {
  const ChainScore found = score(data, control);
  if (found.symbols == 0) fail("there is no perplexity: no symbol follows {} known ones", order());
  return found.perplexity;
}

Forecast MarkovChain::forecast(const Sequences& data, std::size_t steps,
                               const Control& control) const {
  return forecast(data, {.steps = steps, .control = control});
}

Forecast MarkovChain::forecast(const Sequences& data, const ForecastOptions& options) const {
  const std::size_t steps = options.steps;
  Array<double> rows = forecast_rows(*this, data.size(), options);
  Array<double> paths;
  std::optional<Sampler> sampler;
  if (options.paths > 0) {
    paths = Array<double>::uninitialized({options.paths, data.size() * steps});
    sampler.emplace(*this, options.seed);
  }
  const CodeReader reader(data, parts_->alphabet);
  Workers workers(options.control, data.size());
  Walker walker(*this, workers);
  walker.expect_symbols(data.rows());
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    walker.restart();
    walker.observe(reader, sequence, 0, data.length(sequence));
    Belief belief;
    try {
      belief = walker.belief();
    } catch (const InputError& error) {
      fail("{}: {}", data.where(data.offset(sequence + 1) - 1), error.what());
    }
    if (sampler) sampler->stand(belief);
    for (std::size_t path = 0; path < options.paths; ++path) {
      sampler->restart();
      for (double& code : paths.row(path).subspan(sequence * steps, steps)) code = sampler->next();
    }
    project(*this, walker, std::move(belief),
            {&rows(sequence * steps, 0), steps * symbols().size()}, workers);
    workers.advance(1);
  }
  Forecast result =
      Forecast::of_symbols(steps, std::move(rows), {symbols().begin(), symbols().end()});
  result.paths = std::move(paths);
  return result;
}

Array<double> MarkovChain::predict(const Context& history, std::size_t steps,
                                   const Control& control) const {
  if (steps == 0) fail("a prediction looks at least 1 step ahead");
  Workers workers(control, 1);
  Walker walker(*this, workers);
  Belief belief = belief_after(history, *this, walker);
  const bool plain = steps > 1 && has_plain_moves(*this);
  if (!plain) walker.skip(belief, steps - 1, true);
  auto probabilities = Array<double>::filled({symbols().size()}, 0);
  walker.advance(belief, probabilities);
  if (plain) skip_plainly(state_transitions(), steps - 1, probabilities, workers);
  return probabilities;
}

Draw MarkovChain::sample(std::size_t length, std::optional<std::uint64_t> seed,
                         const Control& control) const {
  Workers workers(control, length);
  return draw_from(*this, first_belief(*this, workers), length, seed, false, workers);
}

Draw MarkovChain::sample_after(const Context& history, std::size_t length,
                               std::optional<std::uint64_t> seed, const Control& control) const {
  if (history.empty()) return sample(length, seed, control);
  Workers workers(control, length);
  Walker walker(*this, workers);
  return draw_from(*this, belief_after(history, *this, walker), length, seed, true, workers);
}

std::unique_ptr<Forecaster> forecaster(const MarkovChain& model) {
  return std::make_unique<ChainForecaster>(model);
}

}  // namespace markovkit
