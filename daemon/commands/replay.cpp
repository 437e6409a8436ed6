// `waitline replay`: an archive streams through the same analysis as a live job.
#include <sys/wait.h>

#include "agg/runtime/mpi_team.hpp"
#include "agg/runtime/packing.hpp"
#include "daemon/api/aggregator_routes.hpp"
#include "daemon/api/web.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/progress_line.hpp"
#include "daemon/hosting/archive_analysis.hpp"
#include "daemon/hosting/private_team.hpp"
#include "daemon/launch/job_environment.hpp"
#include "daemon/storage/report_output.hpp"
#include "daemon/storage/trace_parts.hpp"

namespace waitline {
namespace {

/// Only aggregator 0 gets the report.
std::vector<JobReport> analyse(const otf2::Archive& archive, Team& team, const Settings& options,
                               const std::function<void(double)>& show) {
  ArchiveAnalysis analysis(archive, team, options);
  std::optional<Web> web;
  if (options.http.listen && team.seat().rank == kFirstAggregator)
    web.emplace(
        options.http,
        [&](const Viewer& viewer, std::string_view method, std::string_view path) {
          return AggregatorRoutes{analysis.bulletin().read()}.respond_to(viewer, method, path);
        },
        Web::IfTaken::kFail);
  analysis.run(show);
  std::vector<JobReport> reports = analysis.bulletin().refresh()->reports();
  if (archive.is_recording && !reports.empty()) reports.front().show_as_running();
  return reports;
}

struct Interrupted {
  int signal;
};

std::vector<JobReport> analyse_in_team(const otf2::Archive& archive, const Settings& options) {
  const Signals signals{SIGINT, SIGTERM, SIGHUP};
  Settings settings = options;
  settings.archive = std::filesystem::absolute(archive.files.anchor());
  PrivateTeam team(settings, std::nullopt, signals);

  ProgressLine progress(!options.output.quiet);
  return unpack_reports(team.await("reports", [&] {
    if (const auto signal = signals.take()) throw Interrupted{*signal};
    progress.show(std::stod(team.peek("progress").value_or("0")));
  }));
}

std::vector<JobReport> analyse_alone(const otf2::Archive& archive, const Settings& options) {
  SoloTeam team;
  ProgressLine progress(!options.output.quiet);
  return analyse(archive, team, options, [&](double share) { progress.show(share); });
}

}  // namespace

int replay_for_parent(const Settings& options, const ParentLink& parent) {
  const otf2::Archive archive(options.archive);
  const std::unique_ptr<Team> team = join_team(own_libraries());
  const bool leads = team->seat().rank == kFirstAggregator;
  const std::vector<JobReport> reports = analyse(archive, *team, options, [&, shown = 0.0](double share) mutable {
    if (leads && parent_asks_to_stop()) throw std::runtime_error("the replay was interrupted");
    if (leads && share > shown + 0.005) parent.answer("progress", std::to_string(shown = share));
  });
  if (leads) parent.answer("reports", pack(reports));
  return 0;
}

int replay_archive(const Settings& given) {
  check_http(given.http);
  check_output(given.output);
  const otf2::Archive archive(given.archive);
  const TraceParts parts(given.output.perfetto_file);
  Settings options = given;
  options.output.trace_parts = parts.folder();
  Output output(options.output);
  try {
    output.write((options.team.aggregators > 1 ? analyse_in_team : analyse_alone)(archive, options), stdout);

  } catch (const Interrupted& interrupted) {
    return end_like(W_EXITCODE(0, interrupted.signal));
  }
  return output.has_failed() ? 1 : 0;
}

}  // namespace waitline
