// `waitline attach`: watches a job that is running already, and leaves it running.
#include <spdlog/spdlog.h>

#include <list>

#include "collectors/attach/injection.hpp"
#include "collectors/attach/standing.hpp"
#include "collectors/node/collector.hpp"
#include "collectors/node/ring_finder.hpp"
#include "core/text.hpp"
#include "daemon/api/web.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/hosting/analysis.hpp"
#include "daemon/launch/debug_packages.hpp"
#include "daemon/launch/job_environment.hpp"
#include "daemon/storage/archives/archivist.hpp"
#include "daemon/storage/one_report.hpp"
#include "daemon/storage/report_output.hpp"
#include "daemon/storage/trace_parts.hpp"
#include "exporters/text/finding_text.hpp"
#include "exporters/text/note_text.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kWaitForSafePoint = 5s;
/// A rank that begins no call for this long is shown by its stack.
constexpr Duration kWaitForCall = 2s;

class Attachment {
 public:
  explicit Attachment(const Settings& options)
      : options_(options),
        ranks_(ranks_of_job(options.process)),
        without_ring_(ranks_),
        link_(options.team, false),
        network_(link_.keys()),
        analysis_(start_analysis(network_, link_, options, signals_)),
        collector_(network_, {fmt::format("waitline-{:016x}", random_id()), analysis_->local_endpoint, host_name(),
                              std::nullopt, Tenure::kLeased}) {
    for (const RankProcess& rank : ranks_) processes_.emplace_back(rank.id);
  }

  /// Returns whether every output was written.
  bool watch() {
    raise_file_limit();
    load_probes();
    if (ranks_.empty()) collector_.watch(processes_.emplace_back(top_of_job(options_.process)).id());
    if (!options_.output.quiet) spdlog::warn("live at {}", analysis_->url);
    run_until(node_now() + kWaitForCall, [&] { return silent_ranks().empty(); });
    const NodeTime began = node_now();
    if (!collector_.refusals().empty() && collector_.awake_ranks().empty())
      throw std::runtime_error("no rank can be watched");
    for (const std::string& sentence : describe_standing(silent_ranks())) spdlog::warn("{}", sentence);
    run_until(options_.length > 0ns ? began + options_.length : NodeTime::max(), [] { return false; });

    for (const std::string& sentence : describe_standing(silent_ranks())) notes_.push_back({.subject = sentence});
    if (!ranks_.empty() && silent_ranks().size() == ranks_.size()) notes_.push_back({NoteKind::kNoRankMoved});
    collector_.release();
    collector_.deliver(kGraceForOtherNodes);
    report();
    return !output_.has_failed();
  }

 private:
  [[nodiscard]] bool job_runs() const { return !std::ranges::all_of(processes_, &ProcessHandle::has_ended); }

  [[nodiscard]] std::vector<RankProcess> silent_ranks() const {
    std::vector<RankProcess> silent = job_runs() ? ranks_ : std::vector<RankProcess>{};
    std::erase_if(silent, [awake = collector_.awake_ranks()](const RankProcess& rank) {
      return std::ranges::count(awake, rank.id) > 0;
    });
    return silent;
  }

  void load_probes() {
    Modules modules;
    std::list<std::pair<WorldRank, Injection>> pending;
    for (const RankProcess& rank : ranks_) {
      if (!has_mapped(rank.id, find_probe().filename().native()))
        pending.emplace_back(rank.rank, Injection(rank.id, find_probe(), modules));
    }
    for (const NodeTime end = node_now() + kWaitForSafePoint; !pending.empty() && node_now() < end && !interrupted();) {
      pending.remove_if([](auto& rank) { return rank.second.attempt(); });
      if (!pending.empty()) signals_.wait(1ms);
    }
    std::vector<WorldRank> left;
    for (const auto& [rank, injection] : pending) left.push_back(rank);
    if (left.empty()) return;
    notes_.push_back({NoteKind::kNoSafePoint, left});
    spdlog::warn("{}", describe(notes_.back()));
  }

  bool interrupted() { return interrupted_ = interrupted_ || signals_.take(); }

  void run_until(NodeTime end, const std::function<bool()>& done) {
    while (node_now() < end && !interrupted() && job_runs() && !done()) {
      std::erase_if(without_ring_, [&](const RankProcess& rank) {
        std::optional<Handover> ring = find_ring(rank.id);
        if (ring) collector_.admit(*ring);
        return ring.has_value();
      });
      collector_.turn(signals_.file(), std::min<Duration>(20ms, end - node_now()));
      for (const News& news : analysis_->take_news()) output_.show(news);
    }
  }

  void report() {
    std::vector<JobReport> reports = analysis_->finish();
    for (const News& news : analysis_->take_news()) output_.show(news);
    join_steps(reports);
    if (reports.empty()) reports.push_back({.job = {.id = std::to_string(options_.process)}});
    for (JobReport& report : reports) {
      if (job_runs()) report.show_as_running();
      name_debug_packages(report);
      report.notes.insert(report.notes.begin(), notes_.begin(), notes_.end());
    }
    output_.write(std::move(reports), stdout);
  }

  const Settings& options_;
  Output output_{options_.output};
  Signals signals_{SIGINT, SIGTERM, SIGHUP};
  std::vector<RankProcess> ranks_;
  std::vector<RankProcess> without_ring_;
  std::vector<ProcessHandle> processes_;
  OwnLink link_;
  Network network_;
  std::unique_ptr<Analysis> analysis_;
  Collector collector_;
  std::vector<Note> notes_;
  bool interrupted_ = false;
};

}  // namespace

int attach_to_job(const Settings& options) {
  check_http(options.http);
  check_output(options.output, options.archives);
  check_archives(options.archives);
  const TraceParts parts(options.output.perfetto_file);
  Settings with_parts = options;
  with_parts.output.trace_parts = parts.folder();
  return Attachment(with_parts).watch() ? 0 : 1;
}

}  // namespace waitline
