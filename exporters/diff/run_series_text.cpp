// A series of runs as text and as JSON.
#include <fmt/core.h>

#include "core/text.hpp"
#include "exporters/diff/run_series.hpp"
#include "exporters/json/json_overview.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kUnscaledShown = 6;

std::string run_lines(const RunSeries& series) {
  std::string text = fmt::format("{:>8} {:>9}  {:<22} {:<16} {}\n", "cores", "length",
                                 series.scales() ? "scaling efficiency" : "against the first", "job", "first finding");
  for (const RunSeries::Run& run : series.runs) {
    const Digest& digest = *run.digest;
    const std::string standing = !run.efficiency   ? digest.state
                                 : series.scales() ? format_percent(*run.efficiency)
                                 : &run == &series.runs.front()
                                     ? ""
                                     : format_change(series.runs.front().digest->length, digest.length, "less", "more");
    const std::string finding = digest.findings.empty() ? "none"
                                                        : digest.findings.front().reason +
                                                              (digest.findings.front().function.empty() ? "" : " in ") +
                                                              short_name(digest.findings.front().function, 40);
    text += fmt::format("{:8.0f} {:>9}  {:<22} {:<16} {}\n", run.cores, format_seconds(digest.length), standing,
                        printable(digest.id, 60), finding);
  }
  return text;
}

std::string unscaled_lines(const RunSeries& series) {
  if (series.functions.empty()) return "\nAll functions scale.\n";
  std::string text = "\nWhat stops scaling, with its time on so many cores\n";
  for (const RunSeries::Run& run : series.runs) text += run.efficiency ? fmt::format("{:10.0f}", run.cores) : "";
  text += "  scales up to  in\n";
  for (const RunSeries::Function& function :
       std::span(series.functions).first(std::min(series.functions.size(), kUnscaledShown))) {
    for (const double time : function.times) text += fmt::format("{:>10}", format_seconds(time));
    text += fmt::format("  {:12.0f}  {}\n", function.scales_up_to, short_name(function.name, 48));
  }
  return text;
}

}  // namespace

std::string scaling_text(const RunSeries& series) {
  return wrap("Scaling      ",
              series.scaling == RunSeries::kWeak
                  ? "Each core is taken to have the same work in all runs."
                  : "All runs are taken to have the same work. If it grows with the cores, add --weak.") +
         run_lines(series) + unscaled_lines(series);
}

std::string series_text(const RunSeries& series) {
  std::string text;
  for (const std::string& note : series.notes) text += wrap("Note: ", note);
  return text + (series.scales() ? scaling_text(series) : run_lines(series));
}

std::string series_json(const RunSeries& series) {
  Json json{{"schema", 1},
            {"scaling", series.scaling == RunSeries::kWeak ? "weak" : "strong"},
            {"notes", series.notes},
            {"runs", Json::array()},
            {"functions", Json::array()}};
  for (const RunSeries::Run& run : series.runs) {
    json["runs"].push_back({{"id", run.digest->id},
                            {"state", run.digest->state},
                            {"ranks", run.digest->ranks},
                            {"cores", std::llround(run.cores)},
                            {"elapsed_seconds", run.digest->length},
                            {"scaling_efficiency", run.efficiency ? Json(*run.efficiency) : Json()}});
  }
  for (const RunSeries::Function& function : series.functions) {
    json["functions"].push_back({{"function", function.name},
                                 {"seconds", function.times},
                                 {"excess_seconds", function.excess},
                                 {"scales_up_to_cores", std::llround(function.scales_up_to)}});
  }
  return json.dump() + "\n";
}

}  // namespace waitline
