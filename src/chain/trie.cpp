#include "chain/trie.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "core/counts.hpp"
#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "markovkit/markov_chain.hpp"

namespace markovkit::detail {
namespace {

/// Calls `visit(position)` where a string of `length` codes ends, the last first.
template <class Visit>
void for_each_ending(const Runs& runs, std::size_t length, const Visit& visit) {
  for (const Runs::Run& run : runs.runs) {
    for (std::size_t end = run.end; end >= run.begin + length; --end) {
      heed_interrupts_at(end);
      visit(end - 1);
    }
  }
}

void check_strings(std::size_t count) {
  if (count > 1U << 30U) fail("the chain has over 2^30 contexts and moves; choose a lower order");
}

Runs copied(const Sequences& data, const Alphabet& alphabet, std::size_t order, Workers& workers) {
  const CodeReader reader(data, alphabet);
  Runs result;
  result.codes.reserve(data.rows());
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    const double weight = weight_of(data, sequence);
    std::size_t begin = result.codes.size();
    const auto add = [&](Code code) {
      if (code != gap) return result.codes.push_back(code);
      const std::size_t end = result.codes.size();
      if (end - begin > order && weight > 0) result.runs.push_back({begin, end, weight});
      begin = end;
    };
    for (std::size_t i = 0; i < order && alphabet.boundary(); ++i) add(*alphabet.boundary());
    reader.for_each(sequence, 0, data.length(sequence), [&](std::size_t step, Code code) {
      heed_interrupts_at(step);
      add(code);
    });
    if (alphabet.boundary()) add(*alphabet.boundary());
    add(gap);
    workers.advance(0);
  }
  return result;
}

/// Counts moves in a table, whose cell is a move's codes as a number.
class Tallier {
 public:
  static constexpr std::size_t block = 2048;

  /// `highest` is the place value of a move's oldest code.
  Tallier(double* counts, std::size_t base, std::size_t highest, std::size_t order)
      : counts_(counts), base_(base), highest_(highest), order_(order) {}

  void restart(double weight) {
    weight_ = weight;
    known_ = 0;
  }
  /// Where to put the next codes, which `take` then counts.
  std::span<Code> room(std::size_t count) { return {codes_ + max_order, count}; }
  void add(std::span<const Code> codes) {
    std::ranges::copy(codes, room(codes.size()).begin());
    take(codes.size());
  }

  void take(std::size_t count) {
    const Code* end = codes_ + max_order + count;
    const Code* first = codes_ + max_order - known_;
    for (const Code* stop = nullptr; (stop = count_run(first, end)) != end;) first = stop + 1;
    known_ = std::min<std::size_t>(end - first, order_);
    std::memmove(codes_ + max_order - known_, end - known_, known_ * sizeof(Code));
  }

 private:
  /// Counts up to the first gap, and returns where that is.
  const Code* count_run(const Code* first, const Code* end) const {
    const double weight = weight_;
    const Code* at = first;
    std::size_t context = 0;
    for (; at != end && *at != gap && std::cmp_less(at - first, order_); ++at)
      context = context * base_ + *at;
    if (order_ == 1) {
      for (; at != end && *at != gap; ++at) counts_[at[-1] * base_ + *at] += weight;
      return at;
    }
    // Each cell waits for the one before, so two are found at a time.
    const std::size_t square = base_ * base_;
    for (; end - at > 1 && at[0] != gap && at[1] != gap; at += 2, first += 2) {
      counts_[context * base_ + at[0]] += weight;
      const std::size_t cell = context * square + ((at[0] - highest_ * first[0]) * base_ + at[1]);
      counts_[cell] += weight;
      context = cell - highest_ * first[1];
    }
    if (at != end && *at != gap) counts_[context * base_ + *at++] += weight;
    return at;
  }

  double* counts_;
  std::size_t base_, highest_, order_;
  double weight_ = 1;
  /// How many codes without a gap, up to the order, lie just before the room.
  std::size_t known_ = 0;
  Code codes_[max_order + block];
};

[[noreturn]] void refuse_without_moves(const Sequences& data, std::size_t order) {
  std::size_t longest = 0;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    if (weight_of(data, sequence) > 0) longest = std::max(longest, data.length(sequence));
  }
  if (longest == 0) fail("every sequence has a weight of zero");
  if (longest <= order) {
    fail("order {} needs a sequence of at least {} symbols, but the longest has {}", order,
         order + 1, longest);
  }
  fail("order {} needs {} symbols in a row with no missing value, and the data have none", order,
       order + 1);
}

}  // namespace

void check_order(std::size_t order) {
  check_limit("the order", order, max_order);
}

std::vector<double> tally_moves(const Sequences& data, const Alphabet& alphabet, std::size_t order,
                                Workers& workers) {
  const CodeReader reader(data, alphabet);
  const std::size_t base = alphabet.size();
  const auto highest = static_cast<std::size_t>(std::llround(std::pow(base, order)));
  std::vector<double> counts(highest * base);
  Tallier tallier(counts.data(), base, highest, order);
  std::array<Code, max_order> boundaries{};
  boundaries.fill(alphabet.boundary().value_or(gap));
  for (std::size_t sequence = 0, unreported = 0; sequence < data.size(); ++sequence) {
    tallier.restart(weight_of(data, sequence));
    if (alphabet.boundary()) tallier.add(std::span(boundaries).first(order));
    for (std::size_t step = 0; step < data.length(sequence); step += Tallier::block) {
      const std::size_t count = std::min(Tallier::block, data.length(sequence) - step);
      reader.read(sequence, step, tallier.room(count));
      tallier.take(count);
      if ((unreported += count) > 65536) workers.advance(unreported = 0);
    }
    if (alphabet.boundary()) tallier.add(std::span(boundaries).first(1));
  }
  return counts;
}

Trie count_moves(const Sequences& data, const Alphabet& alphabet, std::size_t order,
                 Workers& workers) {
  if (order >= data.rows() && !alphabet.boundary()) refuse_without_moves(data, order);
  check_order(order);
  const bool few = std::pow(alphabet.size(), order + 1) <= 4 * static_cast<double>(data.rows());
  Trie trie = few ? Trie(tally_moves(data, alphabet, order, workers), alphabet.size(), order)
                  : Trie(copied(data, alphabet, order, workers), alphabet.size(), order, workers);
  if (std::ranges::none_of(trie.weights, [](double weight) { return weight > 0; }))
    refuse_without_moves(data, order);
  return trie;
}

Trie::Trie(std::size_t alphabet_size) : levels{0, 1}, symbols{gap}, suffixes{0} {
  for (std::size_t code = 0; code < alphabet_size; ++code) append(0, static_cast<Code>(code), 0);
  levels.push_back(size());
}

Trie::Trie(std::span<const double> table, std::size_t alphabet_size, std::size_t order)
    : Trie(alphabet_size) {
  // For each length less one, and each string of it: whether it occurs, and later its number.
  std::vector<std::vector<Gram>> numbers(order + 1);
  numbers[order].resize(table.size());
  std::ranges::transform(table, numbers[order].begin(), [](double weight) { return weight > 0; });
  for (std::size_t level = order; level > 0; --level) {
    const std::size_t count = numbers[level].size() / alphabet_size;
    const Gram* longer = numbers[level].data();
    std::vector<Gram>& shorter = numbers[level - 1];
    shorter.resize(count);
    for (std::size_t cell = 0; cell < count; ++cell) {
      const Gram* row = longer + cell * alphabet_size;
      shorter[cell] = std::accumulate(row, row + alphabet_size, Gram{0}, std::bit_or());
    }
    for (std::size_t code = 0; code < alphabet_size; ++code)
      std::transform(shorter.begin(), shorter.end(), longer + code * count, shorter.begin(),
                     std::bit_or());
  }
  std::iota(numbers[0].begin(), numbers[0].end(), 1);
  for (std::size_t level = 1; level <= order; ++level)
    extend_by_marks(numbers[level - 1], numbers[level]);
  children.resize(first_move() + 1, size());
  weights.resize(size());
  for (std::size_t cell = 0; cell < table.size(); ++cell)
    weights[numbers[order][cell]] = table[cell];
}

void Trie::extend_by_marks(std::span<const Gram> shorter, std::span<Gram> marks) {
  const std::size_t base = alphabet_size();
  const std::size_t count = size() + std::reduce(marks.begin(), marks.end(), std::size_t{0});
  check_strings(count);
  auto gram = static_cast<Gram>(size());
  // One place to spare lets every string be written, and only those that occur be kept.
  symbols.resize(count + 1);
  suffixes.resize(count + 1);
  // `ending` is the cell of a string without its first symbol.
  for (std::size_t parent = 0, ending = 0; parent < shorter.size(); ++parent, ending += base) {
    heed_interrupts_at(parent);
    if (ending == shorter.size()) ending = 0;
    if (shorter[parent] == 0) continue;
    children.push_back(gram);
    for (std::size_t code = 0; code < base; ++code) {
      const Gram occurs = marks[parent * base + code];
      symbols[gram] = static_cast<Code>(code);
      suffixes[gram] = shorter[ending + code];
      marks[parent * base + code] = occurs * gram;
      gram += occurs;
    }
  }
  symbols.pop_back();
  suffixes.pop_back();
  levels.push_back(gram);
}

Trie::Trie(const Transitions& transitions) : Trie(transitions.states()) {
  const auto probabilities = transitions.probabilities();
  const auto targets = transitions.targets();
  const std::size_t first = size();
  check_strings(first + probabilities.size());
  weights.reserve(first + probabilities.size());
  weights.resize(first);
  weights.insert(weights.end(), probabilities.begin(), probabilities.end());
  symbols.insert(symbols.end(), targets.begin(), targets.end());
  for (const std::size_t offset : transitions.offsets()) children.push_back(first + offset);
  if (count_zeros(probabilities) > 0) drop_impossible_moves();
  suffixes.insert(suffixes.end(), symbols.data() + first, symbols.data() + size());
  for (Gram& suffix : std::span(suffixes).subspan(first)) ++suffix;
  levels.push_back(size());
}

void Trie::drop_impossible_moves() {
  Gram kept = children[1];
  for (Gram node = 1, move = kept; node + 1 < children.size(); children[++node] = kept) {
    for (; move < children[node + 1]; ++move) {
      symbols[kept] = symbols[move];
      weights[kept] = weights[move];
      if (weights[move] > 0) ++kept;
    }
  }
  symbols.resize(kept);
  weights.resize(kept);
}

Trie::Trie(const Runs& runs, std::size_t alphabet_size, std::size_t order, Workers& workers)
    : Trie(alphabet_size) {
  // The longest string so far that ends at each position.
  auto ending = Array<Gram>::uninitialized({runs.codes.size()});
  std::ranges::transform(runs.codes, ending.begin(), [](Code code) { return code + 1; });
  for (std::size_t length = 1; length <= order; ++length) {
    const std::size_t cells = (levels[length + 1] - levels[length]) * alphabet_size;
    cells <= 8 * ending.size() ? extend_by_table(runs, ending) : extend_by_sorting(runs, ending);
    levels.push_back(size());
    workers.advance(0);
  }
  children.resize(first_move() + 1, size());
  weights.resize(size());
  for (const Runs::Run& run : runs.runs) {
    for (std::size_t at = run.begin + order; at < run.end; ++at) weights[ending[at]] += run.weight;
  }
}

Gram Trie::append(Gram parent, Code symbol, Gram suffix) {
  const auto gram = static_cast<Gram>(size());
  check_strings(size() + 1);
  heed_interrupts_at(gram);
  if (children.size() <= parent) children.resize(parent + 1, gram);
  symbols.push_back(symbol);
  suffixes.push_back(suffix);
  return gram;
}

void Trie::extend_by_table(const Runs& runs, std::span<Gram> ending) {
  const std::size_t length = levels.size() - 1;
  const Gram first = levels[length - 1];
  const std::size_t base = alphabet_size();
  auto table = Array<Gram>::filled({levels[length] - first, base}, 0);
  const auto cell = [&, cells = table.data()](std::size_t at) -> Gram& {
    return cells[(ending[at - 1] - first) * base + runs.codes[at]];
  };
  for_each_ending(runs, length, [&](std::size_t at) { cell(at) = ending[at]; });
  for (Gram node = first; node < levels[length]; ++node) {
    for (std::size_t code = 0; code < base; ++code) {
      Gram& entry = table[(node - first) * base + code];
      if (entry != 0) entry = append(node, static_cast<Code>(code), entry);
    }
  }
  for_each_ending(runs, length, [&](std::size_t at) { ending[at] = cell(at); });
}

void Trie::extend_by_sorting(const Runs& runs, std::span<Gram> ending) {
  const std::size_t length = levels.size() - 1;
  const Gram first = levels[length - 1];
  // Positions are dealt out by the string before them, and only each hand is sorted.
  std::vector<std::size_t> starts(levels[length] - first + 2);
  for_each_ending(runs, length, [&](std::size_t at) { ++starts[ending[at - 1] - first + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  constexpr unsigned position_bits = 40;
  auto keys = Array<std::uint64_t>::uninitialized({starts.back()});
  for_each_ending(runs, length, [&](std::size_t at) {
    keys[starts[ending[at - 1] - first + 1]++] =
        static_cast<std::uint64_t>(runs.codes[at]) << position_bits | at;
  });
  for (Gram node = first; node < levels[length]; ++node) {
    const std::span hand(keys.data() + starts[node - first],
                         keys.data() + starts[node - first + 1]);
    std::ranges::sort(hand);
    Code last = gap;
    for (const std::uint64_t key : hand) {
      const auto code = static_cast<Code>(key >> position_bits);
      Gram& own = ending[key & ((std::uint64_t{1} << position_bits) - 1)];
      if (code != std::exchange(last, code)) append(node, code, own);
      own = static_cast<Gram>(size() - 1);
    }
  }
}

Gram Trie::find(std::span<const Code> string) const {
  Gram gram = 0;
  for (const Code code : string) {
    if (gram >= first_move()) return no_gram;
    gram = child(gram, code);
  }
  return gram;
}

std::vector<Code> Trie::spell(Gram gram) const {
  std::vector<Code> string(length(gram));
  for (std::size_t i = string.size(); i-- > 0;) {
    string[i] = symbols[gram];
    if (i > 0) gram = parent(gram);
  }
  return string;
}

double Trie::total(Gram node, std::span<const double> values) const {
  return std::accumulate(values.begin() + children[node], values.begin() + children[node + 1], 0.0);
}

std::vector<double> Trie::ending_counts(bool distinct) const {
  std::vector<double> counts = weights;
  for (std::size_t gram = size() - 1; gram > 0; --gram) {
    counts[suffixes[gram]] += distinct ? static_cast<double>(counts[gram] > 0) : counts[gram];
  }
  return counts;
}

}  // namespace markovkit::detail
