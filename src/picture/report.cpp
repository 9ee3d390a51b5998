#include "markovkit/report.hpp"

#include <array>

#include "io/cell.hpp"
#include "markovkit/any_model.hpp"
#include "markovkit/classifier_report.hpp"
#include "picture/panels.hpp"

namespace markovkit {

namespace {

namespace picture = detail::picture;

Report finished(picture::Page& page, const ReportSubject& subject) {
  if (subject.history.size() > 1) page.add(picture::training_panel(subject.history));
  const bool summed_up = subject.summary && page.wants("parameters");
  return page.finish(summed_up ? subject.summary() : description_of(subject.model));
}

Report task_report(const ReportSubject& subject, const Examples* examples,
                   const ReportOptions& options) {
  picture::Page page({}, nullptr, options);
  picture::draw_task(page, subject.model, examples);
  return finished(page, subject);
}

}  // namespace

std::span<const std::string_view> report_views() {
  static constexpr std::array<std::string_view, 18> views = {
      "series",    "probabilities",   "states",     "conservation", "gaps",
      "trellis",   "confusion",       "confidence", "diagram",      "matrix",
      "densities", "scatter",         "training",   "forecast",     "residuals",
      "qq",        "autocorrelation", "parameters"};
  return views;
}

Report report(const ReportSubject& subject, const Sequences* data, const ReportOptions& options) {
  const AnyModel& model = subject.model;
  if (data == nullptr && picture::is_task(model)) return task_report(subject, nullptr, options);
  picture::Page page(data_layout(model), data, options);
  if (!picture::draw_hidden(page, model) && !picture::draw_chain(page, model) &&
      !picture::draw_linear(page, model))
    page.note("There are no pictures of this kind of model.");
  return finished(page, subject);
}

Report report(const ReportSubject& subject, const Examples& examples,
              const ReportOptions& options) {
  subject.model.as<Classifier>();
  return task_report(subject, &examples, options);
}

Report report(const ReportSubject& subject, const Sequences& data, const ReportOptions& options) {
  return report(subject, &data, options);
}

Report report(const ReportSubject& subject, const Dataset& data, ReportOptions options) {
  if (!options.times.label && !options.times.days) options.times = times_of(data);
  return report(subject, &data.sequences, options);
}

std::string Report::text_for(const std::filesystem::path& path) const {
  const std::string name = detail::lower_case(path.filename().string());
  return name.ends_with(".svg") || name.ends_with(".svg.gz") ? svg() : html();
}

void Report::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.write(text_for(path));
  file.commit();
}

}  // namespace markovkit
