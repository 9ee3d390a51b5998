#include <fstream>
#include <sstream>

#include "fuzz/harness.hpp"
#include "scratch_folder.hpp"

namespace markovkit {
namespace {

class FuzzSeeds : public ScratchFolder, public ::testing::WithParamInterface<std::size_t> {};

TEST_P(FuzzSeeds, PassTheirHarness) {
  const fuzz::Harness& harness = fuzz::harnesses.at(GetParam());
  const std::filesystem::path seeds = MARKOVKIT_SOURCE_DIR "/tests/fuzz/seeds";
  for (const auto& seed : std::filesystem::directory_iterator(seeds / harness.name)) {
    SCOPED_TRACE(seed.path());
    std::ostringstream bytes;
    bytes << std::ifstream(seed.path(), std::ios::binary).rdbuf();
    const bool good = !seed.path().filename().string().starts_with("bad-");
    EXPECT_NO_THROW(EXPECT_EQ(fuzz::run(harness, bytes.str(), folder), good));
  }
}

INSTANTIATE_TEST_SUITE_P(, FuzzSeeds, ::testing::Range(std::size_t{0}, fuzz::harnesses.size()),
                         [](const auto& test) {
                           return std::string(fuzz::harnesses.at(test.param).name);
                         });

}  // namespace
}  // namespace markovkit
