#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/table.hpp"

/// What the columns of a table are for.
namespace markovkit::detail {

/// Takes the header if the first row is one. `wanted` are the names that the user expects in it,
/// and `symbols` those of the model. Throws InputError if the row could be either.
void settle_header(Table& table, std::span<const std::string> wanted,
                   std::span<const Symbol> symbols, const MissingValues& missing);

/// The column of that name or, failing that, of that name with other letter case or spaces.
std::optional<std::size_t> find_column(const Table& table, std::string_view name);
/// The same, but an error that lists the columns if there is none.
std::size_t require_column(const Table& table, std::string_view name);
/// The same for each name, in a time that follows the number of columns and not its square.
std::vector<std::size_t> require_columns(const Table& table, std::span<const std::string> names);
/// For each column of the table, whether it is one of these.
std::vector<bool> flags_of(const Table& table, std::span<const std::size_t> columns);

/// Whether a column is a date, counter or identifier, by its name or its values.
bool is_index(const Table& table, std::size_t column);
/// Whether a column's name says that it identifies things.
bool named_as_identifier(std::string_view name);
/// Whether it says that the column counts time, and whether it does so without ever starting again.
bool named_as_time(std::string_view name);
bool named_as_date(std::string_view name);
/// Whether most of a column's first cells are dates.
bool holds_dates(const Table& table, std::size_t column);
/// Whether a column is meant as numbers, even though some of its cells may not be.
bool holds_numbers(const Table& table, std::size_t column, const MissingValues& missing);

/// The column by which people know a row, of those not `taken`: dates if there are any, or else
/// some other index.
std::optional<std::size_t> find_label(const Table& table, std::span<const std::size_t> taken);

/// The observation columns when the user has not named them. `count` is how many a model needs, or
/// 0 if any number will do. Throws InputError, listing the candidates, unless the choice is plain.
/// The `taken` columns have another use.
std::vector<std::size_t> choose_columns(const Table& table, std::span<const std::size_t> taken,
                                        std::size_t count);

}  // namespace markovkit::detail
