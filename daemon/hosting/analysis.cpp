#include "daemon/hosting/analysis.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "agg/runtime/packing.hpp"
#include "daemon/hosting/aggregator_role.hpp"
#include "daemon/hosting/private_team.hpp"
#include "daemon/storage/report_output.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// One command's aggregators keep all its jobs, and spread each.
Settings for_one_command(Settings settings, const OwnLink& link) {
  settings.link = link.spans_nodes ? Address{"0.0.0.0"} : Address{};
  settings.whole_up_to = 0;
  settings.keep_ended = Duration::max();
  return settings;
}

class EmbeddedAnalysis final : public Analysis {
 public:
  EmbeddedAnalysis(Network& network, const OwnLink& link, const Settings& options)
      : role_(network, team_, link.spans_nodes ? options.link.endpoint() : Gateway::kInProcess, options,
              Web::IfTaken::kUseAnotherPort),
        thread_([this](const std::stop_token& stop) { serve(stop); }) {
    endpoint = role_.endpoint();
    local_endpoint = Gateway::kInProcess;
    url = role_.url();
  }

  std::vector<News> take_news() override {
    const std::scoped_lock lock(mutex_);
    return std::exchange(news_, {});
  }

  std::vector<JobReport> finish() override {
    thread_.request_stop();
    role_.hurry();
    thread_.join();
    std::vector<JobReport> reports = role_.reports();
    for (JobReport& report : reports) {
      if (!failure_.empty()) report.notes.push_back({.kind = NoteKind::kAnalysisFailed, .subject = failure_});
    }
    return reports;
  }

 private:
  void serve(const std::stop_token& stop) {
    try {
      const auto keep = [&](const std::vector<News>& news) {
        const std::scoped_lock lock(mutex_);
        if (news_.size() < 2 * kMaxJobs) news_.insert(news_.end(), news.begin(), news.end());
      };
      role_.serve([&] { return stop.stop_requested(); }, keep, kGraceForOtherNodes);
    } catch (const std::exception& error) {
      failure_ = error.what();
      spdlog::error("the analysis has stopped, and the job goes on: {}", failure_);
    }
  }

  SoloTeam team_;
  AggregatorRole role_;
  std::string failure_;
  std::mutex mutex_;
  std::vector<News> news_;
  std::jthread thread_;
};

class TeamAnalysis final : public Analysis {
 public:
  TeamAnalysis(const OwnLink& link, const Settings& options, const Signals& signals)
      : team_(options, link.key, signals), writes_archives_(!options.archives.folder.empty()) {
    url = await("url");
    endpoint = await("endpoint");
    local_endpoint = Address{.port = Address::parse(endpoint, 0).port}.endpoint();
  }

  std::vector<News> take_news() override {
    std::vector<News> all;
    for (; const std::optional<std::string> news = team_.take("news-" + std::to_string(heard_)); ++heard_)
      std::ranges::move(unpack_news(*news), std::back_inserter(all));
    return all;
  }

  std::vector<JobReport> finish() override {
    team_.ask_to_stop();
    // An archive takes as long as it is large.
    return unpack_reports(writes_archives_ ? team_.await("reports", [] {}) : await("reports"));
  }

 private:
  std::string await(const std::string& name) {
    return team_.await(name, [end = node_now() + 1min] {
      if (node_now() > end) throw std::runtime_error("the aggregators have not answered for a minute");
    });
  }

  PrivateTeam team_;
  bool writes_archives_;
  std::size_t heard_ = 0;
};

}  // namespace

OwnLink::OwnLink(const TeamOptions& team, bool to_other_nodes) : spans_nodes(to_other_nodes) {
  if (spans_nodes || team.aggregators > 1) key = LinkKey::generate();
}

std::unique_ptr<Analysis> start_analysis(Network& network, const OwnLink& link, const Settings& options,
                                         const Signals& signals) {
  try {
    if (options.team.aggregators > 1)
      return std::make_unique<TeamAnalysis>(link, for_one_command(options, link), signals);
  } catch (const std::runtime_error& error) {
    spdlog::warn("using one aggregator, since {} could not be started: {}", options.team.aggregators, error.what());
  }
  return std::make_unique<EmbeddedAnalysis>(network, link, for_one_command(options, link));
}

}  // namespace waitline
