#pragma once

#include <span>
#include <string>
#include <string_view>

/// What `read_data` looks out for in a file, for a table that is in memory already.
namespace markovkit {

/// Whether these times step back more than twice as often as forward. NaN is passed over.
bool runs_backwards(std::span<const double> times);
/// The same for a column of text. It holds times if its cells are dates, or if it is named like
/// "year" or "date".
bool runs_backwards(std::string_view name, std::span<const std::string> cells);

/// Whether a column's name, such as "year", "date" or "sensor_id", says that it is no observation.
bool named_as_label(std::string_view name);

}  // namespace markovkit
