#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "markovkit/results.hpp"

namespace markovkit {

namespace detail::dna {
struct Parts;
}

inline constexpr std::size_t max_dna_order = 8;
inline constexpr std::size_t max_dna_states = 32;

/// A line of BED: part of a record, counted from 0, with `end` excluded.
struct BedInterval {
  /// The record's name, or its number if the records have none. It may be empty if there is one.
  std::string record;
  std::size_t start = 0;
  std::size_t end = 0;
  std::string name = {};
  /// The file and line, for messages.
  std::string source = {};
};

/// Reads BED, gzipped or not. Throws InputError, with the file and line, for a malformed line.
std::vector<BedInterval> read_bed(const std::filesystem::path& path, const Control& control = {});
void write_bed(std::span<const BedInterval> intervals, OutputFile& out);

/// Reads FASTA of DNA or RNA, and keeps its ambiguity codes. N is a missing value.
Sequences read_dna(const std::filesystem::path& path, const Control& control = {});

/// A hidden Markov model of DNA in which a base depends on the state and on the k bases before it:
/// an immutable value, cheap to copy and safe to share between threads.
///
/// Data are sequences of letters in either case, from `read_dna` or `Sequences::from_text`. U is T.
/// Every result sums over the bases that IUPAC's ambiguity codes stand for, in contexts too. X, a
/// gap and a missing value are N. Any other letter is an InputError that says where it is.
class DNAModel {
 public:
  /// `probabilities` is N x contexts x 4, for A, C, G and T, and none is below 1e-20. The contexts
  /// are those of `contexts()`. If it has only the 4^k longest, each shorter one gets the mean of
  /// those that end in it.
  DNAModel(Array<double> start, Transitions transitions, Array<double> probabilities,
           std::vector<std::string> state_names = {});

  std::size_t states() const { return transitions().states(); }
  std::size_t order() const;
  const Array<double>& start() const;
  const Transitions& transitions() const;
  const Array<double>& probabilities() const;
  /// "", "A", "C", "G", "T", "AA", "AC" and so on up to k bases. The shorter ones serve the first
  /// bases of a record.
  std::vector<std::string> contexts() const;
  const Names& names() const;
  std::size_t parameter_count() const;

  /// As HMM's verbs of the same names.
  double log_likelihood(const Sequences& data, const Control& control = {}) const;
  std::vector<double> log_likelihoods(const Sequences& data, const Control& control = {}) const;
  Array<double> filter(const Sequences& data, const Control& control = {}) const;
  Array<double> smooth(const Sequences& data, const Control& control = {}) const;
  Path most_likely_states(const Sequences& data, const Control& control = {}) const;
  double log_probability(const Sequences& data, std::span<const std::int32_t> states,
                         const Control& control = {}) const;
  /// The best path, with the bases of ambiguous letters summed out. Throws InputError, naming the
  /// place, if too many paths could still be the best there for all to be compared.
  Path viterbi(const Sequences& data, const Control& control = {}) const;
  /// The runs of each state but one that is named "background", in order. Memory follows the
  /// longest record.
  std::vector<BedInterval> annotate(const Sequences& data,
                                    DecodeMethod method = DecodeMethod::viterbi,
                                    const Control& control = {}) const;
  /// Observations are 0 to 3 for A, C, G and T. Without a seed they are fresh.
  Draw sample(std::size_t length, std::optional<std::uint64_t> seed = {},
              const Control& control = {}) const;

  /// Writes the model file atomically.
  void save(const std::filesystem::path& path) const;

  const detail::dna::Parts& parts() const { return *parts_; }

 private:
  std::shared_ptr<const detail::dna::Parts> parts_;
};

struct DNAOptions {
  std::size_t order = 2;
  /// Makes all the intervals one state of this name, whatever they are called.
  std::string name = {};
  Control control = {};
};

/// Counts a model in which each name among the intervals is a state, and what they do not cover is
/// the state "background". The log-likelihood is that of the letters and these states together.
/// Throws InputError for an interval that is not in the data, or overlaps one of another name.
Fit<DNAModel> fit_dna(const Sequences& data, std::span<const BedInterval> intervals,
                      const DNAOptions& options = {});

std::string to_json(const DNAModel& model);
std::string describe(const DNAModel& model);
template <>
std::string Fit<DNAModel>::summary() const;
DataLayout data_layout(const DNAModel& model);
/// As an HMM's, except that BED leaves the background out.
std::vector<std::string> write_decoding(const DNAModel& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out);
void write_sample(const DNAModel& model, const SampleOptions& options, OutputFile& out);

}  // namespace markovkit
