// A profile, its fit and its hits as text.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/json_text.hpp"
#include "markovkit/profile_files.hpp"
#include "report/bed.hpp"
#include "report/fit_report.hpp"
#include "report/line_writer.hpp"

namespace markovkit {
namespace {

using detail::LineWriter;
using detail::TextTable;
using detail::to_csv;

constexpr std::size_t letters_per_line = 60;

std::string profile_title(const Profile& profile) {
  const ProfileParameters& model = profile.parameters();
  return fmt::format("Profile {}: {}, {}", model.name, to_string(model.alphabet),
                     detail::count_of(profile.length(), "position"));
}

void add_profile_facts(const Profile& profile, TextTable& facts) {
  const ProfileParameters& model = profile.parameters();
  if (!model.accession.empty()) facts.add({"accession", model.accession});
  if (!model.description.empty()) facts.add({"description", model.description});
  if (model.sequences > 0) facts.add({"built from", detail::count_of(model.sequences, "sequence")});
  if (model.effective_sequences > 0) {
    facts.add({"total weight", fmt::format("{:.2f}", model.effective_sequences)});
  }
  facts.add(
      {"relative entropy", fmt::format("{:.3f} bits a position", profile.relative_entropy())});
  const ProfileCalibration::Law& law = model.calibration->forward;
  facts.add(
      {"one in a million", fmt::format("{:.1f} bits", law.location + std::log(1e6) / law.slope)});
  if (!model.gathering.empty()) {
    facts.add({"gathering cutoffs",
               fmt::format("{} and {} bits", model.gathering[0], model.gathering[1])});
  }
}

Description consensus_section(const Profile& profile) {
  TextTable lines(2);
  const std::string consensus = profile.consensus();
  lines.add_many((consensus.size() - 1) / letters_per_line + 1, [&](std::size_t line) {
    const std::size_t first = line * letters_per_line;
    return TextTable::Row{std::to_string(first + 1), consensus.substr(first, letters_per_line)};
  });
  return lines.titled("Consensus");
}

char strand_sign(const ProfileHit& hit) {
  return hit.strand == Strand::minus ? '-' : '+';
}

void write_hit_rows(std::span<const ProfileHit> hits, LineWriter& out) {
  out.write(
      "profile,target,strand,length,e_value,score,bias,forward,viterbi,domains,description\n");
  for (const ProfileHit& hit : hits) {
    out.write(fmt::format("{},{},{},{},{:.3g},{:.2f},{:.2f},{:.2f},{:.2f},{},{}\n",
                          to_csv(hit.profile), to_csv(hit.target), strand_sign(hit), hit.length,
                          hit.e_value, hit.score, hit.bias, hit.forward, hit.viterbi,
                          hit.domains.size(),
                          hit.description.empty() ? "" : to_csv(hit.description)));
  }
}

void write_domain_rows(std::span<const ProfileHit> hits, LineWriter& out) {
  out.write(
      "profile,target,strand,e_value,score,bias,start,end,profile_start,profile_end,"
      "envelope_start,envelope_end\n");
  for (const ProfileHit& hit : hits) {
    for (const ProfileDomain& d : hit.domains) {
      out.write(fmt::format("{},{},{},{:.3g},{:.2f},{:.2f},{},{},{},{},{},{}\n",
                            to_csv(hit.profile), to_csv(hit.target), strand_sign(hit), d.e_value,
                            d.score, d.bias, d.start, d.end, d.profile_start, d.profile_end,
                            d.envelope_start, d.envelope_end));
    }
  }
}

/// BED's score is a whole number from 0 to 1000.
void write_domain_bed(std::span<const ProfileHit> hits, LineWriter& out) {
  for (const ProfileHit& hit : hits) {
    const std::string target = detail::to_bed(hit.target), name = detail::to_bed(hit.profile);
    for (const ProfileDomain& domain : hit.domains) {
      out.write(fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", target, domain.start, domain.end, name,
                            std::lround(std::clamp(domain.score, 0.0, 1000.0)), strand_sign(hit)));
    }
  }
}

/// Each line has the numbers, from 1, of its first and last residue.
void write_domain_alignment(const ProfileHit& hit, const ProfileDomain& domain, LineWriter& out) {
  const std::size_t names = std::max(hit.profile.size(), hit.target.size());
  const std::size_t digits = std::to_string(std::max(domain.end, domain.profile_end)).size();
  const auto write_line = [&](const std::string& name, const std::string& letters,
                              std::ptrdiff_t& next, std::ptrdiff_t step) {
    const std::ptrdiff_t first = next;
    next += step * std::ranges::count_if(letters, [](char c) { return c != '.' && c != '-'; });
    out.write(
        fmt::format("  {:>{}} {:>{}} {} {}\n", name, names, first, digits, letters, next - step));
  };
  const bool minus = hit.strand == Strand::minus;
  auto position = static_cast<std::ptrdiff_t>(domain.profile_start + 1);
  auto residue = static_cast<std::ptrdiff_t>(minus ? domain.end : domain.start + 1);
  for (std::size_t first = 0; first < domain.residues.size(); first += letters_per_line) {
    std::string marks =
        std::string(names + digits + 4, ' ') + domain.agreement.substr(first, letters_per_line);
    marks.erase(marks.find_last_not_of(' ') + 1);
    write_line(hit.profile, domain.consensus.substr(first, letters_per_line), position, 1);
    out.write(marks, '\n');
    write_line(hit.target, domain.residues.substr(first, letters_per_line), residue,
               minus ? -1 : 1);
    out.write('\n');
  }
}

void write_hit_alignments(std::span<const ProfileHit> hits, LineWriter& out) {
  for (const ProfileHit& hit : hits) {
    out.write(fmt::format("{}{}: {:.1f} bits, E-value {:.2g}\n", hit.target,
                          hit.strand == Strand::minus ? ", minus strand" : "", hit.score,
                          hit.e_value));
    for (std::size_t n = 0; n < hit.domains.size(); ++n) {
      out.write(fmt::format("  domain {} of {}: {:.1f} bits, E-value {:.2g}\n", n + 1,
                            hit.domains.size(), hit.domains[n].score, hit.domains[n].e_value));
      write_domain_alignment(hit, hit.domains[n], out);
    }
  }
}

std::string hit_json(const ProfileHit& hit) {
  namespace json = detail::json_text;
  std::vector<std::string> domains;
  domains.reserve(hit.domains.size());
  for (const ProfileDomain& domain : hit.domains) {
    domains.push_back(json::object({{"e_value", json::number(domain.e_value)},
                                    {"score", json::number(domain.score)},
                                    {"bias", json::number(domain.bias)},
                                    {"start", std::to_string(domain.start)},
                                    {"end", std::to_string(domain.end)},
                                    {"profile_start", std::to_string(domain.profile_start)},
                                    {"profile_end", std::to_string(domain.profile_end)},
                                    {"envelope_start", std::to_string(domain.envelope_start)},
                                    {"envelope_end", std::to_string(domain.envelope_end)},
                                    {"consensus", json::string(domain.consensus)},
                                    {"agreement", json::string(domain.agreement)},
                                    {"residues", json::string(domain.residues)}}));
  }
  return json::object({{"profile", json::string(hit.profile)},
                       {"target", json::string(hit.target)},
                       {"description", json::string(hit.description)},
                       {"index", std::to_string(hit.index)},
                       {"length", std::to_string(hit.length)},
                       {"strand", json::string(std::string(1, strand_sign(hit)))},
                       {"e_value", json::number(hit.e_value)},
                       {"score", json::number(hit.score)},
                       {"bias", json::number(hit.bias)},
                       {"forward", json::number(hit.forward)},
                       {"viterbi", json::number(hit.viterbi)},
                       {"domains", json::lines(domains)}});
}

void write_hit_json(std::span<const ProfileHit> hits, LineWriter& out) {
  out.write("{\"hits\": [");
  for (const ProfileHit& hit : hits) out.write(&hit == hits.data() ? "" : ", ", hit_json(hit));
  out.write("]}\n");
}

}  // namespace

Description description_of(const Profile& profile) {
  TextTable facts(2);
  add_profile_facts(profile, facts);
  return facts.titled(profile_title(profile)) + consensus_section(profile);
}

template <>
Description description_of(const Fit<Profile>& fit) {
  TextTable facts(2);
  facts.add({"log-likelihood", fmt::format("{:.5f}", fit.log_likelihood)});
  facts.add({"data", fmt::format("{}, {} of them ambiguous", detail::count_of(fit.rows, "residue"),
                                 fit.missing_values)});
  add_profile_facts(fit.model, facts);
  return facts.titled(profile_title(fit.model)) + consensus_section(fit.model) +
         detail::warning_section(fit);
}

void write_hits(std::span<const ProfileHit> hits, HitFormat format, OutputFile& out) {
  LineWriter writer(out);
  if (format == HitFormat::csv) write_hit_rows(hits, writer);
  if (format == HitFormat::domains) write_domain_rows(hits, writer);
  if (format == HitFormat::bed) write_domain_bed(hits, writer);
  if (format == HitFormat::alignments) write_hit_alignments(hits, writer);
  if (format == HitFormat::json) write_hit_json(hits, writer);
  writer.flush();
}

}  // namespace markovkit
