#pragma once

#include <span>

#include "io/input_file.hpp"
#include "markovkit/sequences.hpp"

namespace markovkit::detail {

/// A sequence per record and a byte per letter, whatever its case. Gaps, X and, in DNA and RNA, N
/// and the other ambiguity codes are missing values, unless they are in `alphabet`: the symbols of
/// the model that the data are for, if there is one.
Sequences read_fasta(InputFile& file, std::span<const Symbol> alphabet);

}  // namespace markovkit::detail
