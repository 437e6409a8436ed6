#include "exporters/diff/comparison.hpp"
#include "exporters/json/json_overview.hpp"

namespace waitline {
namespace {

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json run_json(const Digest& run) {
  return {{"id", run.id},        {"program", run.program},        {"state", run.state},
          {"ranks", run.ranks},  {"elapsed_seconds", run.length}, {"efficiency", run.efficiencies},
          {"course", run.course}};
}

Json finding_json(const Digest::Finding* finding) {
  if (finding == nullptr) return {};
  return {{"reason", finding->reason},
          {"function", finding->function},
          {"causing_ranks", finding->causing},
          {"seconds", finding->seconds},
          {"saving_seconds", finding->if_spread},
          {"saving_if_removed_seconds", or_null(finding->if_removed)},
          {"summary", finding->summary}};
}

Json code_json(const Digest::Code& code) { return {{"mean_seconds", code.mean}, {"most_seconds", or_null(code.most)}}; }

}  // namespace

std::string comparison_json(const Comparison& comparison) {
  Json json{{"schema", 1},
            {"before", run_json(comparison.before)},
            {"after", run_json(comparison.after)},
            {"notes", comparison.notes},
            {"saved_seconds", comparison.before.length - comparison.after.length},
            {"foreseen", finding_json(comparison.foreseen ? &*comparison.foreseen : nullptr)},
            {"mended", comparison.mended},
            {"findings", Json::array()},
            {"functions", Json::array()}};
  for (const Comparison::Findings& pair : comparison.findings)
    json["findings"].push_back(
        {{"change", pair.change()}, {"before", finding_json(pair.before)}, {"after", finding_json(pair.after)}});
  for (const Comparison::Function& function : comparison.functions)
    json["functions"].push_back(
        {{"function", function.name}, {"before", code_json(function.before)}, {"after", code_json(function.after)}});
  return json.dump() + "\n";
}

std::string comparison_view(const Comparison& comparison) {
  return R"({"comparison":)" + comparison_json(comparison) + R"(,"reports":[)" + comparison.before.view + "," +
         comparison.after.view + "]}\n";
}

}  // namespace waitline
