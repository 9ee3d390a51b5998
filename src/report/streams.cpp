// Streams that are fed from a table.

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "io/table_feed.hpp"
#include "markovkit/lds_results.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/switching_filter.hpp"
#include "markovkit/switching_results.hpp"
#include "report/carried.hpp"
#include "report/labels.hpp"
#include "report/lds.hpp"

namespace markovkit {
namespace {

using detail::Arrival;
using detail::fail;

/// The feed applies the transform, which a stream therefore does without.
template <class Model>
Model with_transform(const Model& model, Transform transform) {
  Names names = model.names();
  names.transform = transform;
  return model.with_names(std::move(names));
}

std::string name_of(const Arrival& arrival) {
  return detail::sequence_label(arrival.piece.sequences, arrival.sequence);
}

bool resumes(const Feed& feed) {
  return feed.state && std::filesystem::exists(*feed.state);
}

/// A stream for each sequence, and the text of the rows that wait for its answers.
template <class Stream>
class Decoder {
 public:
  Decoder(Stream fresh, const DataLayout& layout, const Feed& feed, OutputFile& out)
      : fresh_(std::move(fresh)), layout_(layout), feed_(feed), out_(out), lines_(out) {}

  void run() {
    const auto flush = [this] {
      lines_.flush();
      out_.flush();
    };
    detail::read_feed(
        feed_, layout_, [this](const Arrival& rows) { take(rows); }, flush);
    if constexpr (requires { fresh_.finish(); }) {
      for (Track& track : tracks_) write(track, track.stream.finish());
    }
    flush();
    if (feed_.state && !tracks_.empty()) tracks_.front().stream.save(*feed_.state);
  }

 private:
  struct Track {
    Stream stream;
    std::deque<std::string> waiting = {};
  };

  void write_header(const detail::TableSource& source) {
    // Separators that trail the header make columns without names, which are left out.
    const auto& names = source.table.names();
    carried_ = names.size();
    while (carried_ > 1 && names[carried_ - 1].empty()) --carried_;
    for (std::size_t at = 0; at < carried_; ++at) lines_.write(detail::to_csv(names[at]), ',');
    end_header(fresh_.model(), source);
  }

  void end_header(const LinearDynamicalSystem& model, const detail::TableSource& source) {
    write_state_header(model, source, lines_);
  }

  template <class Model>
  void end_header(const Model& model, const detail::TableSource& source) {
    for (std::size_t state = 0; state < model.states(); ++state)
      states_.push_back(detail::to_csv(detail::state_label(model.names(), state)));
    lines_.write(fresh_column(&source, "state", "decoded_"));
    for (std::size_t state = 0; state < states_.size() && !std::is_same_v<Stream, StreamingViterbi>;
         ++state) {
      const std::string name = "p_" + detail::state_label(model.names(), state);
      lines_.write(',', fresh_column(&source, name, "decoded_"));
    }
    lines_.write('\n');
  }

  void take(const Arrival& arrival) {
    const detail::TableSource& source = *arrival.piece.table;
    if (tracks_.empty()) write_header(source);
    const auto [found, fresh] = places_.try_emplace(name_of(arrival), tracks_.size());
    if (fresh) tracks_.push_back({fresh_});
    if (feed_.state && tracks_.size() > 1)
      fail("--state keeps one sequence, and this table has several");
    Track& track = tracks_[found->second];
    const std::size_t offset = arrival.piece.sequences.offset(arrival.sequence);
    for (std::size_t row = offset + arrival.begin; row < offset + arrival.end; ++row) {
      std::string& text = track.waiting.emplace_back();
      for (std::size_t at = 0; at < carried_; ++at) {
        append_csv(source.table.at(source.table_row(row), at), text);
        text += ',';
      }
    }
    write(track, track.stream.update(arrival.rows));
  }

  void write(Track& track, const Array<std::int32_t>& states) {
    for (const std::int32_t state : states) {
      lines_.write(track.waiting.front(), states_[state], '\n');
      track.waiting.pop_front();
    }
  }

  void write(Track& track, const Array<double>& probabilities) {
    for (std::size_t row = 0; row < probabilities.shape()[0]; ++row, track.waiting.pop_front()) {
      const auto own = probabilities.row(row);
      lines_.write(track.waiting.front(), states_[std::ranges::max_element(own) - own.begin()]);
      for (const double probability : own) lines_.write(',', probability);
      lines_.write('\n');
    }
  }

  void write(Track& track, const StateEstimates& states) {
    for (std::size_t row = 0; row < states.means.shape()[0]; ++row, track.waiting.pop_front()) {
      lines_.write(track.waiting.front());
      write_state_cells(states, row, lines_);
    }
  }

  Stream fresh_;
  DataLayout layout_;
  const Feed& feed_;
  OutputFile& out_;
  detail::LineWriter lines_;
  std::vector<std::string> states_;
  std::size_t carried_ = 0;
  std::deque<Track> tracks_;
  std::map<std::string, std::size_t> places_;
};

template <class Stream, class Model>
void run_filter(const Model& model, const Feed& feed, OutputFile& out) {
  const Model bare = with_transform(model, Transform::none);
  Stream filter = resumes(feed) ? load_stream<Stream>(*feed.state) : Stream(bare);
  if (resumes(feed) && to_json(filter.model()) != to_json(bare))
    fail("{}: this filter was saved with another model", feed.state->string());
  Decoder(std::move(filter), data_layout(model), feed, out).run();
}

}  // namespace

void stream_decoding(const HMM& model, const Feed& feed, DecodeMethod method, std::size_t lag,
                     OutputFile& out) {
  if (feed.state && method != DecodeMethod::filter)
    fail("--state is for --method filter, which leaves no row waiting for its answer");
  if (method == DecodeMethod::viterbi) {
    Decoder(StreamingViterbi(with_transform(model, Transform::none)), data_layout(model), feed, out)
        .run();
  } else if (method == DecodeMethod::smooth) {
    Decoder(FixedLagSmoother(with_transform(model, Transform::none), lag), data_layout(model), feed,
            out)
        .run();
  } else {
    run_filter<Filter>(model, feed, out);
  }
}

void stream_decoding(const LinearDynamicalSystem& model, const Feed& feed, DecodeMethod method,
                     OutputFile& out) {
  if (method != DecodeMethod::filter)
    fail("a linear dynamical system streams with --method filter only");
  run_filter<LDSFilter>(model, feed, out);
}

void stream_decoding(const SwitchingAutoregression& model, const Feed& feed, DecodeMethod method,
                     OutputFile& out) {
  if (method != DecodeMethod::filter)
    fail("a switching autoregression streams with --method filter only");
  run_filter<SwitchingFilter>(model, feed, out);
}

OnlineEM stream_training(const HMM& model, const Feed& feed, const OnlineOptions& options) {
  OnlineEM training = resumes(feed) ? load_stream<OnlineEM>(*feed.state)
                                    : OnlineEM(with_transform(model, Transform::none), options);
  std::set<std::string> ended;
  std::optional<std::string> current;
  const auto take = [&](const Arrival& arrival) {
    const std::string name = name_of(arrival);
    if (current && name != *current) {
      if (feed.state) fail("--state keeps one sequence, and this table has several");
      ended.insert(*current);
      if (ended.contains(name)) {
        fail(
            "{}: sequence \"{}\" has ended already; online EM needs the sequences one after "
            "another",
            arrival.rows.where(0), name);
      }
      training.finish();
    }
    current = name;
    training.update(arrival.rows);
  };
  const HMM reading = with_transform(training.model(), model.names().transform);
  detail::read_feed(feed, data_layout(reading), take, [] {});
  feed.state ? training.save(*feed.state) : training.finish();
  return training;
}

}  // namespace markovkit
