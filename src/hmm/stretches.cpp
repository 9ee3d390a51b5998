#include "hmm/stretches.hpp"

#include <algorithm>

namespace markovkit::detail {
namespace {

/// Going backward never enlarges an absolute error, so posteriors below e^-230 need not match.
constexpr double negligible_posterior = -230;

/// Rounds in which every wrong stretch is run again at once, on the hope that it forgets its wrong
/// start by its end. After those only the first of each sequence is, which bounds the work.
constexpr int hopeful_rounds = 2;

}  // namespace

Stretches::Stretches(const Job& job, const Goal& goal, const Plan& plan)
    : job_(job), goal_(goal), plan_(plan), kinds_(goal.two_sided ? 4 : 2) {
  if (plan.stretch_length == 0) return;
  for (std::size_t sequence = 0; sequence < job.data.size(); ++sequence) {
    const std::size_t length = job.data.length(sequence);
    if (!plan.cuts(length)) continue;
    firsts_.push_back(streams_.size());
    for (std::size_t begin = 0; begin < length; begin += plan.stretch_length) {
      streams_.push_back({sequence, begin, std::min(begin + plan.stretch_length, length)});
    }
  }
  firsts_.push_back(streams_.size());
  anywhere_.resize(job.chain.states());
  assumed_.resize(job.chain.states());
  vectors_ = Array<double>::uninitialized({kinds_ * streams_.size(), job.chain.states()});
  log_masses_.resize(streams_.size());
  for (std::size_t k = 0; k < streams_.size(); ++k) {
    Stream& stream = streams_[k];
    const bool follows = stream.begin > 0;
    const bool precedes = stream.end < job.data.length(stream.sequence);
    stream.log_mass = &log_masses_[k];
    if (follows) stream.entry = vector(k, entry).data();
    if (precedes) stream.exit = vector(k, exit).data();
    if (goal.two_sided && precedes) stream.future = vector(k, future).data();
    if (goal.two_sided && follows) stream.posterior = vector(k, posterior).data();
  }
}

void Stretches::sweep() {
  if (streams_.empty() || plan_.warm_up > 0) return;
  job_.lenient = false;  // Nothing checks these joins afterwards.
  job_.workers.run(
      2, [&](std::size_t task) { sweep(task == 0 ? Direction::forward : Direction::backward); },
      plan_.concurrency);
}

// The evidence that follows a join is the filtered vector of the chain run backward in time. That
// run passes its prediction on through the posteriors' places, which are not in use yet.
void Stretches::sweep(Direction direction) {
  Bundle bundle(job_, {.direction = direction});
  for (std::size_t cut = 0; cut + 1 < firsts_.size(); ++cut) {
    for (std::size_t done = 0; firsts_[cut] + done + 1 < firsts_[cut + 1]; ++done) {
      const std::size_t k =
          direction == Direction::forward ? firsts_[cut] + done : firsts_[cut + 1] - 1 - done;
      Stream stream = {streams_[k].sequence, streams_[k].begin, streams_[k].end};
      if (direction == Direction::forward) {
        stream.entry = streams_[k].entry;
        stream.exit = vector(k + 1, entry).data();
      } else {
        stream.entry = done == 0 ? anywhere_.data() : vector(k + 1, posterior).data();
        stream.exit = vector(k, posterior).data();
        stream.last = vector(k - 1, future).data();
      }
      bundle.run({&stream, 1});
    }
  }
}

void Stretches::guess(std::span<const Stream> streams) {
  if (streams_.empty() || plan_.warm_up == 0) return;
  std::vector<Stream> before;
  std::vector<Stream> after;
  for (const Stream& stream : streams) {
    if (stream.entry != nullptr) {
      before.push_back({.sequence = stream.sequence,
                        .begin = stream.begin - plan_.warm_up,
                        .end = stream.begin,
                        .entry = anywhere_.data(),
                        .exit = vector(index_of(stream), entry).data()});
    }
    if (stream.future != nullptr) {
      after.push_back(
          {.sequence = stream.sequence,
           .begin = stream.end,
           .end = std::min(stream.end + plan_.warm_up, job_.data.length(stream.sequence)),
           .entry = anywhere_.data(),
           .last = vector(index_of(stream), future).data()});
    }
  }
  Bundle(job_, {.direction = Direction::forward}).run(before);
  Bundle(job_, {.direction = Direction::backward}).run(after);
}

std::vector<bool> Stretches::mend() {
  std::vector<bool> changed(streams_.size());
  if (streams_.empty()) return changed;
  Goal again = goal_;
  again.statistics = nullptr;
  again.counts_as_progress = false;
  const bool guessed = plan_.warm_up > 0;
  if (guessed) settle(Direction::forward, goal_.two_sided ? Goal() : again, changed);
  if (!goal_.two_sided) return changed;
  std::vector<std::size_t> stale;
  for (std::size_t k = 0; k < streams_.size(); ++k) {
    if (changed[k]) stale.push_back(k);
  }
  run(stale, again);
  // Even after an exact sweep, two stretches may have broken a tie between paths differently.
  if (guessed || job_.viterbi) settle(Direction::backward, again, changed);
  return changed;
}

bool Stretches::take_over_entry(std::size_t stretch) {
  if (agree(vector(stretch, entry), vector(stretch - 1, exit), negligible_prediction(job_)))
    return false;
  std::ranges::copy(vector(stretch - 1, exit), vector(stretch, entry).begin());
  return true;
}

bool Stretches::take_over_future(std::size_t stretch) {
  const auto found = vector(stretch + 1, posterior);
  const auto prediction = vector(stretch, exit);
  posterior_at_join(job_.viterbi, prediction.data(), vector(stretch, future).data(), assumed_);
  if (agree(assumed_, found, negligible_posterior)) return false;
  std::ranges::transform(
      found, prediction, vector(stretch, future).begin(),
      [](double after, double before) { return before == -infinity ? before : after - before; });
  return true;
}

void Stretches::settle(Direction direction, const Goal& goal, std::vector<bool>& changed) {
  const bool forward = direction == Direction::forward;
  // For each cut sequence, how many of its joins are final, counted in the direction of the pass.
  std::vector<std::size_t> settled(firsts_.size() - 1);
  for (int round = 0;; ++round) {
    std::vector<std::size_t> wrong;
    for (std::size_t cut = 0; cut < settled.size(); ++cut) {
      const std::size_t joins = firsts_[cut + 1] - firsts_[cut] - 1;
      bool certain = true;
      for (std::size_t join = settled[cut]; join < joins && (certain || round < hopeful_rounds);
           ++join) {
        const std::size_t k = forward ? firsts_[cut] + join + 1 : firsts_[cut + 1] - 2 - join;
        if (certain) settled[cut] = join + 1;
        if (!(forward ? take_over_entry(k) : take_over_future(k))) continue;
        wrong.push_back(k);
        changed[k] = true;
        certain = false;
      }
    }
    if (wrong.empty()) return;
    run(wrong, goal);
  }
}

void Stretches::run(const std::vector<std::size_t>& stretches, const Goal& goal) {
  if (stretches.empty()) return;
  const std::size_t width = job_.chain.width();
  job_.workers.run(
      divide_up(stretches.size(), width),
      [&](std::size_t task) {
        std::vector<Stream> streams;
        for (std::size_t k = task * width; k < std::min((task + 1) * width, stretches.size());
             ++k) {
          streams.push_back(streams_[stretches[k]]);
        }
        Bundle(job_, goal).run(streams);
      },
      plan_.concurrency);
}

void Stretches::sum_into(std::span<double> log_masses) const {
  for (std::size_t cut = 0; cut + 1 < firsts_.size(); ++cut) {
    Sum total;
    for (std::size_t k = firsts_[cut]; k < firsts_[cut + 1]; ++k) total += log_masses_[k];
    log_masses[streams_[firsts_[cut]].sequence] = total.value();
  }
}

}  // namespace markovkit::detail
