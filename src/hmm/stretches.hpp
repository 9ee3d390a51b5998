#pragma once

#include <span>
#include <vector>

#include "hmm/plan.hpp"

namespace markovkit::detail {

/// The stretches of the sequences that a plan cuts, and the vectors at the joins between them.
///
/// A stretch can run on its own once it has the prediction that enters it and, if the run is
/// two-sided, the evidence that follows it. Both are guessed from the neighbouring rows, and
/// checked afterwards against what the neighbours really found.
class Stretches {
 public:
  Stretches(const Job& job, const Goal& goal, const Plan& plan);

  /// In the order of the data.
  std::span<const Stream> streams() const { return streams_; }
  /// Which stretch a stream is, given that its sequence is cut.
  std::size_t index_of(const Stream& stream) const { return stream.log_mass - log_masses_.data(); }

  /// Fills in the joins exactly, if the plan says that guessing is hopeless.
  void sweep();
  /// Otherwise guesses those of some streams; whole sequences among them are left alone.
  void guess(std::span<const Stream> streams);
  /// After every stretch has run, runs again those that started from a wrong vector, without
  /// counting, until all joins agree. Returns which stretches those were.
  std::vector<bool> mend();

  /// Writes each cut sequence's total.
  void sum_into(std::span<double> log_masses) const;

 private:
  enum Kind : std::size_t { entry, exit, future, posterior };

  std::span<double> vector(std::size_t stretch, Kind kind) {
    return vectors_.row(kinds_ * stretch + kind);
  }
  void sweep(Direction direction);
  bool take_over_entry(std::size_t stretch);
  bool take_over_future(std::size_t stretch);
  void settle(Direction direction, const Goal& goal, std::vector<bool>& changed);
  void run(const std::vector<std::size_t>& stretches, const Goal& goal);

  const Job& job_;
  const Goal& goal_;
  const Plan& plan_;
  std::size_t kinds_;
  std::vector<Stream> streams_;
  /// Where each cut sequence's stretches start, and where the last one's end.
  std::vector<std::size_t> firsts_;
  Array<double> vectors_;
  std::vector<double> log_masses_;
  /// A vector that favours no state, and one to work in.
  std::vector<double> anywhere_, assumed_;
};

}  // namespace markovkit::detail
