#include "daemon/commands/source_of_jobs.hpp"

#include "daemon/api/aggregator_routes.hpp"
#include "daemon/api/ask.hpp"
#include "daemon/api/index_routes.hpp"
#include "os/whole_file.hpp"

namespace waitline {

std::string ask_about_jobs(const JobSource& source, const std::string& path) {
  const std::string& folder = source.state_folder;
  if (folder.empty() || source.ask.server) return ask(source.ask, "GET", path);
  if (access((folder + "/.").c_str(), R_OK) != 0) fail_on_file("read", folder, errno);
  ReportStore store(folder);
  JobIndex index(folder);
  // The list of reports takes its dates from the index.
  if (asks_index(path) || path.ends_with("/reports/")) {
    index.work_on_copy();
    index.catch_up(store);
  }
  return body_of(AggregatorRoutes{std::make_shared<Snapshot>(), &store, &index}.respond_to({}, "GET", path));
}

}  // namespace waitline
