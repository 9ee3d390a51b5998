#include "hmm/search/features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "hmm/blocks.hpp"

namespace markovkit::detail {
namespace {

/// A larger alphabet is projected onto this many lines of random signs.
constexpr std::size_t most_symbol_lines = 16;
/// Of more lines than this, a grouping draws this many.
constexpr std::size_t most_lines = 40;
constexpr std::size_t most_part_indicators = 6;
constexpr std::size_t most_whitened = 16;
constexpr std::size_t lloyd_rounds = 6;

bool chance(double probability, Random& random) {
  return uniform(random) < probability;
}

/// The middle of some values, and their median distance from it or else a larger one.
std::pair<double, double> centre_and_scale(const std::vector<double>& column) {
  std::vector<double> values;
  for (std::size_t row = 0; row < column.size(); row += 1 + column.size() / 1024) {
    if (!std::isnan(column[row])) values.push_back(column[row]);
  }
  if (values.empty()) return {missing, 1};
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  const double centre = *middle;
  for (double& value : values) value = std::abs(value - centre);
  std::ranges::nth_element(values, middle);
  const double scale = *middle > 0 ? *middle : std::ranges::max(values);
  return {centre, scale > 0 ? scale : 1};
}

using Columns = std::vector<std::vector<double>>;

void to_shares(Columns& columns) {
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    double total = 0;
    for (const auto& column : columns) total += std::isnan(column[row]) ? 0 : column[row];
    for (auto& column : columns) column[row] /= total;
  }
}

/// Logs, with zeros a little below the least of the others.
void to_logs(std::vector<double>& column) {
  double least = infinity;
  for (const double value : column) least = value > 0 ? std::min(least, value) : least;
  for (double& value : column) value = value == 0 ? std::log(least) - 1 : std::log(value);
}

/// A column on scales where states differ more in their centres than in their spreads.
Columns features_of(std::vector<double> column, const Emission& reader, std::size_t index) {
  Columns features;
  const auto add = [&](const auto& function) {
    std::ranges::transform(column, std::back_inserter(features.emplace_back()), function);
  };
  switch (support_of(reader, index)) {
    case Support::counts:
    case Support::shares:
      add([](double count) { return std::sqrt(count); });
      return features;
    case Support::unit:
      add([](double share) { return std::asin(std::sqrt(share)); });
      return features;
    case Support::angles:
      add([](double angle) { return std::cos(angle); });
      add([](double angle) { return std::sin(angle); });
      return features;
    case Support::symbols:
      // The bits of a larger alphabet's indices stand in for indicators.
      for (std::size_t k = 0, size = reader.reader_of(index).symbols().size();
           size <= most_part_indicators ? k < size : size >> k > 0; ++k) {
        add([=](double code) {
          if (std::isnan(code)) return code;
          const auto symbol = static_cast<std::size_t>(code);
          return (size <= most_part_indicators ? symbol == k : (symbol >> k) % 2 == 1) ? 1.0 : 0.0;
        });
      }
      return features;
    case Support::positive:
      to_logs(column);
      [[fallthrough]];
    default:
      return {std::move(column)};
  }
}

/// The sizes of the deviations, together and one by one, and of some sums and differences, which
/// show a change in correlation.
Lines magnitudes(Lines lines, Random& random) {
  const std::size_t count = lines.size();
  for (std::size_t pair = 0; pair < count && count > 1; ++pair) {
    const std::size_t other = (pair + 1 + random() % (count - 1)) % count;
    const float sign = (count == 2 ? pair : random()) % 2 == 0 ? 1 : -1;
    Line mixed = lines[pair];
    for (std::size_t row = 0; row < mixed.size(); ++row) mixed[row] += sign * lines[other][row];
    lines.push_back(std::move(mixed));
  }
  for (Line& line : lines) {
    for (float& value : line) value = std::abs(value) / (1 + std::abs(value) / 2);
    standardize(line);
  }
  return lines;
}

/// The halves have less variance than the lines' one, but it costs to say which half a row is in.
double gain_of_halves(const Lines& lines, const Groups& halves) {
  const auto count = static_cast<double>(halves.size());
  const auto second = static_cast<double>(std::ranges::count(halves, 1));
  if (second == 0 || second == count) return -infinity;
  double gain = 0;
  for (const Line& line : lines) {
    const double sum = std::transform_reduce(line.begin(), line.end(), halves.begin(), 0.0);
    gain -= count / 2 * std::log(std::max(1 - sum * sum / (second * (count - second)), 1e-6));
  }
  std::array<double, 4> pairs = {1, 1, 1, 1};
  for (std::size_t k = 1; k < halves.size(); ++k) ++pairs.at(2 * halves[k - 1] + halves[k]);
  for (std::size_t k = 0; k < pairs.size(); ++k)
    gain += pairs.at(k) * std::log(pairs.at(k) / (pairs.at(k) + pairs.at(k ^ 1U)));
  return gain;
}

/// The rows of one state are independent, so what those before say about the next shows two states
/// that overlap but last.
double gain_of_lags(const Lines& lines) {
  constexpr float keep = 0.6F;
  double gain = 0;
  for (const Line& line : lines) {
    float level = 0;
    double products = 0;
    double squares = 1e-9;
    for (const float value : line) {
      products += level * value;
      squares += level * level;
      level = keep * level + value;
    }
    const auto count = static_cast<double>(line.size());
    gain -= count / 2 * std::log(std::max(1 - products * products / (squares * count), 1e-6)) + 0.5;
  }
  return gain;
}

}  // namespace

Features::Features(const Sequences& data, const Emission& reader, const Supervisor& supervisor)
    : data_(data), supervisor_(supervisor), alphabet_(reader.symbols().size()) {
  alphabet_ > 0 ? describe_symbols(reader) : describe_numbers(reader);
}

void Features::describe_numbers(const Emission& reader) {
  std::vector<std::vector<double>> columns(data_.columns());
  for_each_block(reader, data_.with_labels({}), [&](const ScoredBlock& scored) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const double* values = scored.block.values + k * scored.block.stride;
      columns[k].insert(columns[k].end(), values, values + scored.count);
    }
  });
  if (support_of(reader, 0) == Support::shares) to_shares(columns);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    supervisor_.check();
    for (const std::vector<double>& feature : features_of(std::move(columns[k]), reader, k)) {
      const auto [centre, scale] = centre_and_scale(feature);
      Line& direct = direct_.emplace_back();
      Line& indirect = indirect_.emplace_back();
      for (const double value : feature) {
        const double score = (value - centre) / scale;
        direct.push_back(std::isnan(score) ? 0 : static_cast<float>(std::clamp(score, -1e9, 1e9)));
        indirect.push_back(std::asinh(direct.back()));
      }
    }
  }
}

void Features::describe_symbols(const Emission& reader) {
  for_each_block(reader, data_.with_labels({}), [&](const ScoredBlock& scored) {
    for (const double value : std::span(scored.block.values, scored.count))
      symbols_.push_back(std::isnan(value) ? alphabet_ : static_cast<std::uint32_t>(value));
  });
  std::vector<float> counts(alphabet_ + 1, 1);
  for (const std::uint32_t symbol : symbols_) ++counts[symbol];
  const auto per_row = [&](const std::vector<float>& per_symbol) {
    Line line;
    for (const std::uint32_t symbol : symbols_) line.push_back(per_symbol[symbol]);
    return line;
  };
  Random random(0);
  for (std::size_t feature = 0; feature < std::min(alphabet_, most_symbol_lines); ++feature) {
    supervisor_.check();
    std::vector<float> marks(alphabet_ + 1);
    for (std::size_t symbol = 0; symbol < alphabet_; ++symbol) {
      marks[symbol] = alphabet_ <= most_symbol_lines ? (symbol == feature ? 1.0F : 0.0F)
                                                     : (random() % 2 == 0 ? 1.0F : -1.0F);
    }
    Line& line = direct_.emplace_back(per_row(marks));
    standardize(line);
    std::vector<float> before(alphabet_ + 1);
    std::vector<float> after(alphabet_ + 1);
    for (std::size_t row = 1; row < symbols_.size(); ++row) {
      before[symbols_[row]] += line[row - 1] / counts[symbols_[row]];
      after[symbols_[row - 1]] += line[row] / counts[symbols_[row - 1]];
    }
    indirect_.push_back(per_row(before));
    indirect_.push_back(per_row(after));
  }
}

Lines Features::select(std::span<const std::uint32_t> rows, View view, Random& random,
                       bool plain) const {
  const bool by_company = symbolic() && (view == View::values || view == View::lags);
  const bool indirect = symbolic() ? by_company : !plain && chance(0.35, random);
  std::vector<const Line*> sources;
  for (const Line& line : indirect ? indirect_ : direct_) sources.push_back(&line);
  // Columns that are only noise can hide the one that matters.
  const bool few = !plain && !symbolic() && chance(0.25, random);
  const std::size_t count =
      std::min(few ? 1 + random() % divide_up(sources.size(), 2) : sources.size(), most_lines);
  for (std::size_t k = 0; k < count && count < sources.size(); ++k)
    std::swap(sources[k], sources[k + random() % (sources.size() - k)]);

  Lines lines;
  const auto add = [&](std::ptrdiff_t lag, float weight, bool whitened) {
    Lines added(count, Line(rows.size()));
    for (std::size_t k = 0; k < count; ++k) {
      const Line& source = *sources[k];
      for (std::size_t at = 0; at < rows.size(); ++at)
        added[k][at] =
            source[std::clamp<std::ptrdiff_t>(rows[at] + lag, 0, std::ssize(source) - 1)];
      if (!by_company) standardize(added[k]);
    }
    if (whitened) whiten(added);
    for (Line& line : added) {
      for (float& value : line) value *= weight;
      lines.push_back(std::move(line));
    }
  };
  const bool whitened = !plain && !symbolic() && count <= most_whitened && chance(0.4, random);
  add(0, 1, whitened);
  if (view != View::lags) return lines;
  const std::size_t sides = 1 + random() % 3;
  const auto weight = static_cast<float>(log_uniform(0.5, 2, random));
  if (sides % 2 == 1) add(-1, weight, whitened);
  if (sides >= 2) add(1, weight, whitened);
  return lines;
}

Groups Features::by_symbol(std::span<const std::uint32_t> rows, std::size_t groups,
                           Random& random) const {
  auto weights = Array<double>::uninitialized({alphabet_ + 1, groups});
  const double sharpness = log_uniform(1, 4, random);
  for (double& weight : weights) weight = std::pow(-std::log1p(-uniform(random)), sharpness);
  Groups result;
  for (const std::uint32_t row : rows)
    result.push_back(static_cast<std::int32_t>(draw_index(weights.row(symbols_[row]), random)));
  return result;
}

Groups Features::by_time(std::span<const std::uint32_t> rows, Lines lines, Random& random) const {
  const bool by_share = chance(0.4, random);
  const double share = 0.15 + 0.7 * uniform(random);
  if (!by_share && !symbolic())
    std::ranges::move(magnitudes(lines, random), std::back_inserter(lines));
  Groups result(rows.size());
  for (std::size_t first = 0, last = 0; first < rows.size(); first = last) {
    const std::size_t beyond = data_.offset(data_.sequence_of(rows[first]) + 1);
    while (last < rows.size() && rows[last] < beyond) ++last;
    const std::size_t cut = by_share ? first + static_cast<std::size_t>(std::lround(
                                                   share * static_cast<double>(last - first)))
                                     : best_cut(lines, first, last);
    std::fill(result.data() + cut, result.data() + last, 1);
  }
  return result;
}

Promise Features::promise_of_split(std::span<const std::uint32_t> rows, bool chained,
                                   Random& random) const {
  if (rows.size() < 10) return {-infinity};
  const Lines lines = select(rows, View::values, random, true);
  const double apart = gain_of_halves(lines, k_means(lines, 2, lloyd_rounds, random, supervisor_));
  const double lasting = chained ? gain_of_lags(lines) : -infinity;
  return lasting > apart ? Promise{lasting, View::trend} : Promise{apart};
}

Groups Features::group(std::span<const std::uint32_t> rows, std::size_t groups, View view,
                       Random& random, bool plain) const {
  if (rows.empty() || groups == 1) return Groups(rows.size());
  if (symbolic() && view == View::chance) return by_symbol(rows, groups, random);
  supervisor_.check();
  Lines lines = select(rows, view, random, plain);
  if (view == View::time) return by_time(rows, std::move(lines), random);

  const bool sizes = view == View::spread || (view == View::rare && chance(0.2, random));
  if (sizes && !symbolic()) lines = magnitudes(std::move(lines), random);
  const auto count = static_cast<double>(rows.size());
  const double farthest =
      std::clamp(count / static_cast<double>(30 * groups), 1.0, symbolic() ? 400.0 : 40.0);
  const bool averaged =
      view == View::trend || sizes || (view == View::rare && (symbolic() || chance(0.5, random)));
  if (averaged) {
    // Short reaches suit most data, so they are drawn more often.
    const double reach =
        plain ? 2
              : log_uniform(0.7, log_uniform(std::min(4.0, farthest), farthest, random), random);
    for (Line& line : lines) smooth(line, reach);
  }
  if (view == View::rare) {
    const auto least = static_cast<double>(symbolic() ? 10 : 4 + 2 * data_.columns());
    const double size = log_uniform(least, std::max(least, count / 5), random);
    return patch(lines, static_cast<std::size_t>(std::min(size, count / 2)), random);
  }
  Groups result =
      k_means(lines, groups, view == View::chance ? 0 : lloyd_rounds, random, supervisor_);
  // Training is slow to share out a symbol that starts in one state alone.
  for (std::size_t k = 0; k < result.size() && symbolic() && !averaged; ++k) {
    if (chance(0.15, random)) result[k] = static_cast<std::int32_t>(random() % groups);
  }
  return result;
}

}  // namespace markovkit::detail
