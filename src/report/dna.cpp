#include "markovkit/dna.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/bed.hpp"
#include "report/fit_report.hpp"
#include "report/labels.hpp"
#include "report/line_writer.hpp"
#include "report/predictor_tables.hpp"
#include "tasks/dna/parts.hpp"

namespace markovkit {
namespace {

using detail::TextTable;

/// The bases of each state on their own and, if it matters, after each one base.
Description base_table(const DNAModel& model) {
  const std::size_t contexts = model.order() > 0 ? 5 : 1;
  TextTable table(2);
  table.head({"state", "after", "A", "C", "G", "T"});
  table.add_many(model.states() * contexts, [&](std::size_t k) {
    const std::size_t state = k / contexts;
    const std::size_t context = k % contexts;
    TextTable::Row cells = {detail::state_label(model.names(), state),
                            context == 0 ? "any" : std::string(1, "ACGT"[context - 1])};
    for (const double probability : model.probabilities().row(state).subspan(4 * context, 4))
      cells.push_back(detail::format_probability(probability));
    return cells;
  });
  return table.titled("Bases");
}

Description dna_tables(const DNAModel& model, TextTable facts) {
  facts.add({"free parameters", std::to_string(model.parameter_count())});
  const std::string title = fmt::format("DNA model: {}, order {}",
                                        detail::count_of(model.states(), "state"), model.order());
  return facts.titled(title) + base_table(model) + detail::chain_tables(model.parts().chain);
}

}  // namespace

Description description_of(const DNAModel& model) {
  return dna_tables(model, TextTable(2));
}

template <>
Description description_of(const Fit<DNAModel>& fit) {
  return dna_tables(fit.model, detail::fit_facts(fit)) + detail::warning_section(fit);
}

void write_bed(std::span<const BedInterval> intervals, OutputFile& out) {
  const bool named =
      std::ranges::any_of(intervals, [](const BedInterval& own) { return !own.name.empty(); });
  const auto field = [](const std::string& text) {
    return text.empty() ? "." : detail::to_bed(text);
  };
  detail::LineWriter lines(out);
  for (const BedInterval& interval : intervals) {
    lines.write(field(interval.record), '\t', interval.start, '\t', interval.end);
    if (named) lines.write('\t', field(interval.name));
    lines.write('\n');
  }
  lines.flush();
}

void write_sample(const DNAModel& model, const SampleOptions& options, OutputFile& out) {
  write_draw(data_layout(model), model.sample(options.length, options.seed, options.control), out);
}

}  // namespace markovkit
