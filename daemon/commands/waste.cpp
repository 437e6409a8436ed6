// `waitline waste`.
#include "daemon/api/index_routes.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/source_of_jobs.hpp"
#include "daemon/index/waste_text.hpp"
#include "daemon/storage/report_output.hpp"
#include "exporters/http/query.hpp"

namespace waitline {

int show_waste(const WasteOptions& options) {
  constexpr std::uint32_t kRowsOnTerminal = 20;
  if (!options.json_file.empty() &&
      (options.json_file == options.csv_file || are_one_file(options.json_file, options.csv_file)))
    throw std::runtime_error("--json and --csv name the same file");
  check_output({options.json_file});
  check_output({options.csv_file});
  Fields fields = options.fields;
  if (options.rows > 0) fields["limit"] = std::to_string(options.rows);
  const std::string answer = ask_about_jobs(options.source, std::string(kWastePath) + query_of(fields));
  const Json ranking = Json::parse(answer);
  if (options.json_file != "-" && options.csv_file != "-")
    write_file("-", waste_text(ranking, options.rows > 0 ? options.rows : kRowsOnTerminal));
  if (!options.json_file.empty()) write_file(options.json_file, answer);
  if (!options.csv_file.empty()) write_file(options.csv_file, waste_csv(ranking));
  return 0;
}

}  // namespace waitline
