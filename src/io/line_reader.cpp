#include "io/line_reader.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace markovkit::detail {

LineReader::LineReader(InputFile& file) : file_(file) {
  if (file.beginning().find('\0') != std::string_view::npos)
    fail("{}: not UTF-8 text; save the file in that encoding", file.name());
}

std::optional<std::string_view> LineReader::next() {
  constexpr std::size_t none = std::string_view::npos;
  joined_.clear();
  while (true) {
    if (rest_.empty()) {
      if ((rest_ = file_.next()).empty()) break;
      has_returns_ = rest_.find('\r') != none;
    }
    if (std::exchange(after_return_, false) && rest_[0] == '\n') rest_.remove_prefix(1);
    const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
    const std::size_t end = has_returns_ ? std::ranges::find_if(rest_, ends_line) - rest_.begin()
                                         : std::min(rest_.find('\n'), rest_.size());
    if (end == rest_.size()) {
      joined_ += std::exchange(rest_, {});
      check_line(file_.name(), number_ + 1, joined_.size());
      continue;
    }
    const std::string_view line = rest_.substr(0, end);
    after_return_ = rest_[end] == '\r';
    rest_.remove_prefix(end + 1);
    ++number_;
    return joined_.empty() ? line : std::string_view(joined_ += line);
  }
  if (joined_.empty()) return {};
  ++number_;
  return joined_;
}

}  // namespace markovkit::detail
