#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/choices.hpp"
#include "core/fail.hpp"
#include "io/json_text.hpp"
#include "io/table.hpp"
#include "markovkit/mixture.hpp"
#include "markovkit/results.hpp"
#include "markovkit/segments.hpp"
#include "markovkit/switching_results.hpp"
#include "report/bed.hpp"
#include "report/carried.hpp"
#include "report/labels.hpp"
#include "report/line_writer.hpp"
#include "switching/regimes.hpp"
#include "tasks/dna/parts.hpp"

namespace markovkit {
namespace {

using detail::to_bed;
using detail::to_csv;

struct Decoding {
  Path path;
  /// T x N, or empty.
  Array<double> probabilities = {};
};

bool shows_probabilities(const DecodeOptions& options) {
  return options.method != DecodeMethod::viterbi &&
         (options.format == DecodeFormat::csv || options.format == DecodeFormat::json);
}

template <class Model>
Decoding decode(const Model& model, const Sequences& data, const DecodeOptions& options) {
  if (options.method == DecodeMethod::viterbi) return {model.viterbi(data, options.control)};
  const bool smooth = options.method == DecodeMethod::smooth;
  if (smooth && !shows_probabilities(options))
    return {model.most_likely_states(data, options.control)};

  Decoding decoding = {
      {}, smooth ? model.smooth(data, options.control) : model.filter(data, options.control)};
  Path& path = decoding.path;
  path.states = Array<std::int32_t>::uninitialized({data.rows()});
  for (std::size_t row = 0; row < data.rows(); ++row) {
    const auto line = decoding.probabilities.row(row);
    path.states[row] = static_cast<std::int32_t>(std::ranges::max_element(line) - line.begin());
  }
  path.log_probability = model.log_probability(data, path.states, options.control);
  return decoding;
}

/// Every method gives the same components.
Decoding decode(const Mixture& model, const Sequences& data, const DecodeOptions& options) {
  Decoding decoding = {model.viterbi(data, options.control)};
  if (shows_probabilities(options))
    decoding.probabilities = model.responsibilities(data, options.control);
  return decoding;
}

std::string impossible_path_warning(const HMM& model, const Sequences& data, const Path& path) {
  std::string text = "the most likely states of the single steps are not a possible path";
  for (std::size_t row = 1; row < data.rows(); ++row) {
    const std::int32_t from = path.states[row - 1];
    const std::int32_t to = path.states[row];
    const std::size_t step = row - data.offset(data.sequence_of(row));
    if (step == 0 || model.transitions().at(step, data.covariates().row(row))(from, to) > 0)
      continue;
    text += fmt::format(" ({}: state {} cannot follow state {})", data.where(row),
                        detail::state_label(model.names(), to),
                        detail::state_label(model.names(), from));
    break;
  }
  return text + "; --method viterbi gives the best possible path";
}

class DecodingWriter {
 public:
  DecodingWriter(const HMM& model, const Dataset& data, const Decoding& decoding,
                 const DecodeOptions& options, OutputFile& file)
      : model_(model),
        data_(data.sequences),
        by_(data.by),
        source_(data.table.get()),
        decoding_(decoding),
        options_(options),
        out_(file) {}

  void write() {
    const DecodeFormat format = options_.format;
    if (options_.writing) options_.writing(0);
    for (std::size_t state = 0; state < model_.states(); ++state) {
      const std::string label = detail::state_label(model_.names(), state);
      states_.push_back(format == DecodeFormat::bed ? to_bed(label) : to_csv(label));
    }
    if (format == DecodeFormat::segments) {
      write_segments();
    } else if (format == DecodeFormat::bed) {
      write_bed();
    } else if (format == DecodeFormat::json) {
      write_json();
    } else if (source_ != nullptr) {
      write_table();
    } else {
      write_letters();
    }
    out_.flush();
  }

 private:
  const std::string& state(std::size_t row) const { return states_[decoding_.path.states[row]]; }

  void advance(std::size_t rows) {
    const std::size_t before = std::exchange(done_, done_ + rows);
    if (options_.writing && before >> 18U != done_ >> 18U) {
      options_.writing(static_cast<double>(done_) / static_cast<double>(data_.rows()));
    }
  }

  /// Calls `visit(row)` for the rows of the sequences in the order that the file has them.
  template <class Visit>
  void for_each_row(Visit visit) {
    for_each_row_of_file(source_, data_.rows(), [&](std::size_t row) {
      visit(row);
      advance(1);
    });
  }

  /// Calls `visit(segment, name)` with `name_of` the segment's sequence.
  template <class NameOf, class Visit>
  void for_each_run(NameOf name_of, Visit visit) {
    std::string name;
    for_each_segment(decoding_.path.states, data_, [&](const Segment& run) {
      if (run.start == 0) name = name_of(detail::sequence_label(data_, run.sequence));
      visit(run, name);
      advance(run.length());
    });
  }

  /// A name for a new column that the table does not have already.
  std::string fresh(std::string name) const {
    return fresh_column(source_, std::move(name), "decoded_");
  }

  void end_header() {
    out_.write(fresh("state"));
    for (std::size_t i = 0; i < model_.states() && !decoding_.probabilities.empty(); ++i) {
      out_.write(',', fresh("p_" + detail::state_label(model_.names(), i)));
    }
    out_.write('\n');
  }

  void end_row(std::size_t row) {
    out_.write(state(row));
    if (!decoding_.probabilities.empty()) {
      for (const double probability : decoding_.probabilities.row(row))
        out_.write(',', probability);
    }
    out_.write('\n');
  }

  void write_table() {
    const detail::CarriedCells carried(*source_);
    carried.write_names(out_);
    end_header();
    for_each_row([&](std::size_t row) {
      carried.write_row(row, out_);
      end_row(row);
    });
  }

  void write_letters() {
    std::vector<std::string> symbols;
    for (const Symbol& symbol : data_.symbols()) symbols.push_back(to_csv(to_string(symbol)));
    out_.write(symbols.empty() ? "sequence,position," : "sequence,position,symbol,");
    end_header();
    for (std::size_t sequence = 0; sequence < data_.size(); ++sequence) {
      const std::string name = to_csv(detail::sequence_label(data_, sequence)) + ',';
      const std::size_t offset = data_.offset(sequence);
      const RowPointer values = data_.values(sequence);
      for (std::size_t step = 0; step < data_.length(sequence); ++step, advance(1)) {
        out_.write(name, step, ',');
        if (!symbols.empty()) {
          const double code =
              std::visit([&](auto* p) { return static_cast<double>(p[step]); }, values);
          const bool present = code >= 0 && code < static_cast<double>(symbols.size());
          out_.write(present ? symbols[static_cast<std::size_t>(code)] : std::string_view(), ',');
        }
        end_row(offset + step);
      }
    }
  }

  void write_segments() {
    const bool named = !data_.sequence_names().empty();
    const auto label = source_ != nullptr ? source_->label : std::nullopt;
    if (named) out_.write(to_csv(by_.empty() ? "sequence" : by_), ',');
    out_.write("start,end,length,state");
    if (label) {
      const std::string& name = source_->table.names()[*label];
      out_.write(',', to_csv("first_" + name), ',', to_csv("last_" + name));
    }
    out_.write('\n');
    const auto label_at = [&](auto row) {
      return source_->table.at(source_->table_row(row), *label);
    };
    const auto name_of = [&](const std::string& name) { return named ? to_csv(name) + ',' : ""; };
    for_each_run(name_of, [&](const Segment& run, const std::string& name) {
      const std::size_t offset = data_.offset(run.sequence);
      out_.write(name, run.start, ',', run.end, ',', run.length(), ',', states_[run.state]);
      if (label) out_.write(',', label_at(offset + run.start), ',', label_at(offset + run.end - 1));
      out_.write('\n');
    });
  }

  void write_bed() {
    for_each_run(to_bed, [&](const Segment& run, const std::string& name) {
      out_.write(name, '\t', run.start, '\t', run.end, '\t', states_[run.state], '\n');
    });
  }

  void write_json() {
    namespace json = detail::json_text;
    const double log_probability = decoding_.path.log_probability;
    out_.write("{\n  \"log_probability\": ", json::number(log_probability),
               ",\n  \"possible\": ", std::isinf(log_probability) ? "false" : "true",
               ",\n  \"states\": [");
    std::string_view gap;
    for_each_row(
        [&](auto row) { out_.write(std::exchange(gap, ", "), decoding_.path.states[row]); });
    if (!decoding_.probabilities.empty()) {
      out_.write("],\n  \"probabilities\": [");
      gap = "\n    ";
      done_ = 0;
      for_each_row([&](auto row) {
        out_.write(std::exchange(gap, ",\n    "), json::numbers(decoding_.probabilities.row(row)));
      });
    }
    out_.write("]\n}\n");
  }

  const HMM& model_;
  const Sequences& data_;
  const std::string& by_;
  const detail::TableSource* source_;
  const Decoding& decoding_;
  const DecodeOptions& options_;
  detail::LineWriter out_;
  std::vector<std::string> states_;
  std::size_t done_ = 0;
};

/// `chain` has the model's states, their names and their transitions.
template <class Model>
std::vector<std::string> write_states(const Model& model, const HMM& chain, const Dataset& data,
                                      const DecodeOptions& options, OutputFile& out) {
  if (data.table && !data.table->table.has_text()) {
    detail::fail("to write a table's decoding, read it with keep_text");
  }
  const Decoding decoding = decode(model, data.sequences, options);
  DecodingWriter(chain, data, decoding, options, out).write();
  if (!std::isinf(decoding.path.log_probability)) return {};
  return {impossible_path_warning(chain, data.sequences, decoding.path)};
}

}  // namespace

DecodeMethod parse_decode_method(std::string_view name) {
  return detail::Choices<DecodeMethod, 3>{"method", {"viterbi", "smooth", "filter"}}.parse(name);
}

std::vector<std::string> write_decoding(const HMM& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out) {
  return write_states(model, model, data, options, out);
}

std::vector<std::string> write_decoding(const Mixture& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out) {
  return write_states(model, model.parts(), data, options, out);
}

std::vector<std::string> write_decoding(const DNAModel& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out) {
  if (options.format != DecodeFormat::bed)
    return write_states(model, model.parts().chain, data, options, out);
  write_bed(model.annotate(data.sequences, options.method, options.control), out);
  return {};
}

std::vector<std::string> write_decoding(const SwitchingAutoregression& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out) {
  return write_states(model, model.regimes().chain.with_names({model.names().states}), data,
                      options, out);
}

}  // namespace markovkit
