// Each quick way of reading or writing text agrees with the general one.

#include <fmt/ranges.h>

#include <cstdlib>
#include <map>
#include <random>

#include "io/json_value.hpp"
#include "io/number_text.hpp"
#include "io/row_scanner.hpp"
#include "io/text_codes.hpp"
#include "markovkit/data_file.hpp"
#include "report/line_writer.hpp"
#include "scratch_folder.hpp"

namespace markovkit::detail {
namespace {

using QuickReading = ScratchFolder;

std::string random_text(Random& random, std::string_view letters, std::size_t longest) {
  std::string text(1 + random() % longest, ' ');
  for (char& c : text) c = letters[random() % letters.size()];
  return text;
}

TEST_F(QuickReading, AShortNumberIsWhatTheCLibraryReads) {
  Random random(1);
  std::size_t grouped = 0;
  for (int trial = 0; trial < 40'000; ++trial) {
    const std::string text = random_text(random, "00123456789123456789,,,.-/:\xB1", 16);
    // Digits before the cell must not count.
    const std::string padded = "99999999" + text;
    double value = 0;
    if (!parse_short_number({std::string_view(padded).substr(8)}, '.', ',', value)) continue;
    std::string plain = text;
    grouped += std::erase(plain, ',');
    ASSERT_TRUE(parse_written_number(text, '.')) << text;
    ASSERT_EQ(value, std::strtod(plain.c_str(), nullptr)) << text;
  }
  EXPECT_GT(grouped, 100U);
}

TEST_F(QuickReading, PlainRowsAreCutAsAnyRowIs) {
  Random random(2);
  std::size_t quick = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const char separator = ",;\t \n"[trial % 5];
    const std::size_t columns = separator == '\n' ? 1 : 1 + trial % 3;
    std::string text;
    for (std::size_t cell = 1; cell <= 20 * columns; ++cell) {
      const std::string own = random_text(random, random() % 30 ? "a1" : "a,;\t \"'\r\n\f", 9);
      text += random() % 4 ? own : '"' + own + '"';
      text += cell % columns ? std::string(1, separator) : trial % 2 ? "\n" : "\r\n";
    }
    std::vector<Cell> cells;
    std::vector<std::uint64_t> out(100);
    RowScanner one(text, separator), other = one;
    const std::size_t rows =
        one.read_plain_rows(columns, '#', out, [&](std::size_t at, std::size_t size, bool quoted) {
          cells.push_back({std::string_view(text).substr(at, size), quoted});
          return 0U;
        });
    std::size_t count = 0;
    while (other.offset() < one.offset()) {
      other.read_row([&](Cell cell) {
        EXPECT_EQ(cell.text, cells.at(count).text);
        EXPECT_EQ(cell.quoted, cells.at(count++).quoted);
      });
    }
    ASSERT_EQ(count, rows * columns) << text;
    ASSERT_EQ(other.line(), one.line()) << text;
    quick += rows;
  }
  EXPECT_GT(quick, 20'000U);
}

TEST_F(QuickReading, TextsAreNumberedAsTheyAreMet) {
  Random random(3);
  const std::string text = fmt::format("{:b}{:b}", random(), random());
  TextCodes codes;
  std::map<std::string_view, std::int32_t> expected;
  for (int trial = 0; trial < 20'000; ++trial) {
    const std::size_t at = random() % (text.size() - 20);
    const std::string_view own = std::string_view(text).substr(at, 1 + random() % 20);
    ASSERT_EQ(codes.of(own, at >= 8), expected.try_emplace(own, expected.size()).first->second);
  }
  EXPECT_GT(expected.size(), 1024U);
}

TEST_F(QuickReading, AListOfNumbersOrWordsIsReadAsItIsWithAComment) {
  Random random(4);
  const auto read = [](const std::string& text) {
    std::string items;
    const bool good = refusal([&] {
                        const JsonDocument document(text);
                        for (const JsonValue& item : document.root().items())
                          items += item.brief() + ' ';
                      }) == "(accepted)";
    return good ? items : "refused";
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const std::string list = random_text(random, "0011999999..eE-+, ", trial % 4 ? 7 : 24) + "] ";
    ASSERT_EQ(read("[" + list), read("[/**/" + list)) << list;
  }
  for (int trial = 0; trial < 5000; ++trial) {
    const std::string list = '"' + random_text(random, "\"\"\",,1n\\\t\xC3\xA9]", 8) + "\"] ";
    ASSERT_EQ(read("[" + list), read("[/**/" + list)) << list;
  }
  EXPECT_EQ(read("[-0, 1.0, 18446744073709551615, 1e-999] "), "0 1.0 18446744073709551615 0.0 ");
  EXPECT_THAT(refusal([] { JsonDocument("[[1, 2, 3],\n[4 5]]"); }),
              ::testing::HasSubstr("line 2: not valid JSON at column 4"));
}

TEST_F(QuickReading, ACellIsWrittenInTheSameSyntaxEitherWay) {
  Random random(5);
  OutputFile file(folder / "out");
  LineWriter out(file);
  std::string expected;
  for (int trial = 0; trial < 20'000; ++trial) {
    const std::string text =
        trial == 9 ? std::string(300'000, 'a') : random_text(random, "--11.eNA:/_=+@'#,\" \t", 4);
    const Cell cell = {text, trial % 7 == 0};
    out.write(cell, '\n');
    append_csv(cell, expected);
    expected += '\n';
  }
  out.flush();
  file.commit();
  EXPECT_TRUE(get("out") == expected);
}

TEST_F(QuickReading, AMissingValueWithADecimalCommaIsMissingInEveryRow) {
  const auto file = put("d", "x;y\n1,5;1\n-999,0;1\n2,5;1\n-999,0;1\n");
  const ReadOptions options = {.columns = {"x"}, .missing = std::vector<std::string>{"-999,0"}};
  EXPECT_EQ(read_data(file, options).sequences.count_missing(), 2U);
}

TEST_F(QuickReading, AWideTablesColumnsAreFoundInAnyOrderAndCase) {
  constexpr std::size_t columns = 3000;
  std::vector<std::string> names, values;
  ReadOptions options;
  for (std::size_t k = 0; k < columns; ++k) {
    names.push_back(fmt::format("Gene {}", k));
    values.push_back(std::to_string(k));
    options.columns.push_back(fmt::format("gene_{}", columns - 1 - k));
  }
  const std::string text =
      fmt::format("{0}\n{1}\n{1}\n", fmt::join(names, ","), fmt::join(values, ","));
  const Sequences data = read_data(put("d", text), options).sequences;
  for (std::size_t k = 0; k < columns; ++k) ASSERT_EQ(data.at(1, k), columns - 1 - k);
}

}  // namespace
}  // namespace markovkit::detail
