// A saved stream: the model's file, and named lists of numbers.

#include <cmath>

#include "core/fail.hpp"
#include "hmm/stream_state.hpp"
#include "io/input_file.hpp"
#include "io/json_places.hpp"
#include "io/model_format.hpp"
#include "markovkit/lds.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/switching_filter.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::fail;
using detail::JsonValue;

constexpr std::size_t stream_file_version = 1;
/// Parsers refuse a number that overflows, and a missing value is null.
constexpr std::string_view linear_filter = "lds-filter";

std::string number_text(double value) {
  return std::isinf(value) ? json::string(value < 0 ? "-inf" : "inf") : json::number(value);
}

double number_of(const JsonValue& item) {
  if (item.is_null()) return detail::missing;
  if (item.is_text() && item.text() == "inf") return detail::infinity;
  return item.is_text() && item.text() == "-inf" ? -detail::infinity : item.number();
}

std::string stream_text(std::string_view kind, const detail::Saved& saved, std::string model_file) {
  json::Members memory;
  for (const auto& [name, values] : saved)
    memory.emplace_back(name, json::list(values, number_text));
  model_file.pop_back();
  return json::object({{"format", json::string("markovkit")},
                       {"version", std::to_string(stream_file_version)},
                       {"stream", json::string(kind)},
                       {"memory", json::object(memory)},
                       {"model", std::move(model_file)}}) +
         '\n';
}

detail::Saved memory_of(const JsonValue& file, std::string_view wanted) {
  if (const std::string kind = file["stream"].text(); kind != wanted)
    fail(R"(this stream is a "{}", not a "{}")", kind, wanted);
  detail::Saved saved;
  for (const JsonValue& list : file["memory"].members()) {
    std::vector<double>& values = saved[std::string(list.key())];
    for (const JsonValue& item : list.items()) values.push_back(number_of(item));
  }
  return saved;
}

template <class Stream>
Stream blank_stream(const JsonValue& model) {
  if constexpr (std::is_same_v<Stream, FixedLagSmoother>) {
    return {detail::read_model<HMM>(model), 0};
  } else if constexpr (std::is_same_v<Stream, SwitchingFilter>) {
    return Stream(detail::read_model<SwitchingAutoregression>(model));
  } else {
    return Stream(detail::read_model<HMM>(model));
  }
}

}  // namespace

struct StreamFile {
  template <class Stream>
  static Stream read(const JsonValue& file) {
    if (!file.is_object() || !file.has("stream")) fail(R"(not a saved stream: it lacks "stream")");
    file.allow_only({"format", "version", "stream", "memory", "model"});
    if (const std::size_t version = file["version"].index(); version != stream_file_version)
      fail("the file has version {}, and this release reads {}", version, stream_file_version);
    if constexpr (std::is_same_v<Stream, LDSFilter>) {
      detail::Saved saved = memory_of(file, linear_filter);
      return {detail::read_model<LinearDynamicalSystem>(file["model"]), saved["state"]};
    } else {
      auto stream = blank_stream<Stream>(file["model"]);
      stream.state().restore(memory_of(file, stream.state().kind()));
      return stream;
    }
  }
};

std::string Streaming::to_json() const {
  return stream_text(state().kind(), state().save(), markovkit::to_json(model()));
}

std::string LDSFilter::to_json() const {
  return stream_text(linear_filter, {{"state", state()}}, markovkit::to_json(model()));
}

void LDSFilter::save(const std::filesystem::path& path) const {
  detail::save_text(path, to_json());
}

std::string SwitchingFilter::to_json() const {
  return stream_text(state().kind(), state().save(), markovkit::to_json(model()));
}

void SwitchingFilter::save(const std::filesystem::path& path) const {
  detail::save_text(path, to_json());
}

void Streaming::save(const std::filesystem::path& path) const {
  detail::save_text(path, to_json());
}

template <class Stream>
Stream stream_from_json(std::string_view text, std::string_view source) {
  try {
    return StreamFile::read<Stream>(detail::JsonDocument(text).root());
  } catch (const InputError& error) {
    throw InputError(detail::placed_in_json(source, text, error.what()));
  }
}

template <class Stream>
Stream load_stream(const std::filesystem::path& path) {
  detail::InputFile file(path);
  const std::string text = file.rest();
  return stream_from_json<Stream>(text, file.name());
}

template Filter stream_from_json(std::string_view, std::string_view);
template FixedLagSmoother stream_from_json(std::string_view, std::string_view);
template StreamingViterbi stream_from_json(std::string_view, std::string_view);
template OnlineEM stream_from_json(std::string_view, std::string_view);
template LDSFilter stream_from_json(std::string_view, std::string_view);
template SwitchingFilter stream_from_json(std::string_view, std::string_view);
template SwitchingFilter load_stream(const std::filesystem::path&);
template LDSFilter load_stream(const std::filesystem::path&);
template Filter load_stream(const std::filesystem::path&);
template FixedLagSmoother load_stream(const std::filesystem::path&);
template StreamingViterbi load_stream(const std::filesystem::path&);
template OnlineEM load_stream(const std::filesystem::path&);

}  // namespace markovkit
