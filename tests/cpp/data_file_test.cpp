#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <random>

#include "markovkit/markovkit.hpp"
#include "scratch_folder.hpp"

namespace markovkit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Texts = std::vector<std::string>;

/// The values as text, with "?" for a missing one and "|" between sequences.
std::string spell(const Sequences& data) {
  Texts words;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    if (row > 0 && data.offset(data.sequence_of(row)) == row) words.emplace_back("|");
    for (std::size_t column = 0; column < data.columns(); ++column) {
      const double value = data.at(row, column);
      if (std::isnan(value)) {
        words.emplace_back("?");
      } else {
        words.push_back(data.coded() ? to_string(data.symbols()[static_cast<std::size_t>(value)])
                                     : fmt::format("{}", value));
      }
    }
  }
  return fmt::format("{}", fmt::join(words, " "));
}

class DataFile : public ScratchFolder {
 protected:
  Dataset open(std::string_view text, const ReadOptions& options = {}) const {
    return read_data(put("d", text), options);
  }
  std::string values(std::string_view text, const ReadOptions& options = {}) const {
    return spell(open(text, options).sequences);
  }
  std::string error(std::string_view text, const ReadOptions& options = {}) const {
    return refusal([&] { open(text, options); });
  }
  void save(const std::string& name, std::string_view text) const {
    OutputFile out(folder / name);
    out.write(text);
    out.commit();
  }
};

TEST_F(DataFile, EveryWayOfSavingATableReadsTheSame) {
  for (const char* text :
       {"year,x\n1,2.5\n2,\n3,-4\n", "\xEF\xBB\xBFyear,x\r\n1,2.5\r\n2,NA\r\n3,-4\r\n",
        "year\tx\n1\t2.5\n2\t\n3\t-4", "year;x\r1;+2.5\r2;#N/A\r3;-4\r",
        "\n\"year\", \"x\"\n\n1, \"2.5\"\n,\n2,nan\n3 , -4e0\n\n\n",
        "year,x,\n1,2.5,\n2,,\n3,-4,\n", "year,x\n1,2.5,\n2,,\n3,-4,\n", ",x\n0,2.5\n1,\n2,-4\n",
        "x\n2.5\n\"\"\n-4\n\n", "2.5\nNA\n-4\n",
        "when,x\n2020-01-01,2.5\n2020-01-02,\n2020-01-05,-4\n"}) {
    EXPECT_EQ(values(text), "2.5 ? -4") << text;
  }
}

TEST_F(DataFile, WhatCouldBeMisreadIsRefusedWithItsLine) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"", "is empty"},
      {"x\n", "no rows"},
      {"year,x\n1,2\n\n2,oops\n3,4\n", R"(d:4: column "x": "oops" is not a number)"},
      {"x\n0\n1\nO\n1\n", R"(d:4: column "x": "O")"},
      {"id,x\r\n\"a\r\nb\",1\r\nc,inf\r\n", R"(d:4: column "x": "inf" is infinite)"},
      {"x\n1e999\n2\n", "out of the range"},
      {"year,x\n1,2\n2\n", "d:3: this row has 1 cell"},
      {"year,x\n1,2\n2,3,4\n", "d:3: this row has 3 cells"},
      {"x\n1\n\n2\n", "d:3: a blank line"},
      {"year,x\n1,2\n2,3\nTotal,5\n", R"(d:4: column "year": "Total")"},
      {"year,x\n1,\n2,\n", R"(column "x" is empty)"},
      {"x\n1\n\"2\n3\n", "d:3: a quote is never closed"},
      {"x\n1\n\"2\"3\n", "d:3: a stray quote"},
      {"0\n1\n1\n", "--no-header"},
      {"rain,3\nsun,4\n", "--no-header"},
      {"H\nT\nH\n", "--no-header"},
      {"year\n1990\n1991\n", "--columns"},
      {"year,a,b\n1,2,3\n", R"(candidates are "a", "b")"},
      {"caf\xE9\n1\n", "UTF-8"},
      {"@read\nACGT\n+\nIIII\n", "FASTQ"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(error(text), HasSubstr(message)) << text;
  EXPECT_THAT(error("x,x\n1,2\n", {.columns = {"x"}}), HasSubstr("2 columns are named"));
  EXPECT_THAT(error("a,b\n1,2\n", {.columns = {"c"}}), HasSubstr(R"(the columns are "a", "b")"));
}

TEST_F(DataFile, OptionsSettleWhatIsInDoubt) {
  EXPECT_EQ(values("0\n1\n", {.header = false}), "0 1");
  EXPECT_EQ(values("0\n1\n", {.header = true}), "1");
  EXPECT_EQ(values("x\n1\n\n2\n", {.missing = Texts{""}}), "1 ? 2");
  EXPECT_EQ(values("x\n-999.0\nn.d.\n2\n", {.missing = Texts{"-999", "n.d."}}), "? ? 2");
  EXPECT_THAT(error("x\n1\nNaN\n", {.missing = Texts{"-999"}}), HasSubstr("not a number"));
  EXPECT_EQ(values("a,B\n1,2\n,\n3,\n", {.columns = {"b", "a"}}), "2 1 ? ? ? 3");
  EXPECT_EQ(values("x,y\n.5,1\n.1,2.5\n.7,0\n"), "0.5 1 0.1 2.5 0.7 0");
}

TEST_F(DataFile, ACounterIsNotModelledWhateverItsName) {
  std::string text = "annee,x\n";
  for (int i = 0; i < 10; ++i) text += fmt::format("{},{}\n", 1990 + i, i % 2);
  EXPECT_EQ(values(text), "0 1 0 1 0 1 0 1 0 1");
}

TEST_F(DataFile, OnlyAnEmptyCellOrABareNAIsAMissingSymbol) {
  EXPECT_EQ(values("t,s\n1,\"NA\"\n2,NA\n3,\n\"4\",NA\n5,null\n6,b\n"), "NA ? ? ? null b");
  EXPECT_EQ(values("t,s\n1,NA\n2,-\n3,a\n", {.missing = Texts{"-"}}), "NA ? a");
  const Sequences dice = open("s\n10\n2.0\n2\n", {.emission = Family::categorical}).sequences;
  EXPECT_EQ(std::vector(dice.symbols().begin(), dice.symbols().end()),
            (std::vector<Symbol>{2, 10}));
}

TEST_F(DataFile, ASymbolSpelledWithAPointStaysTheModels) {
  const HMM model({1}, {{1}}, Categorical({{0.5, 0.5}}, {"2.0", "2.5"}));
  EXPECT_EQ(spell(read_data(put("d", "s\n2.0\n"), model).sequences), "2.0");
}

TEST_F(DataFile, ManySymbolsKeepTheirIdentity) {
  for (const int count : {255, 256, 300}) {
    Texts words;
    for (int i = 0; i < 2 * count; ++i) words.push_back(fmt::format("w{}", i / 2));
    EXPECT_EQ(values(fmt::format("s\n{}\nNA\n", fmt::join(words, "\n"))),
              fmt::format("{} ?", fmt::join(words, " ")));
  }
}

TEST_F(DataFile, InterleavedRowsAreGroupedAndKeepTheirLines) {
  const char* text = "id,x\nb,1\na,2\n\nb,3\na,4\nb,5\n";
  const Dataset data = open(text, {.by = "id"});
  EXPECT_EQ(spell(data.sequences), "1 3 5 | 2 4");
  EXPECT_EQ(data.sequences.sequence_names()[0], "b");
  EXPECT_THAT(data.sequences.where(1, 0), HasSubstr(R"(d:5: column "x")"));
  EXPECT_THAT(data.warnings, IsEmpty());
  EXPECT_THAT(open(text).warnings, ElementsAre(HasSubstr("--by")));
}

TEST_F(DataFile, NewestFirstIsPointedOut) {
  EXPECT_THAT(open("date,x\n2020-02-01,1\n2020-01-01,2\n").warnings,
              ElementsAre(HasSubstr("backwards")));
}

TEST_F(DataFile, FastaHasARecordPerSequenceAndAByteABase) {
  const Sequences data = open(">one first\r\nACgt\r\nNr\r\n\r\n>two\nT-T").sequences;
  EXPECT_EQ(spell(data), "A C G T ? ? | T ? T");
  EXPECT_TRUE(std::holds_alternative<const std::uint8_t*>(data.values(0)));
  EXPECT_THAT(data.where(7), HasSubstr(R"(record "two", letter 2)"));
  EXPECT_EQ(open(">a\nAAAA\n").sequences.symbols().size(), 4);
  EXPECT_EQ(values(">protein\nMNKXLE*\n"), "M N K ? L E *");
}

TEST_F(DataFile, FastaFollowsTheModelsAlphabet) {
  const HMM model({1}, {{1}}, Categorical({{0.25, 0.25, 0.25, 0.25}}, {"t", "g", "c", "a"}));
  EXPECT_EQ(spell(read_data(put("d", ">r\nAUWW\n"), model).sequences), "a t ? ?");
}

TEST_F(DataFile, BadFastaIsRefused) {
  EXPECT_THAT(error(">a\nACGT\nAC1T\n"), HasSubstr("d:3: '1'"));
  EXPECT_THAT(error(">a\n>b\nACGT\n"), HasSubstr(R"(d:1: record "a" has no letters)"));
  EXPECT_THAT(error(">a\nACGTACGTACGTE\n"), HasSubstr("letter 13: 'E'"));
  EXPECT_THAT(error(">a\rACGT\r"), HasSubstr("carriage return"));
  EXPECT_THAT(error(">a\nACGT\n", {.emission = Family::poisson}), HasSubstr("needs numbers"));
}

TEST_F(DataFile, LinesAndCellsMayStraddleThePiecesOfALargeFile) {
  std::string table = "s\r\n";
  std::string fasta;
  constexpr std::size_t count = 220'000;
  for (std::size_t i = 0; i < count; ++i) table += i % 2 == 0 ? "\"NA\"\r\n" : "NA\r\n";
  for (std::size_t i = 0; i < count / 2; ++i) fasta += ">r x\r\nACN\r\n";
  EXPECT_EQ(open(table, {.emission = Family::categorical}).sequences.count_missing(), count / 2);
  const Sequences letters = open(fasta).sequences;
  EXPECT_EQ(letters.size(), count / 2);
  EXPECT_EQ(letters.rows(), 3 * count / 2);
}

TEST_F(DataFile, GzipIsReadAndEveryTruncationOfItIsRefused) {
  save("d.gz", "x\n1\n2\n3\n");
  const std::string bytes = get("d.gz");
  ASSERT_TRUE(bytes.starts_with("\x1F\x8B"));
  EXPECT_EQ(values(bytes), "1 2 3");
  for (std::size_t size = 2; size < bytes.size(); ++size) {
    const std::string message = error(bytes.substr(0, size));
    // zlib 1.3.2 takes four bytes to recognise gzip, and hands on fewer as they are.
    const bool taken_for_text = size < 4 && message.find("not UTF-8") != std::string::npos;
    EXPECT_THAT(message, HasSubstr(taken_for_text ? "not UTF-8" : "truncated")) << size;
  }
}

TEST_F(DataFile, AnySymbolThatIsWrittenReadsBack) {
  constexpr std::string_view characters = "=+-@'\",; \t\n1NA";
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    std::string word = trial == 0 ? "NA" : "";
    while (word.empty() || (trial > 0 && random() % 3 != 0))
      word += characters[random() % characters.size()];
    const HMM model({1}, {{1}}, Categorical({{1}}, {word}));
    OutputFile out(folder / "draw.csv");
    write_sample(model, {.length = 1, .seed = 0}, out);
    out.commit();
    EXPECT_EQ(spell(read_data(folder / "draw.csv", model).sequences), word);
  }
}

TEST_F(DataFile, AnOutputAppearsOnlyWhenCommitted) {
  put("out", "old");
  {
    OutputFile out(folder / "out");
    out.write(std::string(1U << 20U, 'x'));
    EXPECT_EQ(get("out"), "old");
  }
  EXPECT_EQ(get("out"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  EXPECT_THAT(refusal([&] { save("no/out", ""); }), HasSubstr("no/out: cannot write"));
}

TEST_F(DataFile, AnOutputKeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(put("real", "old"), mode);
  fs::create_symlink("real", folder / "link");
  fs::create_symlink("future", folder / "dangling");
  save("link", "new");
  save("dangling", "made");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(get("real"), "new");
  EXPECT_EQ(get("future"), "made");
  EXPECT_EQ(fs::status(folder / "real").permissions(), mode);
}

}  // namespace
}  // namespace markovkit
