#pragma once

#include <span>
#include <vector>

#include "core/workers.hpp"
#include "transition/analysis/rates.hpp"

/// Grassmann, Taksar and Heyman's elimination. Taking a state out of a chain passes the moves into
/// it on to where it leads. That never subtracts, so every result keeps its relative accuracy.
namespace markovkit::detail {

/// The work and memory that an elimination may take: about those of iterating, or far more.
enum class Patience { usual, utmost };

/// Takes out all states but state 0, to which every state must lead, in an order that keeps the
/// chain sparse. It stops when that becomes too costly, and what is left is then the core.
class Elimination {
 public:
  Elimination(const Rates& rates, Workers& workers, Patience patience = Patience::usual);

  bool complete() const { return left_.size() == 1; }
  /// The chain on the states that are left, in their order, with each row scaled to sum to one.
  const Rates& core() const { return core_; }

  /// Stationary masses, from those of the core.
  std::vector<Wide> masses(std::span<const Wide> of_core) const;

  /// The two halves of solving x_i sum_j a_ij = reward_i + sum_j a_ij x_j with x_0 = 0. The first
  /// returns the rewards of the core; the second takes its solution and turns `rewards` into x.
  std::vector<Wide> pass_on(std::span<Wide> rewards) const;
  void substitute(std::span<const Wide> of_core, std::span<Wide> rewards) const;

 private:
  struct Entry {
    State state;
    Wide rate;
  };
  /// A state as it was taken out. Its entries are the moves in, and then the shares of those out.
  struct Pivot {
    State state;
    Wide leaving;
    std::size_t first_in, first_out, end;
  };
  class Graph;

  bool finish_densely(const Graph& graph, Workers& workers);
  void keep_core(const Graph& graph);

  std::size_t size_;
  std::vector<Pivot> pivots_;
  std::vector<Entry> entries_;
  std::vector<State> left_;
  Rates core_;
  std::vector<Wide> core_scales_;
};

}  // namespace markovkit::detail
