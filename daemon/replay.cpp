// `waitline replay`: an archive streams through the same analysis as a live job.
#include "agg/aggregator.hpp"
#include "agg/team.hpp"
#include "collectors/otf2/archive_source.hpp"
#include "core/text.hpp"
#include "daemon/commands.hpp"
#include "daemon/progress_line.hpp"
#include "daemon/report_output.hpp"
#include "daemon/web.hpp"

namespace waitline {
namespace {

constexpr JobKey kJob{1};
constexpr std::size_t kEventsPerStep = 1U << 17U;

/// Each of the archive's nodes stands in for a collector.
void announce(const otf2::Archive& archive, const std::vector<std::string>& notes, bool closed,
              Coordinator& coordinator) {
  const std::filesystem::path anchor = std::filesystem::absolute(archive.files.anchor()).lexically_normal();
  const std::string name = anchor.stem() == "traces" ? anchor.parent_path().filename() : anchor.stem();
  const JobInfo job{.key = kJob,
                    .id = name.empty() ? "traces" : printable(name),
                    .ranks = static_cast<std::uint32_t>(archive.ranks.size())};
  std::map<std::string, std::vector<WorldRank>> nodes;
  for (std::uint32_t rank = 0; rank < job.ranks; ++rank) nodes[archive.ranks[rank].node].push_back(WorldRank{rank});
  for (const auto& [node, ranks] : nodes) {
    coordinator.hear({.job = job,
                      .source = SourceId{raw(ranks.front())},
                      .node = node,
                      .ranks = ranks,
                      .closed = closed,
                      .notes = notes},
                     {});
  }
}

}  // namespace

int replay_archive(const ReplayOptions& options) {
  check_output(options.output);
  const otf2::Archive archive(options.archive);
  SoloTeam team;
  Coordinator coordinator({.instance = 1});
  std::optional<Web> web;
  if (options.http.listen) web.emplace(options.http, coordinator, Web::IfTaken::kFail);
  Aggregator aggregator(team.seat(), &coordinator);
  const auto step = [&] { aggregator.step({}, [&](Post out) { return team.exchange(std::move(out)); }); };
  announce(archive, archive.notes, false, coordinator);
  step();

  std::vector<WorldRank> ranks(archive.ranks.size());
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) ranks[rank] = WorldRank{rank};
  otf2::ArchiveSource source(archive, ranks);
  for (ProgressLine progress(!options.output.quiet); !source.done(); step()) {
    for (std::size_t events = 0; events < kEventsPerStep && !source.done();) {
      Chunk chunk = source.read();
      events += chunk.runs.empty() ? 256 : chunk.runs.front().events.size();
      aggregator.shard(kJob)->read(chunk);
    }
    progress.show(source.progress());
  }
  announce(archive, otf2::describe(source.flaws()), true, coordinator);
  coordinator.stop();
  step();
  write_output(options.output, all_reports(coordinator), stdout);
  return 0;
}

}  // namespace waitline
