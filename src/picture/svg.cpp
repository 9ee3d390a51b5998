#include "picture/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "picture/marks.hpp"

namespace markovkit {
namespace detail::picture {
namespace {

constexpr double page_width = 880;
constexpr double half_page = 430;
constexpr double letter_width = 6.3;
constexpr double line_height = 17;

double width_of(std::string_view text) {
  return letter_width * static_cast<double>(characters(text));
}

double widest(const Axis& axis) {
  double most = 0;
  for (const std::string& label : axis.tick_labels) most = std::max(most, width_of(label));
  return most;
}

std::string opening(double width, double height, std::string_view title) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(role="img" aria-label="{2}" font-family="Helvetica,Arial,sans-serif" font-size="11" )"
      R"(fill="{3}"><rect width="{0}" height="{1}" fill="#fff"/>)",
      width, height, escape(title), ink);
}

/// Draws one panel. Paths are in tenths of a pixel, as steps from point to point.
class Writer {
 public:
  explicit Writer(const Panel& panel)
      : panel_(panel),
        framed_(panel.x.kind != Axis::Kind::hidden),
        width_(panel.wide ? page_width : half_page),
        left_(framed_ ? std::max(64.0, std::ceil(widest(panel.y)) + 30) : 10),
        inner_(width_ - left_ - 10) {
    print(R"(<text x="2" y="15" font-size="14" font-weight="bold">{}</text>)", escape(panel.title));
    draw_legend();
    height_ = top_ + panel.height + 6;
    if (framed_) draw_height_axis();
    print(R"(<svg x="{0}" y="{1}" width="{2}" height="{3}" viewBox="0 0 {4} {5}" )"
          R"(stroke-linejoin="round" stroke-linecap="round">)",
          left_, top_, inner_, panel.height, 10 * inner_, 10 * panel.height);
    for (const Mark& mark : panel.marks) draw(mark);
    print("</svg>");
    if (framed_) draw_base_axis();
  }

  double width() const { return width_; }
  double height() const { return height_; }
  const std::string& body() const { return out_; }

 private:
  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(args)...);
  }

  static double share(const Axis& axis, double value) {
    return std::clamp((value - axis.low) / (axis.high - axis.low), -10.0, 10.0);
  }
  double across(double x) const { return inner_ * share(panel_.x, x); }
  double down(double y) const { return panel_.height * (1 - share(panel_.y, y)); }

  void open_path(const Mark& mark) {
    if (mark.kind == Mark::Kind::line) {
      print(R"(<path fill="none" stroke="{}" stroke-width="{:.0f}"{})", escape(mark.colour),
            10 * mark.size, mark.dashed ? R"( stroke-dasharray="40 35")" : "");
    } else {
      print(R"(<path fill="{}")", escape(mark.colour));
    }
    if (mark.opacity < 1) print(R"( opacity="{:.2f}")", mark.opacity);
    print(R"( d=")");
  }

  void add_dot(const Mark& mark, long x, long y) {
    const long r = std::lround(5 * mark.size), tall = r * 6 / 5;
    if (mark.shape == 's') {
      print("M{0} {1}h{2}v{2}h-{2}z", x - r * 9 / 10, y - r * 9 / 10, r * 9 / 5);
    } else if (mark.shape == 'D') {
      print("M{0} {1}l{2} {2} -{2} {2} -{2} -{2}z", x, y - tall, tall);
    } else if (mark.shape == '^' || mark.shape == 'v') {
      const long sign = mark.shape == '^' ? 1 : -1;
      print("M{} {}l{} {}h-{}z", x, y - sign * tall, tall, sign * (tall + r), 2 * tall);
    } else {
      print("M{0} {1}a{2} {2} 0 1 0 {3} 0a{2} {2} 0 1 0 -{3} 0", x - r, y, r, 2 * r);
    }
  }

  void draw(const Mark& mark) {
    if (mark.kind == Mark::Kind::text) {
      print(R"(<g fill="{}" font-size="{:.0f}" text-anchor="middle">)", escape(mark.colour),
            10 * mark.size);
      for (std::size_t k = 0; k < mark.texts.size(); ++k) {
        print(R"(<text x="{:.0f}" y="{:.0f}">{}</text>)", 10 * across(mark.x.at(k)),
              10 * down(mark.y.at(k)) + 3.5 * mark.size, escape(mark.texts[k]));
      }
      print("</g>");
      return;
    }
    open_path(mark);
    long last_x = 0, last_y = 0;
    bool open = false;
    for (std::size_t k = 0; k < mark.x.size(); ++k) {
      if (std::isnan(across(mark.x[k]) + down(mark.y.at(k)))) {
        open = false;
        continue;
      }
      const long x = std::lround(10 * across(mark.x[k])), y = std::lround(10 * down(mark.y[k]));
      if (mark.kind == Mark::Kind::dots) {
        add_dot(mark, x, y);
      } else if (!std::exchange(open, true)) {
        // The empty step makes a lone point show.
        print("M{} {}{}", x, y, mark.kind == Mark::Kind::line ? "h0" : "");
      } else if (y == last_y) {
        if (x != last_x) print("h{}", x - last_x);
      } else {
        x == last_x ? print("v{}", y - last_y) : print("l{} {}", x - last_x, y - last_y);
      }
      last_x = x, last_y = y;
    }
    print(R"("/>)");
  }

  void draw_legend() {
    double x = width_;
    for (Mark mark : panel_.marks) {
      if (mark.label.empty()) continue;
      const double room = width_of(mark.label) + 32;
      if (x + room > width_ + 10) x = left_, top_ += line_height;
      print(R"svg(<g transform="translate({:.0f} {}) scale(.1)">)svg", x, top_ - 10);
      mark.size = mark.kind == Mark::Kind::dots ? 8 : std::max(mark.size, 1.8);
      open_path(mark);
      if (mark.kind == Mark::Kind::dots) add_dot(mark, 100, 0);
      if (mark.kind == Mark::Kind::line) print("M0 0h160");
      if (mark.kind == Mark::Kind::area) print("M20 -50h140v100h-140z");
      print(R"("/></g><text x="{:.0f}" y="{}">{}</text>)", x + 20, top_ - 6, escape(mark.label));
      x += room;
    }
  }

  void draw_height_axis() {
    const Axis& axis = panel_.y;
    for (std::size_t k = 0; k < axis.ticks.size(); ++k) {
      const double y = top_ + down(axis.ticks[k]);
      if (axis.kind != Axis::Kind::names)
        print(R"(<path stroke="#ececec" d="M{} {:.1f}h{}"/>)", left_, y, inner_);
      print(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", left_ - 6, y + 4,
            escape(axis.tick_labels.at(k)));
    }
    print(R"svg(<text transform="translate(13 {:.0f}) rotate(-90)" text-anchor="middle" )svg"
          R"(font-size="12">{}</text>)",
          top_ + panel_.height / 2, escape(axis.label));
  }

  /// Labels that do not fit side by side are slanted in a narrow panel, and thinned in a wide one.
  void draw_base_axis() {
    const Axis& axis = panel_.x;
    const double base = top_ + panel_.height;
    const bool slanted = axis.kind == Axis::Kind::names && !panel_.wide &&
                         (widest(axis) + 1) * static_cast<double>(axis.ticks.size()) > inner_;
    print(R"(<path fill="none" stroke="#777" d="M{} {}v{}h{}"/>)", left_, top_, panel_.height,
          inner_);
    double taken = -infinity;
    for (std::size_t k = 0; k < axis.ticks.size(); ++k) {
      const double x = left_ + across(axis.ticks[k]);
      const std::string& label = axis.tick_labels.at(k);
      const double half = width_of(label) / 2;
      print(R"(<path stroke="#777" d="M{:.1f} {}v4"/>)", x, base);
      if (slanted) {
        print(
            R"svg(<text transform="translate({:.1f} {}) rotate(-55)" text-anchor="end">{}</text>)svg",
            x + 4, base + 11, escape(label));
      } else if (x - half >= taken) {
        print(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
              std::min(x, width_ - half), base + 17, escape(label));
        taken = x + half + (panel_.wide ? 6 : 0);
      }
    }
    height_ = base + (slanted ? std::ceil(0.82 * widest(axis)) + 34 : 40);
    print(R"(<text x="{:.0f}" y="{}" text-anchor="middle" font-size="12">{}</text>)",
          left_ + inner_ / 2, height_ - 6, escape(axis.label));
  }

  const Panel& panel_;
  bool framed_;
  double width_, left_, inner_;
  double top_ = 28;
  double height_ = 0;
  std::string out_;
};

}  // namespace

std::string escape(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return safe;
}

std::string to_svg(const Panel& panel) {
  const Writer writer(panel);
  return opening(writer.width(), writer.height(), panel.title) + writer.body() + "</svg>";
}

}  // namespace detail::picture

std::string Report::svg() const {
  namespace picture = detail::picture;
  std::string body;
  double x = 0, y = 0, right = 0, bottom = 0;
  for (const Panel& panel : panels) {
    const picture::Writer writer(panel);
    if (x + writer.width() > picture::page_width) x = 0, y = bottom;
    body += fmt::format("\n<g transform=\"translate({} {})\">{}</g>", x + 8, y + 8, writer.body());
    right = std::max(right, x + writer.width());
    bottom = std::max(bottom, y + writer.height());
    x += picture::page_width - picture::half_page;
    if (panel.wide) x = picture::page_width;
  }
  return picture::opening(right + 16, bottom + 12, title) + body + "\n</svg>\n";
}

}  // namespace markovkit
