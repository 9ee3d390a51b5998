#include "data.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <variant>

#include "arguments.hpp"
#include "arrays.hpp"
#include "bindings.hpp"
#include "items.hpp"
#include "markovkit/frames.hpp"
#include "markovkit/spelling.hpp"
#include "markovkit/transform.hpp"

namespace markovkit::python {
namespace {

Sequences borrow_rows(RowPointer first, std::size_t count, const std::vector<std::size_t>& lengths,
                      std::size_t columns) {
  return std::visit(
      [&](const auto* values) { return Sequences(std::span(values, count), lengths, columns); },
      first);
}

std::string_view utf8(nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

/// Nothing unless every item is a plain array of T, of rank 1 or 2.
template <class T>
std::optional<Sequences> borrow_pieces(const nb::tuple& items, std::size_t columns) {
  std::vector<std::span<const T>> pieces;
  pieces.reserve(items.size());
  for (const nb::handle item : items) {
    const std::optional<View> view = view_of(item);
    if (!view || view->rank == 3 || !std::holds_alternative<const T*>(view->first)) return {};
    if (view->shape[1] != columns) {
      throw InputError("sequence " + std::to_string(pieces.size()) + " has " +
                       std::to_string(view->shape[1]) + " columns, but sequence 0 has " +
                       std::to_string(columns));
    }
    pieces.emplace_back(std::get<const T*>(view->first), view->size());
  }
  return Sequences::from_pieces<T>(pieces, columns);
}

bool knows_any(const Known& known, std::span<const Symbol> tokens) {
  return std::ranges::find_first_of(tokens, known.symbols) != tokens.end();
}

std::vector<std::size_t> symbolic_parts(const Known& known) {
  std::vector<std::size_t> places;
  for (std::size_t k = 0; known.emission != nullptr && k < known.emission->parts().size(); ++k) {
    if (!known.emission->reader_of(k).symbols().empty()) places.push_back(k);
  }
  for (std::size_t k = 0; known.choice != nullptr && k < known.choice->parts.size(); ++k) {
    if (known.choice->parts[k].family == Family::categorical) places.push_back(k);
  }
  return places;
}

/// A string is a sequence of characters, which nobody means by the name of a data file. A model of
/// text may be asked about such words, so for it the file must be there too.
void refuse_file_name(std::string_view text, const Known& known) {
  constexpr std::array<std::string_view, 12> endings = {".csv", ".tsv",     ".txt",  ".dat",
                                                        ".gz",  ".npy",     ".fa",   ".fasta",
                                                        ".fna", ".parquet", ".xlsx", ".json"};
  const auto ends = [&](std::string_view ending) { return text.ends_with(ending); };
  if (text.size() > 1024 || std::ranges::none_of(endings, ends)) return;
  if (std::error_code unknown; !known.symbols.empty() && !std::filesystem::exists(text, unknown))
    return;
  throw InputError(
      '"' + std::string(text) +
      "\" looks like a file's name, but this call takes the data themselves: read the "
      "file first, as with pandas.read_csv. To model these characters, pass list(data)");
}

}  // namespace

Data::Data(nb::handle data, nb::handle lengths, const Known& known) {
  read(data, lengths, known);
  transform(known);
}

Data::Data(nb::handle data, nb::handle lengths, const Known& known, const GivenInputs& inputs) {
  static const Names none;
  const Names& names = known.names != nullptr ? *known.names : none;
  if (inputs.empty() && names.covariates.empty() && names.regressors.empty()) {
    read(data, lengths, known);
    transform(known);
    return;
  }
  inputs_ = imported("markovkit._inputs", "separate")(
      data, nb::make_tuple(inputs.covariates, inputs.regressors),
      nb::make_tuple(names.covariates, names.regressors), names.columns);
  read(nb::object(inputs_[0]), lengths, known);
  sequences_ =
      sequences().with_inputs({borrow_table(nb::object(inputs_[1]), &sequences(), "covariates"),
                               borrow_table(nb::object(inputs_[2]), &sequences(), "regressors")});
  transform(known);
}

void Data::transform(const Known& known) {
  const Transform chosen =
      known.transform.value_or(known.names != nullptr ? known.names->transform : Transform::none);
  if (chosen == Transform::none) return;
  const Sequences given = sequences();
  sequences_ = without_gil([&] { return transformed(given, chosen); });
  boolean_ = false;
  if (!pandas_.is_valid() || !takes_differences(chosen)) return;
  nb::list firsts;
  for (std::size_t k = 0; k < given.size(); ++k) firsts.append(given.offset(k));
  pandas_ = imported("markovkit._pandas", "without_first_rows")(pandas_, firsts);
}

void Data::read(nb::handle data, nb::handle lengths, const Known& known) {
  if (nb::isinstance<nb::str>(data)) refuse_file_name(utf8(data), known);
  const nb::object numbers = plain_numbers(data);
  if (!read_plain(numbers.is_valid() ? nb::handle(numbers) : data))
    read_prepared(data, lengths.is_valid(), known);
  if (lengths.is_valid()) cut(lengths);
}

bool Data::read_plain(nb::handle data) {
  if (const std::optional<View> view = view_of(data)) {
    if (view->rank == 3) {
      const std::vector<std::size_t> lengths(view->shape[0], view->shape[1]);
      sequences_ = borrow_rows(view->first, view->size(), lengths, view->shape[2]);
      layout_ = Layout::stack;
    } else {
      sequences_ = borrow_rows(view->first, view->size(), {}, view->shape[1]);
    }
    memory_ = nb::borrow(data);
    return true;
  }
  if (nb::isinstance<nb::str>(data)) {
    read_texts(nb::make_tuple(data));
    return true;
  }
  return (nb::isinstance<nb::list>(data) || nb::isinstance<nb::tuple>(data)) && read_pieces(data);
}

bool Data::read_pieces(nb::handle items) {
  if (nb::len(items) == 0) return false;
  const std::optional<View> first = view_of(nb::object(items[0]));
  if (!first) return false;
  // Another thread may change a list while the GIL is released; a tuple holds on to the arrays.
  const nb::tuple held(items);
  sequences_ = std::visit(
      [&]<class T>(const T* /*values*/) { return borrow_pieces<T>(held, first->shape[1]); },
      first->first);
  if (!sequences_) return false;
  memory_ = held;
  layout_ = Layout::list;
  return true;
}

void Data::read_texts(nb::handle texts) {
  std::vector<std::string_view> views;
  for (const nb::handle text : texts) views.push_back(utf8(text));
  sequences_ = without_gil([&] { return Sequences::from_text(views); });
}

void Data::read_prepared(nb::handle data, bool has_lengths, const Known& known) {
  const Names none;
  const Names& names = known.names != nullptr ? *known.names : none;
  const nb::object prepared = imported("markovkit._data", "prepare")(
      data, names.columns, has_lengths ? "" : names.by, symbolic_parts(known));

  if (!read_plain(prepared.attr("values"))) read_texts(prepared.attr("values"));
  if (const nb::object lengths = prepared.attr("lengths"); !lengths.is_none()) cut(lengths);
  if (const nb::object symbols = prepared.attr("symbols"); !symbols.is_none()) {
    sequences_ = sequences_->with_symbols(to_symbols(symbols));
  }
  if (const nb::object lists = prepared.attr("column_symbols"); !lists.is_none()) {
    std::vector<std::vector<Symbol>> symbols;
    for (const nb::handle list : lists)
      symbols.push_back(nb::len(list) > 0 ? to_symbols(list) : std::vector<Symbol>());
    sequences_ = sequences_->with_column_symbols(std::move(symbols));
  }
  if (auto columns = nb::cast<std::vector<std::string>>(prepared.attr("columns"));
      !columns.empty()) {
    sequences_ = sequences_->with_column_names(std::move(columns));
  }
  if (const auto doubt = nb::cast<std::string>(prepared.attr("doubt"));
      !doubt.empty() && !has_lengths && !knows_any(known, sequences_->symbols())) {
    throw InputError(doubt);
  }
  if (nb::cast<bool>(prepared.attr("many"))) layout_ = Layout::list;
  if (nb::object pandas = prepared.attr("pandas"); !pandas.is_none()) pandas_ = std::move(pandas);
  boolean_ = nb::cast<bool>(prepared.attr("boolean"));
}

void Data::cut(nb::handle lengths) {
  if (layout_ != Layout::rows) {
    throw InputError("lengths= cuts concatenated rows, but these data are sequences already");
  }
  const Array<double> given = to_array(lengths, "lengths");
  if (given.rank() != 1 || given.empty()) {
    throw InputError("lengths must hold a number per sequence, but its shape is " +
                     to_string(given.shape()));
  }
  const Sequences& whole = uncut_.emplace(*sequences_);
  std::vector<std::size_t> counts;
  counts.reserve(given.size());
  for (const double length : given) counts.push_back(to_index(length, whole.rows(), "lengths"));

  sequences_ =
      borrow_rows(whole.values(0), whole.rows() * whole.columns(), counts, whole.columns());
  sequences_ = sequences_->with_symbols_of(whole);
  if (const auto names = whole.column_names(); !names.empty()) {
    sequences_ = sequences_->with_column_names({names.begin(), names.end()});
  }
}

Any Data::mirror(nb::object rows, const std::vector<std::string>& labels) const {
  if (layout_ == Layout::list) rows = split_rows(rows, *sequences_);
  if (layout_ == Layout::stack) {
    const nb::object steps = nb::make_tuple(sequences_->size(), sequences_->length(0));
    const nb::object shape = rows.attr("shape");
    rows = rows.attr("reshape")(steps + shape[nb::slice(nb::int_(1), nb::none(), nb::none())]);
  }
  if (!pandas_.is_valid()) return rows;
  return imported("markovkit._pandas", "on_index")(rows, pandas_, labels);
}

void bind_data(nb::module_& module) {
  module.def(
      "did_you_mean",
      [](std::string_view word, const std::vector<std::string>& known) {
        return did_you_mean(word, known);
      },
      "word"_a, "known"_a, "The end of a message about a word that may be misspelt.");
  module.def(
      "times_run_backwards",
      [](const ArrayLike& times) { return runs_backwards(to_array(times, "times")); }, "times"_a);
  module.def(
      "cells_run_backwards",
      [](std::string_view name, const std::vector<std::string>& cells) {
        return runs_backwards(name, cells);
      },
      "name"_a, "cells"_a);
  module.def("named_as_label", &named_as_label, "name"_a);
  bind_items(module);
}

}  // namespace markovkit::python
