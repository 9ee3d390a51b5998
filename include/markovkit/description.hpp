#pragma once

#include <cstddef>
#include <string>
#include <vector>

/// Models, fits and other results as tables for people. The text of `describe` and `summary` and
/// the tables of a report are both made from these.
namespace markovkit {

/// A table, or with a title alone a sentence.
struct Section {
  using Row = std::vector<std::string>;

  std::string title = {};
  /// The names of the columns; empty for none.
  Row header = {};
  /// A row may be shorter than others. Numbers are rounded for reading.
  std::vector<Row> rows = {};
  /// How many of the first columns are words, and so aligned left.
  std::size_t labels = 0;
  /// What is said under the table.
  std::vector<std::string> notes = {};
};

struct Description {
  /// The title of the first says what is described.
  std::vector<Section> sections = {};

  /// In aligned columns, with a blank line between sections.
  std::string text() const;
};

Description operator+(Description first, Description second);

class AnyModel;
class ARIMA;
class Classifier;
class DNAModel;
class HMM;
class LinearDynamicalSystem;
class MarkovChain;
class Mixture;
struct Network;
class Profile;
class SwitchingAutoregression;
class Tagger;

/// What `describe` shows.
Description description_of(const AnyModel& model);
Description description_of(const ARIMA& model);
Description description_of(const Classifier& model);
Description description_of(const DNAModel& model);
Description description_of(const HMM& model);
Description description_of(const LinearDynamicalSystem& model);
Description description_of(const MarkovChain& model);
Description description_of(const Mixture& model);
Description description_of(const Network& model);
Description description_of(const Profile& profile);
Description description_of(const SwitchingAutoregression& model);
Description description_of(const Tagger& model);

template <class Model>
struct Fit;
struct Backtest;
struct Bootstrap;
struct ChainTest;
struct Classification;
struct Comparison;
struct OrderComparison;
struct OrderSelection;
struct Residuals;
struct SelectionReport;
struct StandardErrors;

/// What `summary` shows.
Description description_of(const Backtest& backtest);
Description description_of(const Bootstrap& bootstrap);
Description description_of(const ChainTest& test);
Description description_of(const Classification& result);
Description description_of(const Comparison& comparison);
Description description_of(const OrderComparison& comparison);
Description description_of(const OrderSelection& selection);
Description description_of(const Residuals& residuals);
Description description_of(const SelectionReport& selection);
Description description_of(const StandardErrors& errors);
template <class Model>
Description description_of(const Fit<Model>& fit);
template <>
Description description_of(const Fit<ARIMA>& fit);
template <>
Description description_of(const Fit<Classifier>& fit);
template <>
Description description_of(const Fit<DNAModel>& fit);
template <>
Description description_of(const Fit<HMM>& fit);
template <>
Description description_of(const Fit<LinearDynamicalSystem>& fit);
template <>
Description description_of(const Fit<MarkovChain>& fit);
template <>
Description description_of(const Fit<Mixture>& fit);
template <>
Description description_of(const Fit<Profile>& fit);
template <>
Description description_of(const Fit<SwitchingAutoregression>& fit);
template <>
Description description_of(const Fit<Tagger>& fit);

}  // namespace markovkit
