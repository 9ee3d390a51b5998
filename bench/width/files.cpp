#include <markovkit/markovkit.hpp>

#include "operations.hpp"

namespace {

namespace mk = markovkit;
using width::Arguments;
using width::Call;

/// The operation that hands its one file to `read`.
template <class Read>
width::Operation reading(Read read) {
  return [=](Arguments files) -> Call { return [=] { read(files[0]); }; };
}

Call read_for_model(Arguments files) {
  const mk::AnyModel model = mk::load_any(files[0]);
  return [=] { mk::read_data(files[1], model); };
}

/// Takes the model, the data, the output, and the numbers of the method and the format.
Call write_decoding(Arguments words) {
  const mk::HMM model = mk::load(words[0]);
  const mk::Dataset data = mk::read_data(words[1], model, {.keep_text = true});
  const mk::DecodeOptions options = {static_cast<mk::DecodeMethod>(std::stoi(words[3])),
                                     static_cast<mk::DecodeFormat>(std::stoi(words[4]))};
  return [=] {
    mk::OutputFile out(words[2]);
    mk::write_decoding(model, data, options, out);
    out.commit();
  };
}

Call save_model(Arguments files) {
  const mk::AnyModel model = mk::load_any(files[0]);
  return [=] { mk::to_json(model); };
}

const width::Area files_area({
    {"read-for-model", read_for_model},
    {"read-data", reading([](const auto& file) { mk::read_data(file); })},
    {"read-words", reading([](const auto& file) {
       mk::read_data(file, {.text = mk::TextFormat{mk::TextUnit::words}});
     })},
    {"read-characters",
     reading([](const auto& file) { mk::read_data(file, {.text = mk::TextFormat()}); })},
    {"read-corpus", reading([](const auto& file) { mk::read_corpus(file); })},
    {"read-bed", reading([](const auto& file) { mk::read_bed(file); })},
    {"read-alignment", reading([](const auto& file) { mk::read_alignment(file); })},
    {"read-profiles", reading([](const auto& file) { mk::read_profiles(file); })},
    {"read-examples", reading([](const auto& file) { mk::read_examples(file); })},
    {"load-model", reading([](const auto& file) { mk::load_any(file); })},
    {"save-model", save_model},
    {"write-decoding", write_decoding},
});

}  // namespace
