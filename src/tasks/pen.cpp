// A pen's trajectory as evenly spaced points with their direction and turn.

#include "markovkit/pen.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <complex>
#include <vector>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "markovkit/array.hpp"
#include "tasks/pen.hpp"

namespace markovkit {
namespace {

using detail::fail;
using PenPlace = std::complex<double>;

struct PenPoint {
  PenPlace place;
  double stroke = 0;
  /// How far the pen has come, in all and while lifted.
  double travelled = 0;
  double flown = 0;
};

std::vector<PenPoint> points_of(const Sequences& data, std::size_t sequence,
                                const std::array<std::size_t, 3>& columns) {
  std::vector<PenPoint> points;
  for (std::size_t row = data.offset(sequence); row < data.offset(sequence + 1); ++row) {
    const double x = data.at(row, columns[0]);
    const double y = data.at(row, columns[1]);
    const double stroke = data.columns() > 2 ? data.at(row, columns[2]) : 0;
    if (std::abs(x) > 1e100 || std::abs(y) > 1e100)
      fail("{}: the pen's position is infinite or beyond 1e100", data.where(row));
    if (!std::isnan(x + y + stroke)) points.push_back({{x, y}, stroke});
  }
  if (points.empty())
    fail("{}: every point of this trajectory is missing", data.where(data.offset(sequence)));
  return points;
}

/// Centres the bounding box, and gives it a longer side of one.
void normalize_box(std::vector<PenPoint>& points) {
  const auto [left, right] =
      std::ranges::minmax(points, {}, [](auto& p) { return p.place.real(); });
  const auto [low, high] = std::ranges::minmax(points, {}, [](auto& p) { return p.place.imag(); });
  const PenPlace corner(left.place.real(), low.place.imag());
  const PenPlace box = PenPlace(right.place.real(), high.place.imag()) - corner;
  const double size = std::max({box.real(), box.imag(), detail::smallest_normal});
  for (PenPoint& point : points) point.place = (point.place - corner - box / 2.0) / size;
}

void measure_path(std::vector<PenPoint>& points) {
  for (std::size_t k = 1; k < points.size(); ++k) {
    const PenPoint& before = points[k - 1];
    const double length = std::sqrt(std::norm(points[k].place - before.place));
    points[k].travelled = before.travelled + length;
    points[k].flown = before.flown + (points[k].stroke == before.stroke ? 0 : length);
  }
}

std::vector<PenPoint> evenly_spaced(const std::vector<PenPoint>& points, std::size_t count) {
  std::vector<PenPoint> even(count, points.front());
  const double length = points.back().travelled;
  for (std::size_t k = 1, next = 1; k < count && length > 0; ++k) {
    const double wanted = length * static_cast<double>(k) / static_cast<double>(count - 1);
    while (next + 1 < points.size() && points[next].travelled < wanted) ++next;
    const PenPoint& from = points[next - 1];
    const PenPoint& to = points[next];
    const double gap = to.travelled - from.travelled;
    const double share = gap > 0 ? (wanted - from.travelled) / gap : 0;
    even[k] = {.place = from.place + share * (to.place - from.place),
               .travelled = wanted,
               .flown = from.flown + share * (to.flown - from.flown)};
  }
  return even;
}

void write_pen_rows(const std::vector<PenPoint>& points, double* out) {
  const auto before = [](std::size_t k) { return k - std::min<std::size_t>(k, 1); };
  const auto after = [&](std::size_t k) { return std::min(k + 1, points.size() - 1); };
  std::vector<PenPlace> directions(points.size());
  for (std::size_t k = 0; k < points.size(); ++k) {
    const PenPlace move = points[after(k)].place - points[before(k)].place;
    // Where the pen doubles back, rounding alone would set the direction.
    if (const double length = std::sqrt(std::norm(move)); length > 1e-6)
      directions[k] = move / length;
  }

  for (std::size_t k = 0; k < points.size(); ++k) {
    const PenPoint& from = points[before(k)];
    const PenPoint& to = points[after(k)];
    const PenPlace turn = directions[after(k)] * std::conj(directions[before(k)]);
    const double gap = to.travelled - from.travelled;
    for (const PenPlace pair : {points[k].place, directions[k], turn}) {
      *out++ = pair.real();
      *out++ = pair.imag();
    }
    *out++ = gap > 0 ? (to.flown - from.flown) / gap : 0;
  }
}

}  // namespace

std::optional<std::array<std::size_t, 3>> detail::pen_columns(std::span<const std::string> names) {
  const auto place = [&](std::string_view wanted) -> std::size_t {
    const auto lower = [](unsigned char c) { return std::tolower(c); };
    const auto same = [&](const std::string& name) {
      return std::ranges::equal(name, wanted, {}, lower);
    };
    return std::ranges::find_if(names, same) - names.begin();
  };
  const std::array places = {place("x"), place("y"), place("stroke")};
  return names.size() == 3 && std::ranges::max(places) < 3 ? std::optional(places) : std::nullopt;
}

void PenFeatures::check() const {
  if (points < 2) fail("points is {}; a path has at least 2", points);
  detail::check_limit("points", points, detail::limit::pen_points);
}

Sequences pen_features(const Sequences& trajectories, const PenFeatures& settings) {
  settings.check();
  if (trajectories.columns() < 2 || trajectories.columns() > 3) {
    fail("a pen's trajectory has the columns x, y and perhaps stroke, but the data have {}",
         trajectories.columns());
  }
  const auto columns = detail::pen_columns(trajectories.column_names())
                           .value_or(std::array<std::size_t, 3>{0, 1, 2});
  auto rows =
      Array<double>::uninitialized({trajectories.size(), settings.points * PenFeatures::columns()});
  for (std::size_t sequence = 0; sequence < trajectories.size(); ++sequence) {
    std::vector<PenPoint> points = points_of(trajectories, sequence, columns);
    normalize_box(points);
    measure_path(points);
    write_pen_rows(evenly_spaced(points, settings.points), rows.row(sequence).data());
  }
  const Sequences features(std::move(rows), std::vector(trajectories.size(), settings.points),
                           PenFeatures::columns());
  const auto names = trajectories.sequence_names();
  return names.empty() ? features : features.with_sequence_names({names.begin(), names.end()});
}

}  // namespace markovkit
