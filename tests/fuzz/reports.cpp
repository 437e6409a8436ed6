#include "exporters/diff/comparison.hpp"
#include "exporters/json/json_overview.hpp"
#include "tests/fuzz/targets.hpp"

namespace waitline::test {
namespace {

constexpr int kSampleReports = 8;

/// Further entries of a list would reach no other code.
void shorten(Json& value) {
  if (value.is_array() && value.size() > 2) value.erase(value.begin() + 2, value.end());
  if (!value.is_structured()) return;
  for (Json& part : value) shorten(part);
}

std::vector<Json> short_reports() {
  std::vector<Json> reports;
  for (int seed = 0; seed < kSampleReports; ++seed) {
    Json& report = reports.emplace_back(Json::parse(whole_report(seed)));
    for (const char* unread : {"metrics", "history", "matrix", "partition"}) report.erase(unread);
    shorten(report);
  }
  return reports;
}

/// The input leads down the tree, and says what to put there.
void change_one_value(Json& report, std::string_view& input) {
  Json* value = &report;
  for (int depth = 1 + take<std::uint8_t>(input) % 5; depth > 0 && value->is_structured() && !value->empty(); --depth)
    value = &*std::next(value->begin(), static_cast<std::ptrdiff_t>(take<std::uint8_t>(input) % value->size()));
  const auto kind = take<std::uint8_t>(input) % 8;
  const auto text = take<std::array<char, 8>>(input);
  const std::array<Json, 8> choices{nullptr,
                                    Json::array(),
                                    Json::object(),
                                    text[0] % 2 == 0,
                                    static_cast<int>(text[0]),
                                    std::bit_cast<std::int64_t>(text),
                                    std::bit_cast<double>(text),
                                    std::string(text.data(), text.size())};
  *value = choices.at(kind);
}

}  // namespace

std::string report_from(std::string_view input) {
  if (input.starts_with('{')) return std::string(input);
  static const std::vector<Json> samples = short_reports();
  Json report = samples.at(take<std::uint8_t>(input) % kSampleReports);
  for (int change = 0; change < 8 && !input.empty(); ++change) change_one_value(report, input);
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string seed_of_reports(int seed) { return {static_cast<char>(seed)}; }

void fuzz_reports(std::string_view input) {
  static const Digest known = Digest::read(report_from(seed_of_reports(2)));
  try {
    const Digest digest = Digest::read(report_from(input));
    if (input.size() % 2 == 0) comparison_text({known, digest});
    if (input.size() % 8 == 1) comparison_json({digest, known});
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): refusing it is right
  }
}

}  // namespace waitline::test
