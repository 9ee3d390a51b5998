// The report as a page.

#include <fmt/format.h>

#include <algorithm>

#include "picture/marks.hpp"
#include "picture/svg.hpp"

namespace markovkit {
namespace detail::picture {
namespace {

constexpr std::size_t most_table_bytes = 200'000;
constexpr std::size_t longest_cell = 400;

constexpr std::string_view style = R"(<style>
.markovkit{font:14px/1.45 Helvetica,Arial,sans-serif;color:#222;background:#fff;max-width:880px;padding:12px}
.markovkit h1{font-size:21px;margin:0 0 2px;color:#222}
.markovkit h2{font-size:14px;margin:0 0 6px;color:#222}
.markovkit p{margin:0 0 14px;color:#555}
.markovkit>div{display:flex;flex-wrap:wrap;gap:18px 20px;margin:14px 0 22px}
.markovkit>div:last-child{gap:22px 44px}
.markovkit figure{margin:0;width:430px;max-width:100%;break-inside:avoid}
.markovkit figure.wide{width:880px}
.markovkit figure>svg{display:block;max-width:100%;height:auto}
.markovkit figcaption{font-size:12px;color:#555;padding:2px 10px 0 2px}
.markovkit section{max-width:100%;overflow-x:auto;break-inside:avoid}
.markovkit table{border-collapse:collapse;border-top:1.5px solid #222;border-bottom:1.5px solid #222;font-size:13px;font-variant-numeric:tabular-nums;margin:0 0 4px;color:#222}
.markovkit tr{background:none}
.markovkit td,.markovkit th{padding:2px 9px;text-align:right;font-weight:normal}
.markovkit th{border-bottom:1px solid #222}
.markovkit .left{text-align:left}
</style>)";

std::string table_html(const Section& section) {
  std::size_t columns = section.header.size();
  for (const Section::Row& row : section.rows) columns = std::max(columns, row.size());
  std::string html = "<table>";
  const auto add_row = [&](const Section::Row& row, std::string_view tag) {
    html += "<tr>";
    for (std::size_t k = 0; k < columns && html.size() <= most_table_bytes; ++k) {
      html += fmt::format("<{0}{1}>{2}</{0}>", tag, k < section.labels ? R"( class="left")" : "",
                          k < row.size() ? escape(shorten(row[k], longest_cell)) : "");
    }
    html += "</tr>";
  };
  if (!section.header.empty()) add_row(section.header, "th");
  for (const Section::Row& row : section.rows) add_row(row, "td");
  if (html.size() > most_table_bytes) return "<p>This table is too large for the page.</p>";
  return html + "</table>";
}

/// The page has the first section's title as its own.
std::string section_html(const Section& section, bool first) {
  const auto paragraph = [](std::string_view text) {
    return fmt::format("<p>{}</p>", escape(shorten(text, 2 * longest_cell)));
  };
  const bool has_table = !section.rows.empty() || !section.header.empty();
  if (!has_table && section.notes.empty())
    return first ? "" : fmt::format("<section>{}</section>\n", paragraph(section.title));
  std::string html = fmt::format("<section><h2>{}</h2>",
                                 first ? "Summary" : escape(shorten(section.title, longest_cell)));
  if (has_table) html += table_html(section);
  for (const std::string& note : section.notes) {
    if (html.size() < 2 * most_table_bytes) html += paragraph(note);
  }
  return html + "</section>\n";
}

std::string tables_html(const Description& tables) {
  std::string html;
  for (const Section& section : tables.sections) {
    if (html.size() > most_table_bytes) return html + "<p>Further tables are left out.</p>";
    html += section_html(section, &section == tables.sections.data());
  }
  return html;
}

}  // namespace
}  // namespace detail::picture

std::string Report::html_fragment() const {
  namespace picture = detail::picture;
  using picture::escape;
  std::string page =
      fmt::format("<div class=\"markovkit\">{}\n<h1>{}</h1>\n", picture::style, escape(title));
  if (!subtitle.empty()) page += fmt::format("<p>{}</p>\n", escape(subtitle));
  page += "<div>\n";
  for (const Panel& panel : panels) {
    page += fmt::format("<figure{} data-view=\"{}\">{}<figcaption>{}</figcaption></figure>\n",
                        panel.wide ? R"( class="wide")" : "", escape(panel.view),
                        picture::to_svg(panel), escape(panel.caption));
  }
  page += "</div>\n";
  for (const std::string& note : notes) page += fmt::format("<p>{}</p>\n", escape(note));
  return page + "<div>\n" + picture::tables_html(parameters) + "</div></div>\n";
}

std::string Report::html() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{}</title>
</head>
<body style="max-width:904px;margin:16px auto">
{}</body>
</html>
)",
                     detail::picture::escape(title), html_fragment());
}

}  // namespace markovkit
