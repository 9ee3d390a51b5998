#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// One of a model's named arrays, flattened.
struct ParameterArray {
  ArraySpec spec;
  /// As users index it.
  Shape shape;
  std::vector<double> values;
  /// Where each distribution or covariance matrix starts, and where the last ends.
  std::vector<std::size_t> offsets = {};
  /// For an array that stores only some entries, the others being zero: their rising flat indices.
  std::vector<std::size_t> positions = {};

  static ParameterArray dense(const ArraySpec& spec, const Array<double>& array);

  std::size_t size() const { return values.size(); }
  std::size_t position(std::size_t entry) const {
    return positions.empty() ? entry : positions[entry];
  }
  std::string name(std::size_t entry) const;
  /// The entry across the diagonal of a covariance matrix; otherwise the entry itself.
  std::size_t mirror(std::size_t entry) const;
  /// Whether the flat view has the entry. It leaves out the lower triangle of a covariance matrix.
  bool listed(std::size_t entry) const { return entry <= mirror(entry); }
  /// The range of one entry, which for a covariance matrix is `positive` or `real`.
  Domain domain(std::size_t entry) const;
};

/// All the parameters of a model of any kind.
using Layout = std::vector<ParameterArray>;

/// A number for each entry of each array of a layout.
using PerEntry = std::vector<std::vector<double>>;

/// The offsets of `size` entries cut into blocks of `width`.
std::vector<std::size_t> even_offsets(std::size_t size, std::size_t width);

/// The flat view.
std::size_t flat_size(const Layout& layout);
std::vector<std::string> flat_names(const Layout& layout);
std::vector<double> flat_values(const Layout& layout);
/// Derivatives by the flat view's parameters, from those by each entry on its own.
std::vector<double> flat_gradient(const Layout& layout, const PerEntry& gradient);
/// Throws InputError if the number of values is wrong.
void assign_flat(Layout& layout, std::span<const double> values);

/// What a name such as "means[:, 1]" picks out.
struct Selection {
  struct Pick {
    std::size_t entry;
    /// The flat index within `shape`.
    std::size_t slot;
  };

  std::size_t array = 0;
  /// An index for each axis that was written; nothing for a colon.
  std::vector<std::optional<std::size_t>> indices;
  /// The extents of the axes that are taken whole, and which of those were written as ":".
  Shape shape;
  std::vector<bool> colons;
  /// The stored entries only.
  std::vector<Pick> picks;
};

/// Throws InputError, saying what the model has, if the name is malformed or not the model's.
Selection select(const Layout& layout, std::string_view name);

}  // namespace markovkit::detail
