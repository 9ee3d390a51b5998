#include "parameters/layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/probabilities.hpp"
#include "markovkit/spelling.hpp"

namespace markovkit::detail {
namespace {

template <class Visit>
void for_each_listed(const Layout& layout, const Visit& visit) {
  for (std::size_t array = 0; array < layout.size(); ++array) {
    for (std::size_t entry = 0; entry < layout[array].size(); ++entry) {
      heed_interrupts_at(entry);
      if (layout[array].listed(entry)) visit(array, entry);
    }
  }
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

using Indices = decltype(Selection::indices);

/// Where the indices begin. The name of a column, before a dot, may have brackets of its own.
std::size_t bracket_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  const bool after_column =
      dot + 1 < name.size() && std::isalpha(static_cast<unsigned char>(name[dot + 1])) != 0;
  return name.find('[', after_column ? dot + 1 : 0);
}

Indices parse_indices(std::string_view name) {
  const std::size_t open = bracket_of(name);
  Indices indices;
  if (open == std::string_view::npos) return indices;
  for (std::size_t first = open + 1; first < name.size() || indices.empty();) {
    const std::size_t last = std::min(name.find(',', first), name.size() - 1);
    const std::string_view text = trim(name.substr(first, last - first));
    std::size_t index = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
    const bool number = error == std::errc() && end == text.data() + text.size();
    if (name.back() != ']' || !(number || text == ":")) {
      fail(R"(cannot read the parameter "{}"; write it like "means", "means[0]" or "means[:, 1]")",
           name);
    }
    indices.push_back(number ? std::optional(index) : std::nullopt);
    first = last + 1;
  }
  return indices;
}

std::size_t find_array(const Layout& layout, std::string_view name) {
  std::vector<std::string_view> known;
  for (const ParameterArray& array : layout) known.push_back(array.spec.name);
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) {
    fail("the model has no parameter \"{}\"; it has {}{}", name, fmt::join(known, ", "),
         did_you_mean(name, known));
  }
  return static_cast<std::size_t>(found - known.begin());
}

/// The place of a flat position among those that the indices pick, if they pick it.
std::optional<std::size_t> slot_of(std::size_t position, const Shape& shape,
                                   const Indices& indices) {
  std::size_t slot = 0;
  std::size_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    const std::size_t index = position % shape[axis];
    if (indices[axis] && *indices[axis] != index) return {};
    if (indices[axis]) continue;
    slot += index * stride;
    stride *= shape[axis];
  }
  return slot;
}

std::vector<Selection::Pick> pick(const ParameterArray& array, const Indices& indices) {
  // The leading indices narrow the search, so that many single names stay cheap.
  std::size_t first = 0;
  std::size_t span = element_count(array.shape);
  for (std::size_t axis = 0; axis < indices.size() && indices[axis]; ++axis) {
    span /= array.shape[axis];
    first += *indices[axis] * span;
  }
  std::size_t entry = first;
  if (!array.positions.empty()) {
    entry = std::ranges::lower_bound(array.positions, first) - array.positions.begin();
  }
  std::vector<Selection::Pick> picks;
  for (; entry < array.size() && array.position(entry) < first + span; ++entry) {
    if (const auto slot = slot_of(array.position(entry), array.shape, indices)) {
      picks.push_back({entry, *slot});
    }
  }
  return picks;
}

}  // namespace

ParameterArray ParameterArray::dense(const ArraySpec& spec, const Array<double>& array) {
  ParameterArray flat = {spec, array.shape(), {array.begin(), array.end()}};
  const std::size_t last = array.shape().back();
  if (spec.domain == Domain::distribution) flat.offsets = even_offsets(array.size(), last);
  if (spec.domain == Domain::covariance) flat.offsets = even_offsets(array.size(), last * last);
  return flat;
}

std::string ParameterArray::name(std::size_t entry) const {
  return entry_name(spec.name, shape, position(entry));
}

std::size_t ParameterArray::mirror(std::size_t entry) const {
  if (spec.domain != Domain::covariance) return entry;
  const std::size_t side = shape.back();
  const std::size_t within = entry % (side * side);
  return entry - within + within % side * side + within / side;
}

Domain ParameterArray::domain(std::size_t entry) const {
  if (spec.domain != Domain::covariance) return spec.domain;
  return mirror(entry) == entry ? Domain::positive : Domain::real;
}

std::vector<std::size_t> even_offsets(std::size_t size, std::size_t width) {
  std::vector<std::size_t> offsets;
  for (std::size_t offset = 0; offset <= size; offset += width) offsets.push_back(offset);
  return offsets;
}

std::size_t flat_size(const Layout& layout) {
  std::size_t count = 0;
  for_each_listed(layout, [&](std::size_t, std::size_t) { ++count; });
  return count;
}

std::vector<std::string> flat_names(const Layout& layout) {
  std::vector<std::string> names;
  names.reserve(flat_size(layout));
  for_each_listed(layout, [&](auto array, auto k) { names.push_back(layout[array].name(k)); });
  return names;
}

std::vector<double> flat_values(const Layout& layout) {
  std::vector<double> values;
  for_each_listed(layout, [&](auto array, auto k) { values.push_back(layout[array].values[k]); });
  return values;
}

std::vector<double> flat_gradient(const Layout& layout, const PerEntry& gradient) {
  std::vector<double> flat;
  for_each_listed(layout, [&](std::size_t array, std::size_t entry) {
    const std::size_t mirror = layout[array].mirror(entry);
    flat.push_back(gradient[array][entry] + (mirror == entry ? 0 : gradient[array][mirror]));
  });
  return flat;
}

void assign_flat(Layout& layout, std::span<const double> values) {
  std::size_t count = flat_size(layout);
  if (count != values.size()) fail("there are {} values for {} parameters", values.size(), count);
  count = 0;
  for_each_listed(layout, [&](std::size_t array, std::size_t entry) {
    ParameterArray& target = layout[array];
    target.values[entry] = target.values[target.mirror(entry)] = values[count++];
  });
}

Selection select(const Layout& layout, std::string_view name) {
  name = trim(name);
  Indices indices = parse_indices(name);
  Selection selection;
  selection.array = find_array(layout, trim(name.substr(0, bracket_of(name))));
  selection.indices = indices;
  const ParameterArray& array = layout[selection.array];
  const std::size_t written = indices.size();
  indices.resize(std::max(written, array.shape.size()));
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (axis >= array.shape.size() || indices[axis].value_or(0) >= array.shape[axis]) {
      fail("there is no {}: {} has the shape {}, and indices count from 0", name, array.spec.name,
           to_string(array.shape));
    }
    if (indices[axis]) continue;
    selection.shape.push_back(array.shape[axis]);
    selection.colons.push_back(axis < written);
  }
  selection.picks = pick(array, indices);
  return selection;
}

}  // namespace markovkit::detail
