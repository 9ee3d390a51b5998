#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "markovkit/error.hpp"

/// Feeds arbitrary bytes to the parsers. A fault is a crash, or any exception but InputError.
namespace markovkit::fuzz {

/// Each reads the file, checks what was accepted, and returns it as text. `letters` stand for
/// options.
using Parser = std::string(const std::filesystem::path& path, std::string_view letters);
Parser model, hmmer, stockholm, conllu, bed, table, fasta, npy, unipen;

struct Harness {
  /// Also that of its folder of seeds, and of its dictionary.
  std::string_view name;
  Parser* parse;
};
inline constexpr std::array<Harness, 9> harnesses = {{{"model", model},
                                                      {"table", table},
                                                      {"fasta", fasta},
                                                      {"bed", bed},
                                                      {"stockholm", stockholm},
                                                      {"hmmer", hmmer},
                                                      {"conllu", conllu},
                                                      {"unipen", unipen},
                                                      {"npy", npy}}};

/// Parses the input as a file in `folder`, and returns whether it was accepted. A first line that
/// starts with "!" is no part of the file, and holds the letters.
bool run(const Harness& harness, std::string_view input, const std::filesystem::path& folder);

/// Throws std::logic_error unless the property holds.
void require(bool holds, std::string_view property);
void require_utf8(std::string_view text);

/// Makes a call that may refuse its input, and returns whether it did not.
template <class Call>
bool accepts(const Call& call) {
  try {
    call();
    return true;
  } catch (const InputError& error) {
    require_utf8(error.what());
    return false;
  }
}

}  // namespace markovkit::fuzz
