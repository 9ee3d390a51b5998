#pragma once

#include <memory>
#include <optional>

#include "fit/trainer.hpp"
#include "linear/parameters.hpp"
#include "linear/smoother.hpp"
#include "numeric/quasi_newton.hpp"

namespace markovkit::detail {

/// What the values of one column look like, apart from any model.
struct ColumnSpread {
  double count = 0;
  double mean = 0;
  double variance = 0;
  /// Of the changes from one value to the next.
  double change_variance = 0;
};
std::vector<ColumnSpread> spreads_of(const Sequences& data);

/// A linear system with its data, as the trainer sees it.
class LinearProblem {
 public:
  using Model = System;
  using Statistics = SystemStatistics;

  /// The free entries are those of `model` that these data can tell and whose variance is not zero.
  /// The data must outlive this object.
  LinearProblem(const LinearDynamicalSystem& model, const Sequences& data);

  /// Takes the moments of the states about their means under this system.
  void centre_on(const System& system, const Control& control);

  const Sequences& data() const { return *data_; }
  const Equations& free() const { return free_; }
  /// The entries of the first covariance that would be free with enough sequences.
  const Matrix& open_first_covariance() const { return open_; }
  /// The least variance that training gives each output's noise.
  const std::vector<double>& floors() const { return floors_; }
  /// Free parameters, less those that only change the basis of the states.
  std::size_t parameter_count() const { return parameter_count_; }
  /// The values that are not missing, counted by their sequences' weights.
  double value_count() const { return value_count_; }
  /// Throws InputError if the data cannot determine the free parameters.
  void check_enough(const System& system) const;
  /// The outputs whose floor holds the likelihood down.
  std::vector<std::size_t> floored(const SystemStatistics& statistics) const;

  Expectation<SystemStatistics> expect(const System& system, const Control& control) const;
  System maximize(const System& system, const SystemStatistics& statistics, Findings&) const;
  std::vector<double> coordinates(const System& system) const;
  std::vector<double> metric(const System& system, const SystemStatistics& statistics) const;
  std::optional<System> rebuild(const System& like, std::span<const double> point) const;

  /// A change of an equation's weights about the centre, as a change about zero.
  Matrix uncentred(Part part, Matrix change) const;

 private:
  void check_inputs(const System& system, Part part) const;
  void raise_to_floors(Matrix& covariance) const;

  const Sequences* data_;
  Equations free_;
  Matrix open_;
  Centres centres_;
  std::vector<ColumnSpread> spreads_;
  std::vector<double> floors_;
  std::size_t parameter_count_ = 0;
  double value_count_ = 0;
};

/// The columns of one row of weights that are free.
std::vector<std::size_t> free_columns(const Matrix& free, std::size_t row);
/// Whether every row has the same ones.
bool free_alike(const Matrix& free);
/// Rows that whiten the free terms of one row of weights, with zeros for the other terms.
Matrix term_whitener(const Matrix& terms, std::span<const std::size_t> columns);
/// Whether all of an equation's offset is free.
bool offset_is_free(const Equations& free, Part part);
/// Whether the filter can run with these parameters.
bool valid(const System& system);

/// Coordinates around one system, in which the free parameters have no units and a change of 1 is a
/// large one. A covariance moves through its triangular root, so a variance can reach zero.
class Chart {
 public:
  /// The problem must outlive this object.
  Chart(const LinearProblem& problem, const System& origin, const SystemStatistics& statistics);

  std::size_t size() const { return size_; }
  /// About minus the second derivative of the log-likelihood along a coordinate.
  double curvature() const { return curvature_; }
  System at(std::span<const double> point) const;
  std::vector<double> gradient(std::span<const double> point,
                               const SystemStatistics& statistics) const;
  /// Turns and stretches the axes so that the curvature at the origin is the same along each. It
  /// takes a pass for each coordinate, and may be done once.
  void equalize(const SystemStatistics& statistics, const Control& control);

 private:
  /// The weights move by `left` times rows, each its coordinates times its whitener.
  struct Weights {
    Matrix left;
    std::vector<std::shared_ptr<const Matrix>> whiteners;
  };
  /// A free block is floor + R R', where R is `root` plus `left` times a triangle of coordinates.
  struct Block {
    Part part;
    std::vector<std::size_t> indices;
    Matrix floor, root, left;

    Matrix root_at(const double*& coordinate) const;
  };

  std::vector<double> unturned(std::span<const double> point) const;
  void add_weights(Part part, const Moments& moments, const Matrix& information);
  void add_blocks(Part part, double scale, const Matrix& information);

  const LinearProblem* problem_;
  System origin_;
  double curvature_;
  std::array<Weights, parts.size()> weights_;
  std::vector<Block> blocks_;
  std::size_t size_ = 0;
  /// A row for each axis, if they have been equalized.
  Matrix axes_;
};

/// An ascent from one starting system, by EM, by the gradient, or by one and then the other.
class LinearTraining {
 public:
  /// Evaluates `start`. The problem must outlive this object.
  LinearTraining(const LinearProblem& problem, System start, LDSMethod method,
                 const Control& control);
  LinearTraining(const LinearTraining&) = delete;
  LinearTraining& operator=(const LinearTraining&) = delete;
  ~LinearTraining() = default;

  void iterate(double tolerance, const Control& control);
  /// Sets to zero the variances that are on their way there, if that loses nothing.
  void settle(const Control& control);

  const System& system() const { return system_; }
  const std::vector<double>& history() const { return history_; }
  bool converged(double tolerance) const { return left_ < tolerance; }
  bool reached(const Stopping& stopping) const {
    return converged(stopping.tolerance) || history_.size() > stopping.max_iterations;
  }

 private:
  void begin_round(bool measured);

  const LinearProblem& problem_;
  LDSMethod method_;
  const Control* control_;
  System system_;
  std::optional<Run<LinearProblem>> run_;
  std::optional<Chart> chart_;
  std::optional<Ascent> ascent_;
  SystemStatistics latest_;
  std::vector<double> history_;
  double left_ = infinity;
};

/// Trains to the end and reports, with `like` giving the model all but its values.
Fit<LinearDynamicalSystem> finish(LinearTraining& training, const LinearProblem& problem,
                                  const LinearDynamicalSystem& like, const Stopping& stopping,
                                  Supervisor& supervisor);

/// A copy of some rows with their weights and inputs, a sequence for each range.
Sequences copy_rows(const Sequences& data, std::span<const RowRange> ranges);

/// Gives a fit its data, if they are few, and its model the names that they have.
void attach(Fit<LinearDynamicalSystem>& fit, const Sequences& data);

}  // namespace markovkit::detail
