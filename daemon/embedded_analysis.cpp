#include <spdlog/spdlog.h>

#include <thread>

#include "agg/ranks/server.hpp"
#include "daemon/analysis.hpp"
#include "daemon/report_output.hpp"
#include "daemon/web.hpp"
#include "wire/system.hpp"

namespace waitline {
namespace {

class EmbeddedAnalysis final : public Analysis {
 public:
  EmbeddedAnalysis(Network& network, const RunOptions& options)
      : coordinator_({.instance = random_id(), .keep_ended = Duration::max()}),
        gateway_(network, "inproc://aggregator"),
        endpoint_(gateway_.endpoint()),
        web_(options.http, coordinator_, Web::IfTaken::kUseAnotherPort),
        thread_([this](const std::stop_token& stop) { serve(stop); }) {}

  [[nodiscard]] std::string endpoint() const override { return endpoint_; }
  [[nodiscard]] std::string url() const override { return web_.url(); }

  std::vector<JobReport> finish() override {
    thread_.request_stop();
    thread_.join();
    std::vector<JobReport> reports = all_reports(coordinator_);
    for (JobReport& report : reports) {
      if (!failure_.empty()) report.notes.push_back("The analysis stopped early: " + failure_ + ".");
    }
    return reports;
  }

 private:
  void serve(const std::stop_token& stop) {
    try {
      Server(gateway_, team_, &coordinator_, {""}).run([&] { return stop.stop_requested(); });
    } catch (const std::exception& error) {
      failure_ = error.what();
      spdlog::error("the analysis has stopped, and the job goes on: {}", failure_);
    }
  }

  Coordinator coordinator_;
  Gateway gateway_;
  std::string endpoint_;
  Web web_;
  SoloTeam team_;
  std::string failure_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Analysis> embed_analysis(Network& network, const RunOptions& options) {
  return std::make_unique<EmbeddedAnalysis>(network, options);
}

}  // namespace waitline
