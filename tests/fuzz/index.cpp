#include "daemon/index/questions.hpp"
#include "daemon/index/waste_text.hpp"
#include "tests/fuzz/targets.hpp"

namespace waitline::test {

void fuzz_index(std::string_view input) {
  static JobIndex index;
  const std::string_view path = input.substr(0, input.find('\n'));
  std::vector<JobRow> rows;
  try {
    const Json report = Json::parse(report_from(input.substr(std::min(path.size() + 1, input.size()))));
    paces_of(report);
    rows.push_back(JobRow::of(report, 1));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the index leaves out a damaged report
  }
  try {
    const Fields fields = fields_of(path);
    index.read(rows, [&](SQLite::Database& database) {
      if (!path.starts_with("waste")) return list_jobs(database, fields, "");
      return Json(waste_csv(rank_waste(database, fields, "")));
    });
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): refusing it is right
  }
}

std::string seed_of_index(int seed) {
  constexpr std::array kQuestions{"waste?by=cause&since=7d&limit=5", "waste?by=node&of=gpus&until=2026-12-01&user=%41",
                                  "waste?by=job", "list?search=4700_3+main&sort=elapsed&limit=2"};
  return kQuestions.at(seed % kQuestions.size()) + ("\n" + seed_of_reports(seed));
}

}  // namespace waitline::test
