#pragma once

#include <span>
#include <string>

#include "io/json_text.hpp"
#include "markovkit/hmm.hpp"
#include "report/text_table.hpp"

/// The parts that summaries and descriptions have, whatever the model.
namespace markovkit::detail {

/// The lines under a summary's title: likelihood, criteria, how training ended, and the data.
TextTable fit_facts(const FitReport& fit);
/// Further such lines, for what is set.
void add_name_facts(const Names& names, TextTable& facts);
void add_rule_facts(const Constraints& constraints, const Priors& given, TextTable& facts);
/// What ends a summary; empty without warnings.
Description warning_section(const FitReport& fit);

/// The first few items, and how many there are if that is more.
std::string short_list(std::span<const std::string> items);

/// A fit's JSON, with `own` members before the model.
std::string fit_json(const FitReport& fit, std::string model_file, const json_text::Members& own);

}  // namespace markovkit::detail
