#pragma once

#include "command.hpp"

/// The commands for language, in tagger.cpp, and for DNA, in fit_dna.cpp.
namespace markovkit::cli {

void add_fit_tagger(const Command& fit);
void add_tag(const Command& program);
void add_fit_dna(const Command& fit);

}  // namespace markovkit::cli
