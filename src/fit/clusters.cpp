#include "fit/clusters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "core/probabilities.hpp"

namespace markovkit::detail {
namespace {

using Point = std::vector<float>;

double dot(const Line& a, const Line& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

Point row_of(const Lines& lines, std::size_t row) {
  Point point;
  for (const Line& line : lines) point.push_back(line[row]);
  return point;
}

Line squared_distances(const Lines& lines, const Point& centre) {
  Line distances(lines[0].size());
  auto coordinate = centre.begin();
  for (const Line& line : lines) {
    std::ranges::transform(
        line, distances, distances.begin(),
        [at = *coordinate++](float value, float sum) { return sum + (value - at) * (value - at); });
  }
  return distances;
}

Groups nearest(const Lines& lines, const std::vector<Point>& centres,
               const Supervisor& supervisor) {
  Groups groups(lines[0].size());
  Line least = squared_distances(lines, centres[0]);
  for (std::int32_t group = 1; group < std::ssize(centres); ++group) {
    if (group % 8 == 0) supervisor.check();
    const Line distances = squared_distances(lines, centres[group]);
    for (std::size_t row = 0; row < groups.size(); ++row) {
      const std::int32_t closer = distances[row] < least[row] ? 1 : 0;
      groups[row] += closer * (group - groups[row]);
      least[row] = std::min(least[row], distances[row]);
    }
  }
  return groups;
}

/// k-means++: each centre is the best of a few rows drawn by their distance from those before.
std::vector<Point> spread_centres(const Lines& lines, std::size_t count, Random& random,
                                  const Supervisor& supervisor) {
  std::vector<Point> centres = {row_of(lines, random() % lines[0].size())};
  Line least = squared_distances(lines, centres[0]);
  while (centres.size() < count) {
    if (centres.size() % 8 == 0) supervisor.check();
    const std::vector<double> weights(least.begin(), least.end());
    centres.emplace_back();
    double best = infinity;
    for (std::size_t trial = 0; trial < std::min<std::size_t>(2 + count / 5, 10); ++trial) {
      Point centre = row_of(lines, draw_index(weights, random));
      Line distances = squared_distances(lines, centre);
      std::ranges::transform(distances, weights, distances.begin(), [](float now, double before) {
        return std::min(now, static_cast<float>(before));
      });
      if (const double total = std::reduce(distances.begin(), distances.end(), 0.0); total < best) {
        best = total;
        centres.back() = std::move(centre);
        least = std::move(distances);
      }
    }
  }
  return centres;
}

void recentre(const Lines& lines, const Groups& groups, std::vector<Point>& centres) {
  std::vector<float> sizes(centres.size());
  for (const std::int32_t group : groups) ++sizes[group];
  for (std::size_t feature = 0; feature < lines.size(); ++feature) {
    std::vector<float> sums(centres.size());
    for (std::size_t row = 0; row < groups.size(); ++row) sums[groups[row]] += lines[feature][row];
    for (std::size_t group = 0; group < centres.size(); ++group) {
      if (sizes[group] > 0) centres[group][feature] = sums[group] / sizes[group];
    }
  }
}

/// One row drawn from each of `count` equal stretches.
Lines thinned(const Lines& lines, std::size_t count, Random& random) {
  const std::size_t rows = lines[0].size();
  Lines sample(lines.size(), Line(count));
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t row = (k * rows + random() % rows) / count;
    for (std::size_t feature = 0; feature < lines.size(); ++feature)
      sample[feature][k] = lines[feature][row];
  }
  return sample;
}

}  // namespace

void standardize(Line& line) {
  const auto size = static_cast<double>(line.size());
  const auto mean = static_cast<float>(std::reduce(line.begin(), line.end(), 0.0) / size);
  for (float& value : line) value -= mean;
  const double deviation = std::sqrt(dot(line, line) / size);
  const auto scale = static_cast<float>(deviation > 1e-15 ? 1 / deviation : 0);
  for (float& value : line) value *= scale;
}

void whiten(Lines& lines) {
  for (std::size_t k = 0; k < lines.size(); ++k) {
    const auto size = static_cast<double>(lines[k].size());
    for (std::size_t j = 0; j < k; ++j) {
      const auto slope = static_cast<float>(dot(lines[k], lines[j]) / size);
      std::ranges::transform(lines[k], lines[j], lines[k].begin(),
                             [slope](float value, float other) { return value - slope * other; });
    }
    // What is left of a dependent line is rounding.
    if (dot(lines[k], lines[k]) < 1e-8 * size) std::ranges::fill(lines[k], 0);
    standardize(lines[k]);
  }
}

void smooth(Line& line, double reach) {
  const auto keep = static_cast<float>(reach / (1 + reach));
  float level = 0;
  for (float& value : line) value = level = keep * level + (1 - keep) * value;
  for (std::size_t row = line.size(); row-- > 0;)
    line[row] = level = keep * level + (1 - keep) * line[row];
}

Groups k_means(const Lines& lines, std::size_t groups, std::size_t rounds, Random& random,
               const Supervisor& supervisor) {
  const std::size_t enough = 256 + 48 * groups;
  const Lines sample = lines[0].size() > enough ? thinned(lines, enough, random) : lines;
  std::vector<Point> centres = spread_centres(sample, groups, random, supervisor);
  for (std::size_t round = 0; round < rounds; ++round)
    recentre(sample, nearest(sample, centres, supervisor), centres);
  return nearest(lines, centres, supervisor);
}

Groups patch(const Lines& lines, std::size_t count, Random& random) {
  const Line sizes = squared_distances(lines, Point(lines.size()));
  std::vector<double> weights;
  for (const double size : sizes) weights.push_back(size * size * size);
  const Line distances = squared_distances(lines, row_of(lines, draw_index(weights, random)));
  Line ranked = distances;
  const auto edge = ranked.begin() + std::clamp<std::ptrdiff_t>(count, 1, std::ssize(ranked)) - 1;
  std::ranges::nth_element(ranked, edge);
  Groups groups;
  for (const float distance : distances) groups.push_back(distance <= *edge ? 1 : 0);
  return groups;
}

std::size_t best_cut(const Lines& lines, std::size_t first, std::size_t last) {
  const std::size_t size = last - first;
  std::vector<double> contrasts(size);
  for (const Line& line : lines) {
    const auto values = std::span(line).subspan(first, size);
    const double mean = std::reduce(values.begin(), values.end(), 0.0) / static_cast<double>(size);
    double sum = 0;
    for (std::size_t cut = 1; cut < size; ++cut) {
      sum += values[cut - 1] - mean;
      // The added rows keep one outlier at either end from winning.
      contrasts[cut] += sum * sum / static_cast<double>((cut + 4) * (size - cut + 4));
    }
  }
  return first + std::max<std::size_t>(std::ranges::max_element(contrasts) - contrasts.begin(), 1);
}

std::size_t draw_index(std::span<const double> weights, Random& random) {
  const double total = std::reduce(weights.begin(), weights.end());
  if (!(total > 0 && total < infinity)) return random() % weights.size();
  double left = uniform(random) * total;
  std::size_t index = 0;
  while (index + 1 < weights.size() && (left -= weights[index]) >= 0) ++index;
  return index;
}

double log_uniform(double low, double high, Random& random) {
  return low * std::pow(high / low, uniform(random));
}

}  // namespace markovkit::detail
