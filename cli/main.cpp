#include <cstdio>
#include <new>
#include <typeinfo>

#include "classifier.hpp"
#include "commands.hpp"
#include "output.hpp"
#include "text_commands.hpp"

namespace markovkit::cli {
namespace {

constexpr int bad_data = 1;
constexpr int bad_usage = 2;

void declare(const Command& program) {
  const Command fit = program.add_command("fit", "Fit a model to data",
                                          "  markovkit fit hmm data.csv --states 2 -o model.json");
  add_fit_hmm(fit);
  add_fit_mixture(fit);
  add_fit_chain(fit);
  add_fit_switching(fit);
  add_fit_arima(fit);
  add_fit_lds(fit);
  add_fit_classifier(fit);
  add_fit_tagger(fit);
  add_fit_dna(fit);
  add_fit_profile(fit);
  add_select(program);
  add_score(program);
  add_decode(program);
  add_classify(program);
  add_recognize(program);
  add_forecast(program);
  add_backtest(program);
  add_compare(program);
  add_answers(program);
  add_tag(program);
  add_search(program);
  add_sample(program);
  add_show(program);
  add_report(program);
  add_analyze(program);
  add_test(program);
  add_predict(program);
  add_correlations(program);
  add_residuals(program);
  add_standard_errors(program);
  add_bootstrap(program);
}

int report(const char* message, int status) {
  std::fprintf(stderr, "markovkit: error: %s\n", message);
  return status;
}

}  // namespace
}  // namespace markovkit::cli

int main(int argc, char** argv) {
  namespace cli = markovkit::cli;
  cli::handle_signals();
  try {
    cli::run_command_line(argc, argv, cli::declare);
    return 0;
  } catch (const cli::UsageError& error) {
    return cli::report(error.what(), cli::bad_usage);
  } catch (const std::bad_alloc& error) {
    // The library's own refusal gives the sizes.
    const bool plain = typeid(error) == typeid(std::bad_alloc);
    return cli::report(plain ? "not enough memory for a model or data of this size" : error.what(),
                       cli::bad_data);
  } catch (const std::exception& error) {
    return cli::report(error.what(), cli::bad_data);
  }
}
