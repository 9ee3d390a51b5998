// A UNIPEN statement is a keyword at the start of a line, and the text up to the next one. Points
// come in components, which are numbered from 0 within a set; an empty one gets no number.

#include "io/unipen_reader.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/unicode.hpp"
#include "io/cell.hpp"
#include "io/line_reader.hpp"

namespace markovkit::detail {
namespace {

/// Segments may overlap, but not so as to multiply the points by more than this.
constexpr std::size_t most_overlap = 16;

/// Removes and returns the first word; empty at the end.
std::string_view take_unipen_word(std::string_view& text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* first = std::ranges::find_if_not(text, blank);
  const auto* last = std::find_if(first, text.end(), blank);
  text = {last, text.end()};
  return {first, last};
}

bool is_unipen_keyword(std::string_view word) {
  return word.size() > 2 && word[0] == '.' && std::ranges::all_of(word.substr(1), [](char c) {
           return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
         });
}

class UnipenParser {
 public:
  explicit UnipenParser(InputFile& file) : name_(file.name()), lines_(file) {}

  Examples read() {
    while (const auto line = lines_.next()) take_line(*line);
    finish_statement();
    if (components_.empty()) fail("{}: there are no pen points after a .PEN_DOWN", name_);
    set_starts_.push_back(components_.size());
    if (segments_.empty()) segments_.push_back({.line = 1, .whole_file = true});
    const std::string level = lowest_level();
    std::vector<std::optional<Symbol>> labels;
    std::vector<std::size_t> lengths;
    std::vector<std::string> names;
    for (const Segment& segment : segments_) {
      if (segment.level != level) continue;
      names.push_back(fmt::format("{}:{}", name_, segment.line));
      lengths.push_back(gather(segment, names.back()));
      labels.push_back(segment.label);
    }
    return {Sequences(std::move(rows_), lengths, 3).with_sequence_names(std::move(names)),
            std::move(labels)};
  }

 private:
  /// Its points are those from `first` up to `last`.
  struct Component {
    std::size_t first = 0;
    std::size_t last = 0;
    bool down = false;
  };
  struct Segment {
    std::size_t line = 0;
    std::size_t set = 0;
    std::string level = {};
    std::string extent = {};
    std::optional<Symbol> label = {};
    bool whole_file = false;
  };
  /// A component, and perhaps a point in it.
  struct Bound {
    std::size_t component = 0;
    std::optional<std::size_t> point = {};
  };

  void take_line(std::string_view line) {
    std::string_view rest = line;
    if (const std::string_view word = take_unipen_word(rest); is_unipen_keyword(word)) {
      finish_statement();
      keyword_ = lower_case(word);
      keyword_line_ = lines_.number();
      line = rest;
    }
    if (keyword_ == ".pen_down" || keyword_ == ".pen_up") return take_point(line);
    if (keyword_ != ".comment") arguments_.append(line).push_back(' ');
  }

  void take_point(std::string_view line) {
    numbers_.clear();
    for (auto word = take_unipen_word(line); !word.empty(); word = take_unipen_word(line)) {
      const std::optional<double> number = parse_number(word);
      if (!number) fail("{}: {} is not a number, as a point needs", lines_.where(), quote(word));
      numbers_.push_back(*number);
    }
    if (numbers_.empty()) return;
    // The file of declarations that is included may be elsewhere; x and y then come first.
    if (width_ == 0) width_ = std::max<std::size_t>(numbers_.size(), 2);
    if (numbers_.size() != width_)
      fail("{}: a point has {} numbers, but this line has {}", lines_.where(), width_,
           numbers_.size());
    points_.push_back({numbers_[x_], numbers_[y_]});
  }

  void finish_statement() {
    const std::size_t first = components_.empty() ? 0 : components_.back().last;
    if (points_.size() > first)
      components_.push_back({first, points_.size(), keyword_ == ".pen_down"});
    if (keyword_ == ".start_set") set_starts_.push_back(components_.size());
    if (keyword_ == ".hierarchy") hierarchy_ = argument_words();
    if (keyword_ == ".coord") take_coordinates();
    if (keyword_ == ".segment") take_segment();
    arguments_.clear();
  }

  std::vector<std::string> argument_words() const {
    std::vector<std::string> words;
    std::string_view rest = arguments_;
    for (auto word = take_unipen_word(rest); !word.empty(); word = take_unipen_word(rest))
      words.push_back(lower_case(word));
    return words;
  }

  void take_coordinates() {
    const std::vector<std::string> words = argument_words();
    width_ = words.size();
    x_ = std::ranges::find(words, "x") - words.begin();
    y_ = std::ranges::find(words, "y") - words.begin();
    if (std::max(x_, y_) == width_) fail("{}:{}: .COORD must list X and Y", name_, keyword_line_);
  }

  /// `.SEGMENT level extent quality "label"`, of which the last two may be left out.
  void take_segment() {
    std::string_view rest = arguments_;
    Segment segment = {.line = keyword_line_, .set = set_starts_.size() - 1};
    segment.level = lower_case(take_unipen_word(rest));
    segment.extent = take_unipen_word(rest);
    if (const std::size_t open = rest.find('"'); open != std::string_view::npos) {
      std::string label;
      std::size_t at = open + 1;
      for (; at < rest.size() && rest[at] != '"'; ++at)
        label += rest[rest[at] == '\\' && at + 1 < rest.size() ? ++at : at];
      if (at >= rest.size()) fail("{}:{}: the label has no closing quote", name_, keyword_line_);
      if (valid_utf8_size(label) < label.size()) fail("{}:{}: {}", name_, keyword_line_, not_utf8);
      if (!label.empty()) segment.label = std::move(label);
    }
    segments_.push_back(std::move(segment));
  }

  std::string lowest_level() const {
    std::unordered_set<std::string_view> levels;
    for (const Segment& segment : segments_) levels.insert(segment.level);
    for (std::size_t k = hierarchy_.size(); k-- > 0;) {
      if (levels.contains(hierarchy_[k])) return hierarchy_[k];
    }
    for (const Segment& segment : segments_) {
      if (segment.level != segments_[0].level) {
        fail("{}:{}: the segments are of several levels; list them in .HIERARCHY, the lowest last",
             name_, segment.line);
      }
    }
    return segments_[0].level;
  }

  /// Removes "12" or "12:3" from the text.
  Bound take_bound(std::string_view& text, const Segment& segment, const std::string& place) const {
    const auto take_number = [&] {
      std::size_t number = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc()) refuse_extent(segment, place);
      text.remove_prefix(end - text.data());
      return number;
    };
    Bound bound = {take_number()};
    const std::size_t count = set_starts_[segment.set + 1] - set_starts_[segment.set];
    if (bound.component >= count) {
      fail(
          "{}: the segment needs component {}, but there are only {}, from 0; is the file "
          "truncated?",
          place, bound.component, count);
    }
    bound.component += set_starts_[segment.set];
    if (!text.starts_with(':')) return bound;
    text.remove_prefix(1);
    bound.point = take_number();
    const Component& component = components_[bound.component];
    if (*bound.point >= component.last - component.first)
      fail("{}: the segment needs point {} of a component that has fewer", place, *bound.point);
    return bound;
  }

  [[noreturn]] static void refuse_extent(const Segment& segment, const std::string& place) {
    fail("{}: {} is not a list of components like 4, 4-6 or 4:10-6:2,9", place,
         quote(segment.extent));
  }

  /// Appends the segment's rows and returns their number.
  std::size_t gather(const Segment& segment, const std::string& place) {
    const std::size_t before = rows_.size();
    if (segment.whole_file) append_range({0}, {components_.size() - 1}, place);
    for (std::string_view text = segment.extent; !segment.whole_file; text.remove_prefix(1)) {
      const Bound from = take_bound(text, segment, place);
      const bool range = text.starts_with('-');
      if (range) text.remove_prefix(1);
      const Bound to = range ? take_bound(text, segment, place) : from;
      if (to.component < from.component) refuse_extent(segment, place);
      append_range(from, to, place);
      if (text.empty()) break;
      if (!text.starts_with(',')) refuse_extent(segment, place);
    }
    if (rows_.size() == before) fail("{}: the segment has no point with the pen down", place);
    return (rows_.size() - before) / 3;
  }

  void append_range(const Bound& from, const Bound& to, const std::string& place) {
    for (std::size_t k = from.component; k <= to.component; ++k) {
      const Component& own = components_[k];
      const std::size_t first = own.first + (k == from.component ? from.point.value_or(0) : 0);
      const std::size_t last = k == to.component && to.point ? own.first + *to.point + 1 : own.last;
      visited_ += last - std::min(first, last - 1);
      if (visited_ > most_overlap * points_.size())
        fail("{}: the segments cover the points more than {} times over", place, most_overlap);
      for (std::size_t at = first; own.down && at < last; ++at)
        rows_.insert(rows_.end(), {points_[at][0], points_[at][1], static_cast<double>(k)});
    }
  }

  std::string name_;
  LineReader lines_;
  std::string keyword_;
  std::size_t keyword_line_ = 0;
  std::string arguments_;
  /// The numbers in a point, if that is known yet, and the places of x and y among them.
  std::size_t width_ = 0;
  std::size_t x_ = 0;
  std::size_t y_ = 1;
  std::vector<double> numbers_;
  std::vector<std::array<double, 2>> points_;
  std::vector<Component> components_;
  std::vector<std::size_t> set_starts_ = {0};
  std::vector<std::string> hierarchy_;
  std::vector<Segment> segments_;
  std::vector<double> rows_;
  std::size_t visited_ = 0;
};

}  // namespace

bool is_unipen(std::string_view beginning) {
  beginning.remove_prefix(std::min(beginning.find_first_not_of(" \t\r\n"), beginning.size()));
  return is_unipen_keyword(beginning.substr(0, beginning.find_first_of(" \t\r\n")));
}

Examples read_unipen(InputFile& file) {
  return UnipenParser(file).read();
}

}  // namespace markovkit::detail
