#include "profile/residues.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/choices.hpp"
#include "core/fail.hpp"

namespace markovkit {
namespace {

constexpr detail::Choices<ProfileAlphabet, 3> profile_alphabets = {"alphabet",
                                                                   {"protein", "dna", "rna"}};
constexpr detail::Choices<ProfileMethod, 2> profile_methods = {"method", {"forward", "viterbi"}};
constexpr detail::Choices<Strand, 3> strands = {"strand", {"plus", "minus", "both"}};

}  // namespace

std::string_view to_string(ProfileAlphabet alphabet) {
  return profile_alphabets.name(alphabet);
}

std::string_view to_string(Strand strand) {
  return strands.name(strand);
}

ProfileAlphabet parse_profile_alphabet(std::string_view name) {
  return profile_alphabets.parse(name);
}

ProfileMethod parse_profile_method(std::string_view name) {
  return profile_methods.parse(name);
}

Strand parse_strand(std::string_view name) {
  return strands.parse(name);
}

std::string_view residues_of(ProfileAlphabet alphabet) {
  if (alphabet == ProfileAlphabet::protein) return "ACDEFGHIKLMNPQRSTVWY";
  return alphabet == ProfileAlphabet::dna ? "ACGT" : "ACGU";
}

namespace detail::profile {
namespace {

/// Swiss-Prot's composition, which the scores and statistics in HMMER3 files assume.
constexpr std::array<double, 20> protein_background = {
    0.0787945, 0.0151600, 0.0535222, 0.0668298, 0.0397062, 0.0695071, 0.0229198,
    0.0590092, 0.0594422, 0.0963728, 0.0237718, 0.0414386, 0.0482904, 0.0395639,
    0.0540978, 0.0683364, 0.0540687, 0.0673417, 0.0114135, 0.0304133};

/// Henikoff and Henikoff's BLOSUM62, in half bits.
constexpr double blosum62[20][20] = {
    {4, 0, -2, -1, -2, 0, -2, -1, -1, -1, -1, -2, -1, -1, -1, 1, 0, 0, -3, -2},
    {0, 9, -3, -4, -2, -3, -3, -1, -3, -1, -1, -3, -3, -3, -3, -1, -1, -1, -2, -2},
    {-2, -3, 6, 2, -3, -1, -1, -3, -1, -4, -3, 1, -1, 0, -2, 0, -1, -3, -4, -3},
    {-1, -4, 2, 5, -3, -2, 0, -3, 1, -3, -2, 0, -1, 2, 0, 0, -1, -2, -3, -2},
    {-2, -2, -3, -3, 6, -3, -1, 0, -3, 0, 0, -3, -4, -3, -3, -2, -2, -1, 1, 3},
    {0, -3, -1, -2, -3, 6, -2, -4, -2, -4, -3, 0, -2, -2, -2, 0, -2, -3, -2, -3},
    {-2, -3, -1, 0, -1, -2, 8, -3, -1, -3, -2, 1, -2, 0, 0, -1, -2, -3, -2, 2},
    {-1, -1, -3, -3, 0, -4, -3, 4, -3, 2, 1, -3, -3, -3, -3, -2, -1, 3, -3, -1},
    {-1, -3, -1, 1, -3, -2, -1, -3, 5, -2, -1, 0, -1, 1, 2, 0, -1, -2, -3, -2},
    {-1, -1, -4, -3, 0, -4, -3, 2, -2, 4, 2, -3, -3, -2, -2, -2, -1, 1, -2, -1},
    {-1, -1, -3, -2, 0, -3, -2, 1, -1, 2, 5, -2, -2, 0, -1, -1, -1, 1, -1, -1},
    {-2, -3, 1, 0, -3, 0, 1, -3, 0, -3, -2, 6, -2, 0, 0, 1, 0, -3, -4, -2},
    {-1, -3, -1, -1, -4, -2, -2, -3, -1, -3, -2, -2, 7, -1, -2, -1, -1, -2, -4, -3},
    {-1, -3, 0, 2, -3, -2, 0, -3, 1, -2, 0, 0, -1, 5, 1, 0, -1, -2, -2, -1},
    {-1, -3, -2, 0, -3, -2, 0, -3, 2, -2, -1, 0, -2, 1, 5, -1, -1, -3, -3, -2},
    {1, -1, 0, 0, -2, 0, -1, -2, 0, -2, -1, 1, -1, 0, -1, 4, 1, -2, -3, -2},
    {0, -1, -1, -1, -2, -2, -2, -1, -1, -1, -1, 0, -1, -1, -1, 1, 5, 0, -2, -2},
    {0, -1, -3, -2, -1, -3, -3, 3, -2, 1, 1, -3, -2, -2, -3, -2, 0, 4, -3, -1},
    {-3, -2, -4, -3, 1, -2, -2, -3, -3, -2, -1, -4, -4, -2, -3, -3, -2, -3, 11, 2},
    {-2, -2, -3, -2, 3, -3, 2, -1, -2, -1, -1, -2, -3, -1, -2, -2, -2, -1, 2, 7},
};

/// Each of `meanings` is a letter, followed by the residues that it stands for.
void add_letters(std::string_view plain, std::initializer_list<std::string_view> meanings,
                 Residues& made) {
  for (std::size_t k = 0; k < plain.size(); ++k) made.members[code_of_letter(plain[k])] = {k};
  for (const std::string_view meaning : meanings) {
    for (const char member : meaning.substr(1)) {
      made.members[code_of_letter(meaning[0])].push_back(plain.find(member));
    }
  }
}

Residues amino_acids() {
  Residues made;
  made.background.assign(protein_background.begin(), protein_background.end());
  add_letters(residues_of(ProfileAlphabet::protein),
              {"BDN", "JIL", "ZEQ", "OK", "UC", "XACDEFGHIKLMNPQRSTVWY"}, made);
  made.substitutions = Array<double>::uninitialized({20, 20});
  for (std::size_t from = 0; from < 20; ++from) {
    const std::span<double> row = made.substitutions.row(from);
    for (std::size_t to = 0; to < 20; ++to) {
      row[to] = protein_background[to] * std::exp2(blosum62[from][to] / 2);
    }
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& entry : row) entry /= total;
  }
  return made;
}

Residues bases() {
  Residues made;
  made.background.assign(4, 0.25);
  add_letters("ACGT",
              {"UT", "RAG", "YCT", "SCG", "WAT", "KGT", "MAC", "BCGT", "DAGT", "HACT", "VACG",
               "NACGT", "XACGT"},
              made);
  // Two thirds stay, and a transition is twice as likely as each transversion.
  made.substitutions = {{8, 1, 2, 1}, {1, 8, 1, 2}, {2, 1, 8, 1}, {1, 2, 1, 8}};
  for (double& entry : made.substitutions) entry /= 12;
  return made;
}

std::string place_of(const Batch& batch, std::size_t k) {
  if (batch.file.empty()) return fmt::format("sequence \"{}\"", batch.names[k]);
  return fmt::format("{}:{}: record \"{}\"", batch.file, batch.lines[k], batch.names[k]);
}

/// Every base is an amino acid's letter too, so only the proportions tell. A repeat of two or three
/// of those letters may well be protein.
bool looks_nucleic(Codes codes) {
  const auto bit = [](char letter) { return 1U << code_of_letter(letter); };
  const unsigned usual = bit('A') | bit('C') | bit('G');
  const unsigned fourth = bit('T') | bit('U');
  unsigned seen = 0;
  std::size_t others = 0;
  for (const std::uint8_t code : codes) {
    seen |= 1U << code;
    others += ((usual | fourth | bit('N')) >> code & 1U) ^ 1U;
    if (others > codes.size() / 20) return false;
  }
  return codes.size() >= 12 && (seen & usual) == usual && (seen & fourth) != 0;
}

}  // namespace

double Residues::background_of(std::uint8_t code) const {
  double total = 0;
  for (const std::size_t member : members[code]) total += background[member];
  return total;
}

const Residues& residues(ProfileAlphabet alphabet) {
  static const Residues protein = amino_acids();
  static const Residues nucleic = bases();
  return alphabet == ProfileAlphabet::protein ? protein : nucleic;
}

double mean_relative_entropy(const Array<double>& matches, ProfileAlphabet alphabet) {
  const std::vector<double>& background = residues(alphabet).background;
  double total = 0;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] > 0)
      total += matches[i] * std::log2(matches[i] / background[i % background.size()]);
  }
  return total / static_cast<double>(matches.shape()[0]);
}

std::vector<std::uint8_t> reverse_complement(Codes codes) {
  constexpr std::string_view partners = "TVGHEFCDIJMLKNOPQYSAABWXRZ";
  std::vector<std::uint8_t> reversed(codes.size());
  std::ranges::transform(codes, reversed.rbegin(),
                         [&](std::uint8_t code) { return partners[code] - 'A'; });
  return reversed;
}

std::string foreign_letter(unsigned char letter, ProfileAlphabet alphabet) {
  const std::string shown = letter >= ' ' && letter < 127
                                ? fmt::format("'{:c}'", static_cast<char>(letter))
                                : fmt::format("the byte 0x{:02X}", letter);
  return shown + (alphabet == ProfileAlphabet::protein ? " is not an amino acid"
                                                       : " is not a base or an ambiguity code");
}

void Batch::encode(ProfileAlphabet alphabet) {
  constexpr std::uint8_t foreign = 255;
  const Residues& known = residues(alphabet);
  std::array<std::uint8_t, 256> codes = {};
  for (unsigned letter = 0; letter < codes.size(); ++letter) {
    const std::uint8_t code = code_of_letter(letter);
    codes[letter] = known.members[code].empty() ? foreign : code;
  }
  if (alphabet == ProfileAlphabet::protein) codes['*'] = stop_code;

  std::uint8_t* const first = letters.data();
  std::uint8_t* out = first;
  const std::uint8_t* in = first;
  for (std::size_t k = 0; k < size(); ++k) {
    const std::uint8_t* const begin = in;
    for (const std::uint8_t* const end = first + offsets[k + 1]; in != end; ++in) {
      if (const std::uint8_t code = codes[*in]; code != foreign) {
        *out++ = code;
      } else if (*in != '-') {
        fail("{}, letter {}: {}; the profile's alphabet is {}", place_of(*this, k), in - begin + 1,
             foreign_letter(*in, alphabet), to_string(alphabet));
      }
    }
    offsets[k + 1] = out - first;
  }
  letters.resize(offsets.back());
  if (alphabet == ProfileAlphabet::protein && looks_nucleic(letters)) {
    fail(
        "{}: the letters are DNA or RNA, but the profile's alphabet is protein; translate them "
        "first",
        place_of(*this, 0));
  }
}

Batch encoded(const ProfileTargets& targets, ProfileAlphabet alphabet) {
  if (!targets.names.empty() && targets.names.size() != targets.sequences.size()) {
    fail("there are {} names for {} sequences", targets.names.size(), targets.sequences.size());
  }
  Batch batch;
  batch.names = targets.names;
  for (const std::string& sequence : targets.sequences) {
    if (targets.names.empty()) batch.names.push_back(std::to_string(batch.size()));
    batch.letters.insert(batch.letters.end(), sequence.begin(), sequence.end());
    batch.offsets.push_back(batch.letters.size());
  }
  batch.descriptions.resize(batch.size());
  batch.encode(alphabet);
  return batch;
}

}  // namespace detail::profile
}  // namespace markovkit
