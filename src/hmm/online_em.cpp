// Online EM by blocks. Statistics are centred on the model that made them, so they cannot be
// carried past an M-step. What is carried instead is how many rows each state's parameters rest on.

#include <algorithm>
#include <numbers>
#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/slices.hpp"
#include "emission/states.hpp"
#include "hmm/coordinates.hpp"
#include "hmm/parameters.hpp"
#include "hmm/pass.hpp"
#include "hmm/stream_state.hpp"

namespace markovkit {
namespace detail {
namespace {

/// The parameters always count as this many rows, so a state that a block hardly visits stays put.
constexpr double least_evidence = 10;
/// What is possible stays so, however long it goes unseen.
constexpr double least_probability = 1e-100;

bool is_evidence(double value) {
  return value >= least_evidence && value < infinity;
}

/// Moves each entry of an array its state's share of the way to another's.
void blend(ParameterArray& own, const ParameterArray& target, std::span<const double> shares) {
  const std::size_t per_state = element_count(own.shape) / shares.size();
  const bool floored = own.spec.domain == Domain::distribution;
  for (std::size_t entry = 0; entry < own.size(); ++entry) {
    double& value = own.values[entry];
    const double least = floored ? std::min(value, least_probability) : -infinity;
    double gap = target.values[entry] - value;
    if (own.spec.periodic) gap = std::remainder(gap, 2 * std::numbers::pi);
    value = std::max(value + shares[own.position(entry) / per_state] * gap, least);
  }
}

struct OnlineState final : StreamState {
  OnlineState(const HMM& model, const OnlineOptions& given)
      : StreamState(model), evidence(states() + 1, least_evidence) {
    set_options(given);
  }

  std::string_view kind() const override { return "online-em"; }
  std::unique_ptr<StreamState> copy() const override {
    return std::make_unique<OnlineState>(*this);
  }
  Saved save() const override;
  void restore(const Saved& saved) override;

  void set_options(const OnlineOptions& given) {
    detail::check_count_limit("block", given.block, detail::limit::online_block);
    if (std::isnan(given.growth) || given.growth < 0 || given.growth > 4)
      fail("growth is {}; it lies between 0 and 4", given.growth);
    options = given;
  }

  void take(const Sequences& rows, const Control& control, double* out) {
    tracker.observe(rows, control,
                    [&](std::size_t /*row*/) { out = std::ranges::copy(tracker.plain, out).out; });
    const Array<double> read = values_as_read(model().emission(), rows);
    values.insert(values.end(), read.begin(), read.end());
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      labels.push_back(rows.labels().empty() ? -1 : rows.labels()[row]);
      std::ranges::copy(rows.covariates().row(row), std::back_inserter(covariates));
      std::ranges::copy(rows.regressors().row(row), std::back_inserter(regressors));
    }
    if (waiting() == options.block) count(false, control);
  }

  /// After a sequence's first rows, those kept begin with a blank one in place of the last that was
  /// counted. Its prior is that row's belief, so the move from it is counted too.
  std::size_t waiting() const { return labels.size() - (entry.empty() ? 0 : 1); }

  Sequences kept() const {
    const HMM& own = model();
    const auto given = [](const std::vector<double>& all, std::size_t columns) {
      return columns == 0 ? Covariates() : Covariates(all, columns);
    };
    const Sequences rows =
        as_drawn_from(own.emission(), Sequences(values, {}, own.emission().columns()))
            .with_inputs({given(covariates, own.transitions().covariate_count()),
                          given(regressors, own.emission().regressor_count()),
                          tracker.first_step + tracker.steps - labels.size()});
    return std::ranges::max(labels) < 0 ? rows : rows.with_labels({labels.begin(), labels.end()});
  }

  /// The E-step on the rows kept, which are the sequence's last if `closing`.
  Statistics expect(bool closing, const Control& control) const {
    std::vector<double> start(model().start().begin(), model().start().end());
    // The engine takes its start as plain numbers, among which a possible state must stay so.
    for (std::size_t state = 0; state < entry.size(); ++state)
      start[state] =
          entry[state] == -infinity ? 0 : std::max(held_plain(entry[state]), smallest_normal);
    const Chain closed(start, model().transitions(), model().end());
    const auto open = closing || model().end().empty() ? nullptr : closed.without_end();
    const Sequences rows = kept();
    const Job job(open ? *open : closed, model().emission(), rows, control);
    Statistics found;
    require_possible(job, run_pass(job, {.two_sided = true, .statistics = &found}));
    found.model = model().fingerprint();
    if (!entry.empty()) std::ranges::fill(found.start, 0);
    if (!closing) std::ranges::fill(found.end, 0);
    return found;
  }

  void count(bool closing, const Control& control) {
    Statistics found = expect(closing, control);
    statistics.start.empty() ? statistics = std::move(found) : statistics += found;
    counted += waiting();
    present += std::ranges::count_if(values, is_finite);
    entry = closing ? std::vector<double>() : tracker.belief;
    const std::size_t blank = closing ? 0 : 1;
    values.assign(blank * model().emission().columns(), missing);
    labels.assign(blank, -1);
    covariates.assign(blank * model().transitions().covariate_count(), 0);
    regressors.assign(blank * model().emission().regressor_count(), 0);
    const double due = static_cast<double>(options.block) *
                       std::pow(static_cast<double>(updates + 1), options.growth);
    if (static_cast<double>(counted) >= due) maximize();
  }

  /// Each state's share of the way; one share for all if the array is shared, or states are tied.
  std::vector<double> shares(std::vector<double> news, bool pooled) const {
    if (pooled || !model().constraints().tied.empty()) {
      const double all = std::reduce(news.begin(), news.end());
      return {all / (all + std::reduce(evidence.begin(), evidence.end() - 1))};
    }
    for (std::size_t state = 0; state < states(); ++state)
      news[state] /= news[state] + evidence[state];
    return news;
  }

  /// The rows of each state that bear on its emission; none if they are too few for an M-step.
  std::vector<double> sound_rows(std::vector<double> visits, const Findings& findings) const {
    const Emission& emission = model().emission();
    const double seen =
        static_cast<double>(present) / static_cast<double>(counted * emission.columns());
    const auto least =
        static_cast<double>(2 * (1 + emission.columns() + emission.regressor_count()));
    for (double& rows : visits) rows = rows * seen < least ? 0 : rows * seen;
    for (const Finding& finding : findings) {
      if (finding.kind == Finding::Kind::collapsed) visits[finding.state] = 0;
    }
    return visits;
  }

  void maximize() {
    Findings findings;
    const Layout target = layout_of(model().maximize(statistics, findings));
    const std::vector<double> visits = visits_of(model(), statistics);
    const std::vector<double> rows = sound_rows(visits, findings);
    const double starts = std::reduce(statistics.start.begin(), statistics.start.end());
    const std::size_t emitted = model().emission().arrays().size();
    Layout layout = layout_of(model());
    for (std::size_t at = 0; at < layout.size(); ++at) {
      const ArraySpec& spec = layout[at].spec;
      blend(layout[at], target[at],
            at >= emitted && spec.name == "start"
                ? std::vector{starts / (starts + evidence.back())}
                : shares(at < emitted ? rows : visits, spec.shared));
    }
    tracker.moves = Moves(with_layout(model(), layout));
    // Old evidence is halved, as it was weighed under parameters that are now out of date.
    for (std::size_t at = 0; at < evidence.size(); ++at)
      evidence[at] =
          std::max(least_evidence, (evidence[at] + (at < states() ? visits[at] : starts)) / 2);
    statistics = {};
    counted = present = 0;
    ++updates;
  }

  OnlineOptions options;
  /// The rows behind each state's parameters, and then the sequences behind the start.
  std::vector<double> evidence;
  std::size_t updates = 0;
  /// The log-likelihood of the sequences that have ended.
  double finished = 0;

  /// The block so far: its statistics, its rows, and its values that were not missing.
  Statistics statistics;
  std::size_t counted = 0;
  std::size_t present = 0;

  /// The rows that have not been counted yet.
  std::vector<double> entry, values, labels, covariates, regressors;
};

Saved OnlineState::save() const {
  Saved saved = StreamState::save();
  const auto one = [](auto number) { return std::vector{static_cast<double>(number)}; };
  saved.insert({{"block", one(options.block)},
                {"growth", one(options.growth)},
                {"evidence", evidence},
                {"updates", one(updates)},
                {"finished", one(finished)},
                {"counted", one(counted)},
                {"present", one(present)},
                {"start_counts", statistics.start},
                {"move_counts", statistics.transitions},
                {"end_counts", statistics.end},
                {"emission_sums", statistics.emission},
                {"logit_sums", statistics.logits},
                {"entry", entry},
                {"values", values},
                {"labels", labels},
                {"covariates", covariates},
                {"regressors", regressors}});
  return saved;
}

void OnlineState::restore(const Saved& saved) {
  StreamState::restore(saved);
  const auto anything = [](double /*value*/) { return true; };
  const auto list = [&](std::string_view name) {
    return saved_list(saved, name, SIZE_MAX, is_finite);
  };
  set_options({saved_count(saved, "block"), saved_list(saved, "growth", 1, is_finite)[0]});
  evidence = saved_list(saved, "evidence", states() + 1, is_evidence);
  updates = saved_count(saved, "updates");
  finished = saved_list(saved, "finished", 1, is_finite)[0];
  counted = saved_count(saved, "counted");
  present = saved_count(saved, "present");
  statistics = {0,
                0,
                list("start_counts"),
                list("move_counts"),
                list("end_counts"),
                list("emission_sums"),
                list("logit_sums")};
  statistics.model = model().fingerprint();
  const std::size_t sums = statistics.start.size() + statistics.transitions.size() +
                           statistics.end.size() + statistics.emission.size() +
                           statistics.logits.size();
  if (counted > 0 || sums > 0) check_statistics(model(), statistics);
  labels = saved_list(saved, "labels", SIZE_MAX,
                      [](double label) { return label >= -1 && label < max_states; });
  const bool has_entry =
      tracker.steps >= labels.size() && saved.contains("entry") && !saved.at("entry").empty();
  entry =
      saved_list(saved, "entry", has_entry ? states() : 0, [](double held) { return held <= 2; });
  if (labels.size() > tracker.steps || labels.empty() != (tracker.steps == 0) ||
      (has_entry && labels.empty()) || waiting() >= options.block)
    fail(R"("labels" has {} numbers, which the block cannot have)", labels.size());
  const auto rows_of = [&](std::string_view name, std::size_t columns) {
    return saved_list(saved, name, labels.size() * columns, anything);
  };
  values = rows_of("values", model().emission().columns());
  covariates = rows_of("covariates", model().transitions().covariate_count());
  regressors = rows_of("regressors", model().emission().regressor_count());
}

}  // namespace
}  // namespace detail

using detail::as;

OnlineEM::OnlineEM(const HMM& model, const OnlineOptions& options)
    : Streaming(std::make_unique<detail::OnlineState>(model, options)) {}

Array<double> OnlineEM::update(const Sequences& rows, const Control& control) {
  detail::require_one_sequence(rows);
  auto& own = as<detail::OnlineState>(state());
  auto out = Array<double>::uninitialized({rows.rows(), own.states()});
  detail::Workers workers(control, rows.rows());
  const Control quiet = {.threads = control.threads};
  detail::all_or_nothing(own, [&] {
    for (std::size_t begin = 0, end = 0; begin < rows.rows(); begin = end) {
      end = std::min(rows.rows(), begin + own.options.block - own.waiting());
      own.take(detail::slice(rows, 0, begin, end), quiet, &out(begin, 0));
      workers.advance(end - begin);
    }
  });
  return out;
}

void OnlineEM::finish() {
  auto& own = as<detail::OnlineState>(state());
  if (steps() == 0) return;
  detail::all_or_nothing(own, [&] {
    std::vector<double> closed(own.states());
    const detail::Mass stop =
        detail::weigh(own.tracker.belief, own.tracker.moves.log_end().data(), closed.data());
    if (stop.log == -detail::infinity) detail::fail_unfinished(steps());
    own.finished += own.tracker.log_likelihood() + stop.log + std::log(stop.factor);
    own.count(true, {});
    own.tracker.restart();
  });
}

std::size_t OnlineEM::updates() const {
  return as<detail::OnlineState>(state()).updates;
}

double OnlineEM::log_likelihood() const {
  return as<detail::OnlineState>(state()).finished + state().tracker.log_likelihood();
}

}  // namespace markovkit
