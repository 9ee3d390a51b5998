// Building, scoring and sampling the families of single numbers.

#include "markovkit/emission/columnwise.hpp"

#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "emission/common.hpp"
#include "emission/domains.hpp"
#include "emission/law.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr double most_trials = 0x1p53;

bool is_inflated(Family family) {
  return to_string(family).starts_with("zero-inflated-");
}

std::vector<ArraySpec> arrays_of(Family family) {
  std::vector<ArraySpec> arrays = entry_of(family).law().traits().arrays;
  if (is_inflated(family)) arrays.push_back({std::string(zero_array), Domain::probability});
  return arrays;
}

double trials_for(const Sketch& sketch) {
  if (sketch.trials) return checked_trials({*sketch.trials});
  if (sketch.reading) return most_trials;
  const double most =
      std::max(std::ranges::max(sketch.columns, {}, &ColumnSummary::most).most, 1.0);
  sketch.warnings->push_back(fmt::format(
      "the number of trials was not given, so it is taken to be the largest count, {}; set trials",
      most));
  return most;
}

void warn_of_degrees(const Sketch& sketch) {
  // One turn may well begin at -pi in one part of the data and at 0 in another.
  const auto wide = std::ranges::find_if(sketch.columns, [](const ColumnSummary& column) {
    return column.most - column.least > 4 * std::numbers::pi;
  });
  if (wide == sketch.columns.end()) return;
  sketch.warnings->push_back(
      fmt::format("the angles run from {:.4g} to {:.4g}, and are read as radians; if they are "
                  "degrees, multiply them by pi / 180",
                  wide->least, wide->most));
}

}  // namespace

double checked_trials(const Array<double>& trials) {
  if (trials.size() != 1)
    fail("trials is one number; for a number per column, use an independent emission");
  if (!(trials[0] >= 1 && trials[0] <= most_trials && trials[0] == std::floor(trials[0])))
    fail("trials is {}; it must be a whole number from 1 to 2^53", trials[0]);
  return trials[0];
}

LawTable::LawTable(Family family, Parameters parameters)
    : law_(entry_of(family).law()), discrete_(entry_of(family).support == Support::counts) {
  const std::vector<ArraySpec> specs = arrays_of(family);
  std::vector<std::string_view> names;
  names.reserve(specs.size() + 1);
  for (const ArraySpec& spec : specs) names.emplace_back(spec.name);
  const bool has_trials = entry_of(family).takes(FamilyEntry::trials);
  if (has_trials) names.emplace_back("trials");
  check_names(family, parameters, names);
  if (has_trials) trials_ = checked_trials(parameters["trials"]);
  for (const ArraySpec& spec : specs) {
    const Array<double>& array = arrays_.emplace_back(std::move(parameters[spec.name]));
    if (array.empty() || array.rank() > 2)
      fail("{} has the shape {}; it needs to be N or N x D", spec.name, to_string(array.shape()));
    if (array.shape() != arrays_[0].shape()) {
      fail("{} has the shape {}, but {} has the shape {}", spec.name, to_string(array.shape()),
           specs[0].name, to_string(arrays_[0].shape()));
    }
    check_domain(spec, array);
  }
  cells_.resize(entries());
  for (std::size_t entry = 0; entry < entries(); ++entry) cells_[cell_of(entry)] = make_cell(entry);
  width_ = 1 + std::visit([](const auto& constants) { return constants.sums; }, cells_[0].law);
}

kernels::LawCell LawTable::make_cell(std::size_t entry) const {
  kernels::LawCell cell = {law_.constants(values(entry)), inflated()};
  if (!inflated()) return cell;
  cell.log_kept = std::log1p(-zero_probability(entry));
  const double own = discrete_ ? cell.log_kept + law_.log_tails(values(entry), 0).at : -infinity;
  cell.log_zero = log_add(std::log(zero_probability(entry)), own);
  cell.zero_share = own > -infinity ? std::exp(own - cell.log_zero) : 0;
  return cell;
}

Values LawTable::values(std::size_t entry) const {
  Values values = {0, trials_};
  for (std::size_t k = 0; k < law_.size(); ++k) values.at(k) = arrays_[k][entry];
  return values;
}

Tally LawTable::tally(std::span<const double> statistics, std::size_t entry) const {
  const double* own = &statistics[cell_of(entry) * width_];
  return {values(entry), own[1], own + 2};
}

double LawTable::added_zeros(std::span<const double> statistics, std::size_t entry) const {
  const double probability = zero_probability(entry);
  if (probability == 0) return 0;
  return statistics[cell_of(entry) * width_] *
         std::exp(std::log(probability) - cells_[cell_of(entry)].log_zero);
}

std::shared_ptr<const Emission> blank_columnwise(Family family, const Sketch& sketch) {
  const FamilyEntry& entry = entry_of(family);
  if (entry.support == Support::angles && !sketch.reading) warn_of_degrees(sketch);
  Parameters parameters;
  const double trials = entry.takes(FamilyEntry::trials) ? trials_for(sketch) : 0;
  if (trials > 0) parameters["trials"] = {trials};
  const std::vector<ArraySpec> specs = arrays_of(family);
  for (const ArraySpec& spec : specs)
    parameters[spec.name] = Array<double>::filled(sketch.shape(), 0.2);
  for (std::size_t column = 0; column < sketch.columns.size(); ++column) {
    const Values guess = entry.law().guess(sketch.columns[column], trials);
    for (std::size_t k = 0; k < entry.law().size(); ++k) {
      for (std::size_t state = 0; state < sketch.states; ++state)
        parameters[specs[k].name][state * sketch.columns.size() + column] = guess.at(k);
    }
  }
  return make_emission(family, std::move(parameters));
}

}  // namespace detail

using detail::lines_of;

Columnwise::Columnwise(Family family, Parameters parameters)
    : family_(family), table_(std::make_shared<detail::LawTable>(family, std::move(parameters))) {}

const Array<double>& Columnwise::array(std::size_t index) const {
  return table_->arrays()[index];
}

std::size_t Columnwise::trials() const {
  return static_cast<std::size_t>(table_->trials());
}

Parameters Columnwise::parameters() const {
  Parameters all;
  for (ArraySpec& spec : arrays()) all.emplace(std::move(spec.name), array(all.size()));
  if (table_->trials() > 0) all["trials"] = {table_->trials()};
  return all;
}

std::vector<ArraySpec> Columnwise::arrays() const {
  return detail::arrays_of(family_);
}

bool Columnwise::accepts(const Block& block) const {
  const detail::Law::Traits& traits = table_->law().traits();
  const auto values = lines_of(block, block.values, columns());
  if (table_->discrete()) {
    return kernels::lines().all_whole_below(
        values, std::nextafter(trials() > 0 ? table_->trials() : traits.most, detail::infinity));
  }
  return traits.least == -detail::infinity ||
         kernels::laws().within(values, table_->inflated() ? 0 : traits.least, traits.most);
}

std::string Columnwise::objection(double value) const {
  const detail::Law::Traits& traits = table_->law().traits();
  const std::string_view name = to_string(family_);
  const bool whole = !table_->discrete() || value == std::floor(value);
  if (whole && trials() > 0 && value > table_->trials())
    return fmt::format("{} is more than the {} trials of this {} emission", value, trials(), name);
  if (whole && value <= traits.most && value >= (table_->inflated() ? 0 : traits.least)) return {};
  return fmt::format(
      "{} is {}; a{} {} emission needs {}{}", value,
      value < 0 ? "negative"
      : whole   ? "out of range"
                : "not a whole number",
      name.starts_with('e') ? "n" : "", name, traits.needs,
      value == 0 ? fmt::format(", and zero-inflated-{} allows zeros too", name) : "");
}

std::size_t Columnwise::cost() const {
  return 16 + 3 * table_->width() * columns();
}

void Columnwise::log_densities(const Block& block, double* out) const {
  for (std::size_t column = 0; column < table_->columns(); ++column) {
    kernels::laws().score(table_->column(column), block.values + column * block.stride, column > 0,
                          lines_of(block, out, table_->states()));
  }
}

std::size_t Columnwise::statistics_size() const {
  return table_->entries() * table_->width();
}

void Columnwise::accumulate(const Block& block, const double* weights,
                            std::span<double> statistics) const {
  const std::size_t count = table_->states();
  for (std::size_t column = 0; column < table_->columns(); ++column) {
    kernels::laws().tally(table_->column(column), block.values + column * block.stride,
                          lines_of(block, weights, count),
                          &statistics[column * count * table_->width()]);
  }
}

void Columnwise::sample(std::span<const std::int32_t> states, Random& random, double* out) const {
  const std::size_t width = columns();
  for (const std::int32_t state : states) {
    for (std::size_t entry = state * width; entry < (state + 1) * width; ++entry) {
      const bool zero =
          table_->inflated() && detail::uniform(random) < table_->zero_probability(entry);
      *out++ = zero ? 0 : table_->law().draw(table_->values(entry), random);
    }
  }
}

std::shared_ptr<const detail::Marginal> Columnwise::marginal(std::size_t state,
                                                             std::size_t column) const {
  const std::size_t entry = state * columns() + column;
  std::optional<double> zeros;
  if (table_->inflated()) zeros = table_->zero_probability(entry);
  return detail::law_marginal(table_->law(), detail::entry_of(family_).support,
                              table_->values(entry), zeros);
}

Emission::Place Columnwise::place(std::size_t state, std::size_t column) const {
  if (table_->inflated()) return Emission::place(state, column);
  return table_->law().place(table_->values(state * columns() + column));
}

}  // namespace markovkit
