// The tagger and the DNA model as C++ callers meet them. Their numbers are checked from Python.

#include "io/fasta_records.hpp"
#include "markovkit/markovkit.hpp"
#include "random_models.hpp"
#include "scratch_folder.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace markovkit {
namespace {

using ::testing::ElementsAre;
using TextTasks = ScratchFolder;

TEST_F(TextTasks, ATaggerLearnsFromConlluAndSurvivesItsFile) {
  std::string text;
  for (int k = 0; k < 30; ++k) {
    text += "1\tthe\t_\tDET\t_\t_\t_\t_\t_\t_\n2\trun\t_\tNOUN\t_\t_\t_\t_\t_\t_\n\n";
    text += "1\tNoé\t_\tPROPN\t_\t_\t_\t_\t_\t_\n2\trun\t_\tVERB\t_\t_\t_\t_\t_\t_\n\n";
  }
  const Corpus corpus = read_corpus(put("a.conllu", text));
  fit_tagger(corpus).model.save(folder / "t.json");
  const auto tagger = load<Tagger>(folder / "t.json");
  EXPECT_THAT(tagger.tag({"NOÉ", "run"}), ElementsAre("PROPN", "VERB"));
  EXPECT_EQ(tagger.evaluate(corpus).accuracy(), 1);
  const Array<double> rows =
      tagger.smooth(Corpus(Corpus::Lists{{"the", "new", "run"}, {}, {"語"}}));
  EXPECT_NEAR(std::accumulate(rows.begin(), rows.end(), 0.0), 4, 1e-12);

  OutputFile out(folder / "out.conllu");
  write_tags(tagger, folder / "a.conllu", {}, out);
  out.commit();
  EXPECT_EQ(get("out.conllu"), text);
}

TEST_F(TextTasks, ADNAModelSumsOverAmbiguousLettersAndFindsItsIntervals) {
  const std::string plain = "ATTATAATTATATTAATAAT";
  const std::string letters = plain + "GCGGCCGSNNCGCCGCGCGG" + plain + std::string(300, 'n') + "RA";
  const Sequences data = read_dna(put("a.fa", ">r\n" + letters));
  const DNAModel model = fit_dna(data, read_bed(put("a.bed", "r 20 40 island\n"))).model;
  const auto likelihood = [&](std::string_view text) {
    return std::exp(model.log_likelihood(Sequences::from_text(text)));
  };
  EXPECT_NEAR(likelihood("ACYGT"), likelihood("ACCGT") + likelihood("ACTGT"), 1e-16);
  for (const auto method : {DecodeMethod::viterbi, DecodeMethod::smooth, DecodeMethod::filter}) {
    const BedInterval found = model.annotate(data, method).at(0);
    EXPECT_NEAR(static_cast<double>(found.start), 20, 2);
    EXPECT_NEAR(static_cast<double>(found.end), 40, 2);
  }
}

TEST(Bridges, SumOverTheBasesOnEveryInstructionSet) {
  auto bases = Array<double>::uninitialized({2, 64, 4});
  for (std::size_t k = 0; k < bases.size(); ++k)
    bases[k] = 0.25 + (k % 2 == 0 ? 0.2 : -0.2) * std::sin(static_cast<double>(k / 2 % 97));
  on_every_target([&] {
    const DNAModel model({0.3, 0.7}, Array<double>{{0.9, 0.1}, {0.2, 0.8}}, bases);
    std::vector<std::string> spellings = {"A"};
    for (const std::string_view choices : {"ACGT", "ACGT", "ACGT", "AG", "CGT", "T"}) {
      for (const std::string& shorter : std::exchange(spellings, {})) {
        for (const char base : choices) spellings.push_back(shorter + base);
      }
    }
    const std::vector<std::string_view> texts(spellings.begin(), spellings.end());
    double sum = 0;
    for (const double log : model.log_likelihoods(Sequences::from_text(texts)))
      sum += std::exp(log);
    EXPECT_NEAR(model.log_likelihood(Sequences::from_text("ANNNRBT")), std::log(sum), 1e-12);
  });
}

TEST_F(TextTasks, FastaComesInBatchesOfWholeRecords) {
  detail::InputFile file(put("a.fa", ">a one two \nAC\ngt\n;note\n>b\nA\n>\nCC"));
  detail::FastaParser parser(file);
  const detail::FastaRecords first = parser.next(2);
  EXPECT_THAT(first.descriptions, ElementsAre("one two"));
  EXPECT_THAT(first.letters, ElementsAre('A', 'C', 'G', 'T'));
  const detail::FastaRecords rest = parser.next(2);
  EXPECT_THAT(rest.names, ElementsAre("b", "2"));
  EXPECT_THAT(rest.lines, ElementsAre(5, 7));
  EXPECT_EQ(parser.next(2).size(), 0);
}

}  // namespace
}  // namespace markovkit
