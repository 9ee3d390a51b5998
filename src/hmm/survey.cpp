#include "hmm/survey.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "core/values.hpp"
#include "hmm/blocks.hpp"

namespace markovkit::detail {
namespace {

/// Sums about the first value seen, which is near enough to the rest to keep their digits.
struct Moments {
  std::size_t count = 0;
  double centre = 0;
  double sum = 0;
  double squares = 0;
  double least = infinity;
  double most = -infinity;

  void add(std::span<const double> values) {
    Moments local = *this;
    for (const double value : values) {
      if (std::isnan(value)) continue;
      if (local.count++ == 0) local.centre = value;
      local.least = std::min(local.least, value);
      local.most = std::max(local.most, value);
      local.sum += value - local.centre;
      local.squares += (value - local.centre) * (value - local.centre);
    }
    *this = local;
  }

  void merge(const Moments& later) {
    if (count == 0) centre = later.centre;
    const auto size = static_cast<double>(later.count);
    const double shift = later.count > 0 ? later.centre - centre : 0;
    count += later.count;
    least = std::min(least, later.least);
    most = std::max(most, later.most);
    sum += later.sum + size * shift;
    squares += later.squares + shift * (2 * later.sum + size * shift);
  }

  Survey::Column column() const {
    const auto size = static_cast<double>(std::max<std::size_t>(count, 1));
    return {count, centre + sum / size, squares / size - (sum / size) * (sum / size), least, most};
  }
};

/// What some rows tell.
struct Surveyed {
  std::vector<Moments> moments;
  std::size_t observed_rows = 0;
  double observed_weight = 0;

  void add(const Sequences& data, const ScoredBlock& read) {
    for (std::size_t column = 0; column < data.columns(); ++column)
      moments[column].add({read.block.values + column * read.block.stride, read.count});
    for_each_share(data, read, [&](std::size_t sequence, std::size_t begin, std::size_t end) {
      const double weight = weight_of(data, sequence);
      std::size_t observed = weight > 0 ? end - begin : 0;
      for (std::size_t row = begin; row < end && weight > 0 && read.block.has_missing; ++row) {
        bool any = !data.labels().empty() && data.labels()[read.first + row] >= 0;
        for (std::size_t column = 0; column < data.columns() && !any; ++column)
          any = !std::isnan(read.block.values[column * read.block.stride + row]);
        observed -= any ? 0 : 1;
      }
      observed_rows += observed;
      observed_weight += weight * static_cast<double>(observed);
    });
  }
};

}  // namespace

Coded code_symbols(const Sequences& data, const Supervisor& supervisor) {
  // The last entry stands for every value that cannot be its own code.
  constexpr std::size_t other = Sequences::missing_byte;
  std::array<bool, other + 1> seen = {};
  seen[other] = data.coded() || std::holds_alternative<const double*>(data.values(0));
  if (!seen[other]) {
    for_each_stored(data, [&](std::size_t index, auto value) {
      if (index % (1U << 20U) == 0) supervisor.check();
      seen[value >= 1 && value < static_cast<int>(other) ? static_cast<std::size_t>(value)
           : value == 0                                  ? 0
                                                         : other] = true;
    });
  }
  if (seen[other]) {
    const Sequences coded = data.as_symbols();
    return {coded, {coded.symbols().begin(), coded.symbols().end()}};
  }
  std::vector<Symbol> all;
  std::vector<Symbol> present;
  for (std::int64_t value = 0; value < static_cast<std::int64_t>(other); ++value) {
    all.emplace_back(value);
    if (seen[value]) present.emplace_back(value);
  }
  all.resize(std::get<std::int64_t>(present.back()) + 1);
  return {data.with_symbols(std::move(all)), std::move(present)};
}

Survey take_survey(const Sequences& data, const Emission& reader, const Supervisor& supervisor) {
  const Sequences unlabelled = data.with_labels({});
  const Observations observations(unlabelled, reader);
  const auto firsts = row_ranges(reader, data.rows(), 6 * data.columns());
  std::vector<Surveyed> tallies(firsts.size() - 1);
  Workers workers(supervisor.control(), data.rows());
  workers.run(tallies.size(), [&](std::size_t task) {
    Surveyed tally = {std::vector<Moments>(data.columns())};
    BlockScorer(observations, reader, Scoring::none)
        .run(firsts[task], firsts[task + 1], [&](const ScoredBlock& read) {
          tally.add(data, read);
          workers.advance(read.count);
        });
    tallies[task] = std::move(tally);
  });
  Survey survey;
  std::vector<Moments> moments(data.columns());
  for (const Surveyed& tally : tallies) {
    for (std::size_t column = 0; column < data.columns(); ++column)
      moments[column].merge(tally.moments[column]);
    survey.observed_rows += tally.observed_rows;
    survey.observed_weight += tally.observed_weight;
  }
  for (const Moments& column : moments) {
    survey.columns.push_back(column.column());
    survey.missing_values += data.rows() - column.count;
  }
  if (survey.missing_values == data.rows() * data.columns())
    fail("every value is missing, so there is nothing to fit");
  if (survey.observed_rows == 0)
    fail("every sequence with values has the weight zero, so there is nothing to fit");
  return survey;
}

}  // namespace markovkit::detail
