// Every `describe` and `summary`: the text of its subject's description.

#include "markovkit/arima.hpp"
#include "markovkit/backtest.hpp"
#include "markovkit/bootstrap.hpp"
#include "markovkit/classifier.hpp"
#include "markovkit/compare.hpp"
#include "markovkit/description.hpp"
#include "markovkit/dna.hpp"
#include "markovkit/fit_chain.hpp"
#include "markovkit/fit_mixture.hpp"
#include "markovkit/lds.hpp"
#include "markovkit/network.hpp"
#include "markovkit/profile_files.hpp"
#include "markovkit/residuals.hpp"
#include "markovkit/selection.hpp"
#include "markovkit/switching.hpp"
#include "markovkit/tagger.hpp"

namespace markovkit {

std::string describe(const ARIMA& model) {
  return description_of(model).text();
}

std::string describe(const Classifier& model) {
  return description_of(model).text();
}

std::string describe(const DNAModel& model) {
  return description_of(model).text();
}

std::string describe(const HMM& model) {
  return description_of(model).text();
}

std::string describe(const LinearDynamicalSystem& model) {
  return description_of(model).text();
}

std::string describe(const MarkovChain& model) {
  return description_of(model).text();
}

std::string describe(const Mixture& model) {
  return description_of(model).text();
}

std::string describe(const Network& model) {
  return description_of(model).text();
}

std::string describe(const Profile& profile) {
  return description_of(profile).text();
}

std::string describe(const SwitchingAutoregression& model) {
  return description_of(model).text();
}

std::string describe(const Tagger& model) {
  return description_of(model).text();
}

std::string Fit<ARIMA>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<Classifier>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<DNAModel>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<HMM>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<LinearDynamicalSystem>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<MarkovChain>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<Mixture>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<Profile>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<SwitchingAutoregression>::summary() const {
  return description_of(*this).text();
}

template <>
std::string Fit<Tagger>::summary() const {
  return description_of(*this).text();
}

std::string Backtest::summary() const {
  return description_of(*this).text();
}

std::string Bootstrap::summary() const {
  return description_of(*this).text();
}

std::string ChainTest::summary() const {
  return description_of(*this).text();
}

std::string Classification::summary() const {
  return description_of(*this).text();
}

std::string Comparison::summary() const {
  return description_of(*this).text();
}

std::string OrderComparison::summary() const {
  return description_of(*this).text();
}

std::string OrderSelection::summary() const {
  return description_of(*this).text();
}

std::string Residuals::summary() const {
  return description_of(*this).text();
}

std::string SelectionReport::summary() const {
  return description_of(*this).text();
}

std::string StandardErrors::summary() const {
  return description_of(*this).text();
}

}  // namespace markovkit
