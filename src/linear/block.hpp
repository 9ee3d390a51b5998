#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/buffer.hpp"
#include "linear/system.hpp"
#include "markovkit/sequences.hpp"

namespace markovkit::detail {

/// Consecutive rows of one sequence, numbered as in the data.
struct RowRange {
  std::size_t sequence = 0;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Those of a sequence's first row if the start depends on them. Throws InputError for a gap there.
std::span<const double> starting_covariates(const Kalman& kalman, const Sequences& data,
                                            std::size_t row);

/// One thread's working memory for the kernels, and the rows that it holds.
class KalmanRows : public kernels::KalmanBlock {
 public:
  /// A sensor, and what it points to.
  struct Gauge : kernels::KalmanSensor {
    std::vector<double> sums = {};
    /// One for rows with gaps has its own memory, and says which outputs they have.
    Array<double> memory = {};
    std::string seen = {};
    bool in_use = false;
  };

  /// The filter must outlive this object.
  explicit KalmanRows(const Kalman& kalman);

  /// How many rows to load at a time, so that their steps stay in the cache if this share of them
  /// needs one of its own.
  std::size_t usual_rows(double share) const;
  /// Takes the offsets and inputs off the values, and makes their noise independent. The first
  /// row is the first of its sequence if it `starts`. Throws InputError for an infinite value.
  void load(const Sequences& data, RowRange range, bool starts);

  /// The doubles that a row with a step and a sensor of its own takes.
  std::size_t row_size() const;

  /// Those of the rows held, each once.
  std::span<Gauge* const> gauges() const { return in_use_; }
  /// After the backward pass, writes the scores of a row's values as they were before mixing.
  void write_scores(std::size_t row, double* to) const;

 private:
  void reserve(std::size_t count);
  void gather(const Sequences& data, RowRange range);
  void mark_gaps();
  void take_offsets(const Sequences& data, RowRange range);
  void set_drifts(const Sequences& data, RowRange range, bool starts);
  void decorrelate();
  const Gauge& gauge_for(const std::uint8_t* there);
  void use(Gauge& gauge);

  const Kalman& kalman_;
  Buffer memory_;
  std::size_t capacity_ = 0;
  std::vector<std::uint8_t> seen_, repeats_;
  std::vector<const kernels::KalmanSensor*> sensors_;
  std::vector<const double*> step_of_;
  Gauge complete_;
  /// With correlated noise, each set of missing outputs needs a sensor of its own. They are the
  /// first few of the pool.
  std::unordered_map<std::string_view, Gauge*> partial_;
  std::vector<std::unique_ptr<Gauge>> pool_;
  std::vector<Gauge*> in_use_;
};

}  // namespace markovkit::detail
