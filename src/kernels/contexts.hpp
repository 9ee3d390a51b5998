#pragma once

#include <cstddef>
#include <span>

namespace markovkit::kernels {

/// Weights for the contexts of DNA, of any number and with no alignment.
struct ContextKernels {
  struct Source {
    double share;
    const double* values;
  };

  /// Writes the sum of the sources' values times their shares.
  void (*mix)(std::span<const Source> sources, std::span<double> out);
  /// Multiplies the probabilities by `after`, over and over, and writes the sum of each group of
  /// `branches` products. A group has from one to four.
  void (*sum_branches)(const double* probabilities, std::size_t branches,
                       std::span<const double> after, std::span<double> before);
  /// Writes the values over their mean, which it returns.
  double (*divide_by_mean)(std::span<const double> values, double* out);
};

const ContextKernels& contexts();

}  // namespace markovkit::kernels
