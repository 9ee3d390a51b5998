#include "transition/analysis/elimination.hpp"

#include <algorithm>
#include <queue>

#include "transition/analysis/dense.hpp"

namespace markovkit::detail {

/// The chain while states are being taken out of it. Rows are sorted. Entries for states that are
/// gone stay until their row is next rewritten, so that a row with a million entries costs little.
class Elimination::Graph {
 public:
  explicit Graph(const Rates& rates) : nodes_(rates.size()), edges_(rates.edge_count()) {
    for (const State target : rates.targets) ++nodes_[target].in;
    for (Node& node : nodes_) node.sources.reserve(node.in);
    for (State from = 0; from < rates.size(); ++from) {
      std::vector<Entry>& row = nodes_[from].row;
      row.reserve(nodes_[from].out = rates.offsets[from + 1] - rates.offsets[from]);
      rates.for_each(from, [&](State to, double value) {
        row.push_back({to, value});
        nodes_[to].sources.push_back(from);
      });
      std::ranges::sort(row, {}, &Entry::state);
    }
    for (State state = 0; state < rates.size(); ++state) offer(state);
  }

  std::size_t edges() const { return edges_; }
  std::size_t work() const { return work_; }

  std::vector<State> states() const {
    std::vector<State> left;
    for (State state = 0; state < nodes_.size(); ++state) {
      if (!gone_[state]) left.push_back(state);
    }
    return left;
  }

  template <class Visit>
  void for_each(State from, const Visit& visit) const {
    for (const Entry& entry : nodes_[from].row) {
      if (!gone_[entry.state]) visit(entry);
    }
  }

  /// Takes out the state that has the fewest paths through it (Markowitz's rule).
  Pivot take_next(std::vector<Entry>& entries) {
    const State state = cheapest();
    gone_[state] = true;
    Pivot pivot = {state, {}, entries.size(), 0, 0};
    onward_.clear();
    for_each(state, [&](const Entry& entry) {
      onward_.push_back(entry);
      pivot.leaving += entry.rate;
      --nodes_[entry.state].in;
    });
    for (Entry& entry : onward_) entry.rate = entry.rate / pivot.leaving;
    edges_ -= nodes_[state].in + nodes_[state].out;
    for (const State from : nodes_[state].sources) {
      if (gone_[from]) continue;
      Node& node = nodes_[from];
      const Wide rate = find(node.row, state)->rate;
      entries.push_back({from, rate});
      --node.out;
      node.row.size() > 16 * onward_.size() ? insert_into(from, rate) : merge_into(from, rate);
      offer(from);
    }
    for (const Entry& entry : onward_) offer(entry.state);
    pivot.first_out = entries.size();
    entries.insert(entries.end(), onward_.begin(), onward_.end());
    pivot.end = entries.size();
    nodes_[state] = {};
    return pivot;
  }

 private:
  struct Node {
    std::vector<Entry> row;
    std::vector<State> sources;
    State in = 0, out = 0;
    /// The lowest cost under which it is in the queue.
    std::uint64_t offered = UINT64_MAX;

    std::uint64_t cost() const {
      return std::min<std::uint64_t>(std::uint64_t{in} * out, no_state);
    }
  };

  static std::vector<Entry>::iterator find(std::vector<Entry>& row, State state) {
    return std::ranges::lower_bound(row, state, {}, &Entry::state);
  }

  void offer(State state) {
    Node& node = nodes_[state];
    if (state == 0 || node.cost() >= node.offered) return;
    node.offered = node.cost();
    queue_.push(node.offered << 32U | state);
  }

  State cheapest() {
    for (;;) {
      const auto state = static_cast<State>(queue_.top());
      const std::uint64_t cost = queue_.top() >> 32U;
      queue_.pop();
      if (gone_[state] || cost != nodes_[state].offered) continue;
      if (cost == nodes_[state].cost()) return state;
      nodes_[state].offered = UINT64_MAX;
      offer(state);
    }
  }

  Entry link(State from, State to, Wide rate) {
    nodes_[to].sources.push_back(from);
    ++nodes_[to].in;
    ++nodes_[from].out;
    ++edges_;
    return {to, rate};
  }

  void insert_into(State from, Wide rate) {
    std::vector<Entry>& row = nodes_[from].row;
    for (const auto& [to, share] : onward_) {
      if (to == from) continue;
      const auto at = find(row, to);
      work_ += 4;
      if (at != row.end() && at->state == to) {
        at->rate += rate * share;
      } else if (at != row.end() && gone_[at->state]) {
        *at = link(from, to, rate * share);
      } else if (at != row.begin() && gone_[at[-1].state]) {
        at[-1] = link(from, to, rate * share);
      } else {
        work_ += (row.end() - at) / 4;
        row.insert(at, link(from, to, rate * share));
      }
    }
  }

  void merge_into(State from, Wide rate) {
    std::vector<Entry>& row = nodes_[from].row;
    merged_.clear();
    auto at = row.begin();
    const auto keep_below = [&](State limit) {
      for (; at != row.end() && at->state < limit; ++at) {
        if (!gone_[at->state]) merged_.push_back(*at);
      }
    };
    for (const auto& [to, share] : onward_) {
      keep_below(to);
      if (at != row.end() && at->state == to) {
        merged_.push_back({to, at++->rate + rate * share});
      } else if (to != from) {
        merged_.push_back(link(from, to, rate * share));
      }
    }
    keep_below(no_state);
    work_ += merged_.size();
    row = merged_;
  }

  std::vector<Node> nodes_;
  std::vector<bool> gone_ = std::vector<bool>(nodes_.size());
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> queue_;
  std::vector<Entry> onward_, merged_;
  std::size_t edges_;
  std::size_t work_ = 0;
};

Elimination::Elimination(const Rates& rates, Workers& workers, Patience patience)
    : size_(rates.size()) {
  const bool utmost = patience == Patience::utmost;
  const std::size_t most_work = (utmost ? 40 : 1) * (100'000'000 + 30 * rates.edge_count());
  const std::size_t most_edges = rates.edge_count() * 5 / 4 + (utmost ? 20'000'000 : 100'000);
  const std::size_t most_dense = utmost ? 4096 : 1500;
  Graph graph(rates);
  // Once doubles have proved too narrow for the dense rest, it is finished here at any cost.
  bool committed = false;
  for (std::size_t count = size_; count > 1; --count) {
    const bool costly = graph.work() > most_work || graph.edges() > most_edges;
    if (!committed && count <= most_dense && (costly || 8 * graph.edges() > count * count)) {
      if (finish_densely(graph, workers)) return;
      committed = true;
    }
    if (costly && !committed) break;
    pivots_.push_back(graph.take_next(entries_));
    if (count % 256 == 0) workers.advance(0);
  }
  keep_core(graph);
}

void Elimination::keep_core(const Graph& graph) {
  left_ = graph.states();
  std::vector<State> place(size_);
  for (State index = 0; index < left_.size(); ++index) place[left_[index]] = index;
  for (const State from : left_) {
    Wide sum;
    graph.for_each(from, [&](const Entry& entry) { sum += entry.rate; });
    graph.for_each(from, [&](const Entry& entry) {
      core_.add(place[entry.state], std::max((entry.rate / sum).value(), 1e-300));
    });
    core_.end_row();
    core_scales_.push_back(sum.positive() ? sum : 1);
  }
}

bool Elimination::finish_densely(const Graph& graph, Workers& workers) {
  keep_core(graph);
  const Rates core = std::exchange(core_, {});
  const std::vector<Wide> scales = std::exchange(core_scales_, {});
  const std::size_t count = left_.size();
  std::vector<double> matrix(count * count);
  for (std::size_t from = 0; from < count; ++from) {
    core.for_each(from, [&](State to, double value) { matrix[from * count + to] = value; });
  }
  eliminate_dense(matrix, count, count, 1, &workers);
  if (!multiply_safely(matrix)) return false;

  for (std::size_t k = count - 1; k > 0; --k) {
    Pivot pivot = {left_[k], scales[k] * matrix[k * count + k], entries_.size(), 0, 0};
    for (std::size_t i = 0; i < k; ++i) {
      const double rate = matrix[i * count + k];
      if (rate > 0) entries_.push_back({left_[i], scales[i] * rate});
    }
    pivot.first_out = entries_.size();
    for (std::size_t j = 0; j < k; ++j) {
      if (matrix[k * count + j] > 0) entries_.push_back({left_[j], matrix[k * count + j]});
    }
    pivot.end = entries_.size();
    pivots_.push_back(pivot);
  }
  left_ = {0};
  core_.end_row();
  core_scales_ = {1};
  return true;
}

std::vector<Wide> Elimination::masses(std::span<const Wide> of_core) const {
  std::vector<Wide> mass(size_);
  for (std::size_t i = 0; i < left_.size(); ++i) mass[left_[i]] = of_core[i] / core_scales_[i];
  for (std::size_t k = pivots_.size(); k-- > 0;) {
    const Pivot& pivot = pivots_[k];
    Wide inflow;
    for (std::size_t at = pivot.first_in; at < pivot.first_out; ++at) {
      inflow += mass[entries_[at].state] * entries_[at].rate;
    }
    mass[pivot.state] = inflow / pivot.leaving;
  }
  return mass;
}

std::vector<Wide> Elimination::pass_on(std::span<Wide> rewards) const {
  for (const Pivot& pivot : pivots_) {
    const Wide each = rewards[pivot.state] = rewards[pivot.state] / pivot.leaving;
    for (std::size_t at = pivot.first_in; at < pivot.first_out && each.positive(); ++at) {
      rewards[entries_[at].state] += entries_[at].rate * each;
    }
  }
  std::vector<Wide> of_core(left_.size());
  for (std::size_t i = 1; i < left_.size(); ++i) of_core[i] = rewards[left_[i]] / core_scales_[i];
  return of_core;
}

void Elimination::substitute(std::span<const Wide> of_core, std::span<Wide> rewards) const {
  for (std::size_t i = 0; i < left_.size(); ++i) rewards[left_[i]] = of_core[i];
  for (std::size_t k = pivots_.size(); k-- > 0;) {
    const Pivot& pivot = pivots_[k];
    Wide sum = rewards[pivot.state];
    for (std::size_t at = pivot.first_out; at < pivot.end; ++at) {
      sum += entries_[at].rate * rewards[entries_[at].state];
    }
    rewards[pivot.state] = sum;
  }
}

}  // namespace markovkit::detail
