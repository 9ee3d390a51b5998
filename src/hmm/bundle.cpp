// Which streams run together, where their blocks lie, and in what order the blocks are run.

#include "hmm/bundle.hpp"

#include <algorithm>
#include <bit>

#include "transition/edges.hpp"

namespace markovkit::detail {

Geometry::Geometry(const Job& job, const Goal& goal) : width(job.chain.width()) {
  const Emission& emission = job.emission;
  const std::size_t states = job.chain.states();
  row_lines = emission.columns() + emission.note_lines() + emission.regressor_count();
  const std::size_t counted_lines = goal.statistics != nullptr ? row_lines : 0;
  kept_lines = counted_lines + (job.viterbi ? 1 : 2) * states;
  most_kept_lines = counted_lines + (job.viterbi ? 1 : 4) * states;
  working_lines = row_lines + emission.scratch_lines() + 2 * states + 2;
  std::size_t move_lines = 0;
  if (const StepWeights* weights = job.chain.step_weights()) {
    move_lines = job.chain.transitions().edge_count();
    kept_lines += move_lines;
    most_kept_lines += (job.viterbi ? 1 : 2) * move_lines;
    table_lines = weights->table_lines() +
                  (goal.statistics != nullptr ? move_lines + weights->counting_lines() : 0);
    working_lines += table_lines;
  }

  // Blocks should stay in cache, but the sums that end a block's counting should be a small part.
  const bool long_lines = goal.statistics != nullptr && job.chain.dense() && states <= 1024;
  block_rows =
      std::clamp<std::size_t>(std::bit_floor(32768 / (working_lines + move_lines)), width, 256);
  if (long_lines && working_lines < 8192) block_rows = 256;

  const double passes = goal.statistics != nullptr ? 3 : goal.two_sided && !job.viterbi ? 2 : 1;
  const double emitting =
      static_cast<double>(states * emission.cost() * (goal.statistics != nullptr ? 2 : 1));
  vector_cost = 16 + emitting + passes * job.chain.cost(false);
  single_cost =
      (16 + emitting) / static_cast<double>(kernels::lines().lanes) + passes * job.chain.cost(true);
}

std::size_t Geometry::steps_within(std::size_t bytes) const {
  const std::size_t blocks = bytes / (kept_lines * (block_rows + max_lanes) * sizeof(double));
  // Room is left for the last block to need the log domain, and for a stream to end early.
  return (std::max<std::size_t>(blocks, 3) - 2) * (block_rows / width);
}

Bundle::Bundle(const Job& job, const Goal& goal)
    : job_(job), goal_(goal), geometry_(job, goal), states_(job.chain.states()) {
  if (goal.statistics != nullptr && job.chain.dense())
    dense_counts_ = Array<double>::filled({states_, states_}, 0);
}

void Bundle::run(std::span<Stream> streams) {
  const auto longer = [](const Stream& a, const Stream& b) { return a.length() > b.length(); };
  if (!std::ranges::is_sorted(streams, longer)) std::ranges::stable_sort(streams, longer);
  while (!streams.empty()) {
    const std::size_t width = width_for(streams);
    const std::size_t count = std::min(width, streams.size());
    run_together(streams.first(count), width);
    streams = streams.subspan(count);
  }
}

void Bundle::finish() {
  if (dense_counts_.empty()) return;
  const double* weights = job_.chain.edges().weights;
  for_each_edge(job_.chain.transitions(), [&](std::size_t from, std::size_t to, std::size_t edge) {
    goal_.statistics->transitions[edge] += dense_counts_(from, to) * weights[edge];
  });
}

std::size_t Bundle::width_for(std::span<const Stream> streams) const {
  const std::size_t lanes = kernels::lines().lanes;
  const std::size_t longest = streams[0].length();
  if (geometry_.width > lanes && streams.size() > lanes &&
      4 * streams[lanes].length() >= 3 * longest) {
    return geometry_.width;
  }
  std::size_t rows = 0;
  for (const Stream& stream : streams.first(std::min(lanes, streams.size())))
    rows += stream.length();
  const double apart = static_cast<double>(rows) * geometry_.single_cost;
  return rows > longest && apart > static_cast<double>(longest) * geometry_.vector_cost ? lanes : 1;
}

void Bundle::run_together(std::span<const Stream> streams, std::size_t width) {
  streams_ = streams;
  width_ = width;
  cut_blocks();
  lay_out();
  enter();

  if (goal_.two_sided) {
    std::fill_n(posterior_, round_up(states_) * width_, 0.0);
    next_states_.fill(-1);
    run_two_sided(0, blocks_);
  } else {
    for (std::size_t block = 0; block < blocks_; ++block) forward(block, false);
  }
}

void Bundle::cut_blocks() {
  std::size_t step = 0;
  blocks_ = 0;
  for (std::size_t lane = streams_.size(); lane-- > 0;) {
    blocks_ += divide_up(streams_[lane].length() - step, geometry_.block_rows / width_);
    blocks_until_[lane] = blocks_;
    step = streams_[lane].length();
  }
}

Bundle::Slice Bundle::slice_of(std::size_t block) const {
  Slice slice;
  while (slice.active < streams_.size() && blocks_until_[slice.active] > block) ++slice.active;
  while (slice.ending < slice.active && blocks_until_[slice.ending] > block + 1) ++slice.ending;
  // Full blocks follow each other from where the last stream ended.
  const bool any_ended = slice.active < streams_.size();
  const std::size_t full_steps = geometry_.block_rows / width_;
  slice.first_step = any_ended ? streams_[slice.active].length() +
                                     (block - blocks_until_[slice.active]) * full_steps
                               : block * full_steps;
  slice.shape = {std::min(full_steps, streams_[slice.active - 1].length() - slice.first_step),
                 width_};
  return slice;
}

void Bundle::lay_out() {
  const std::size_t rows = std::min(geometry_.block_rows, round_up(streams_[0].length() * width_));
  // An odd number of cache lines spreads the lines over all the cache's sets.
  stride_ = rows / max_lanes % 2 == 0 ? rows + max_lanes : rows;
  const std::size_t state_size = round_up(states_) * width_;
  const std::size_t scratch_size = kernels::scratch_size(states_, {rows / width_, width_});
  double* next =
      working_.reserve(geometry_.working_lines * stride_ + 5 * state_size + scratch_size);
  const auto take = [&next](std::size_t size) { return std::exchange(next, next + size); };
  values_ = take(geometry_.row_lines * stride_);
  table_ = take(geometry_.table_lines * stride_);
  emission_scratch_ = take(job_.emission.scratch_lines() * stride_);
  logs_ = take(states_ * stride_);
  emitted_ = take(states_ * stride_);
  shifts_ = take(stride_);
  row_scales_ = take(stride_);
  prediction_ = {take(state_size), take(state_size)};
  plain_prediction_ = take(state_size);
  posterior_ = take(state_size);
  vector_ = {take(state_size), states_};
  kernel_scratch_ = next;

  const std::size_t block_size = geometry_.most_kept_lines * stride_;
  const std::size_t wanted = (goal_.two_sided ? blocks_ : 1) * block_size;
  const std::size_t size =
      std::max(block_size, std::min(wanted, Geometry::history_bytes / sizeof(double)));
  history_begin_ = history_.reserve(size);
  history_end_ = history_begin_ + size;
}

// Blocks that do not fit in the history are split into parts, each run again from a checkpoint.
void Bundle::run_two_sided(std::size_t first, std::size_t last) {
  const auto room = static_cast<std::size_t>(history_end_ - history_begin_);
  const std::size_t most = geometry_.most_kept_lines * stride_;
  const std::size_t surely_fit = room / most;
  const std::size_t usually_fit = 1 + (room - most) / (geometry_.kept_lines * stride_);
  const std::size_t count = last - first;
  if (count <= usually_fit) {
    const Checkpoint start = count > surely_fit ? checkpoint() : Checkpoint();
    history_next_ = history_begin_;
    slices_.clear();
    while (slices_.size() < count &&
           static_cast<std::size_t>(history_end_ - history_next_) >= most) {
      slices_.push_back(forward(first + slices_.size(), true));
    }
    if (slices_.size() == count) {
      for (std::size_t k = count; k-- > 0;)
        job_.viterbi ? trace_back(slices_[k]) : backward(slices_[k]);
      return;
    }
    // A second run may scale its vectors differently, so the totals must all come from this one.
    for (std::size_t block = first + slices_.size(); block < last; ++block) forward(block, false);
    restore(start);
  }
  const std::size_t most_checkpoints =
      std::max<std::size_t>(2, (std::size_t{1} << 18U) / (round_up(states_) * width_));
  const std::size_t fit =
      count <= usually_fit || log_domain_penalty_ > 0 ? surely_fit : usually_fit;
  const std::size_t part = std::max(fit, divide_up(count, most_checkpoints));
  std::vector<Checkpoint> checkpoints = {checkpoint()};
  for (std::size_t start = first; start + part < last; start += part) {
    for (std::size_t block = start; block < start + part; ++block) forward(block, false);
    checkpoints.push_back(checkpoint());
  }
  for (std::size_t k = checkpoints.size(); k-- > 0; checkpoints.pop_back()) {
    restore(checkpoints[k]);
    run_two_sided(first + k * part, std::min(last, first + (k + 1) * part));
  }
}

Bundle::Checkpoint Bundle::checkpoint() const {
  // The exponents lie just after the values.
  const std::size_t size = (split_ ? 2 : 1) * round_up(states_) * width_;
  return {{prediction_.values, prediction_.values + size}, split_, errors_};
}

void Bundle::restore(const Checkpoint& checkpoint) {
  std::ranges::copy(checkpoint.values, prediction_.values);
  split_ = checkpoint.split;
  errors_ = checkpoint.errors;
}

double* Bundle::keep(std::size_t lines) {
  return std::exchange(history_next_, history_next_ + lines * stride_);
}

kernels::Lines Bundle::lines(const Slice& slice, double* data, std::size_t count) const {
  return {data, count, round_up(slice.shape.steps * width_, kernels::lines().lanes), stride_};
}

std::size_t Bundle::row_at(const Stream& stream, std::size_t step) const {
  return job_.data.offset(stream.sequence) +
         (goal_.direction == Direction::forward ? stream.begin + step : stream.end - 1 - step);
}

const kernels::Product& Bundle::product(Direction direction, Arithmetic arithmetic) {
  // Remembered here because the chain takes a lock.
  const bool single = width_ == 1;
  const kernels::Product*& known =
      products_.at(Chain::product_index(direction, arithmetic, single));
  if (known == nullptr) {
    const FlushToZero as_usual(false);
    known = &job_.chain.product(direction, arithmetic, single);
  }
  return *known;
}

void Bundle::clear_padding(const Slice& slice, kernels::Numbers numbers) const {
  const std::size_t rows = slice.shape.steps * width_;
  for (double* data : {numbers.values, numbers.exponents}) {
    for (std::size_t state = 0; state < states_ && data != nullptr && rows < slice.block.rows;
         ++state) {
      std::fill(data + state * stride_ + rows, data + state * stride_ + slice.block.rows, 0.0);
    }
  }
}

void Bundle::write_rows(const Slice& slice, double* probabilities, double* out) const {
  std::array<double*, kernels::max_width> rows{};
  for (std::size_t lane = 0; lane < slice.active; ++lane) {
    const bool forward = goal_.direction == Direction::forward;
    rows[lane] =
        out + (forward ? row_at(streams_[lane], slice.first_step) : slice.first_step) * states_;
  }
  kernels::lines().normalize(state_lines(slice, probabilities));
  kernels::lines().deinterleave(state_lines(slice, probabilities), slice.shape, rows.data());
}

}  // namespace markovkit::detail
