#pragma once

#include <cstddef>

/// Linux grants more memory than it has, and kills the process that then uses it. So large blocks
/// are weighed against what is free before they are asked for.
namespace markovkit::detail {

/// Throws a std::bad_alloc that gives both sizes, unless the machine and this process's control
/// groups have that many bytes to spare. Small amounts are not looked into.
void require_memory(std::size_t bytes);

/// The same for a block that may be written only later, and counts as taken until it is returned.
void claim_memory(std::size_t bytes);
void return_memory(std::size_t bytes) noexcept;

}  // namespace markovkit::detail
