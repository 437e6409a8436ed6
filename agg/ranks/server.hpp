// Runs one aggregator on a real socket and a real clock.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agg/aggregator.hpp"
#include "agg/ranks/huge_pages.hpp"
#include "agg/team.hpp"
#include "wire/sockets.hpp"

namespace waitline {

class Server {
 public:
  /// `endpoints` says where collectors reach each aggregator. Only aggregator 0 has a coordinator.
  Server(Gateway& gateway, Team& team, Coordinator* coordinator, std::vector<std::string> endpoints,
         std::function<Answer(const Query&)> answer);

  /// Aggregator 0 asks `should_stop` before each step. Once that says yes, running jobs get `grace` to end by
  /// themselves; then all aggregators end them and return.
  void run(const std::function<bool()>& should_stop, Duration grace);

 private:
  [[nodiscard]] JobTime job_now() const;
  void serve_until_step();
  void take(const std::string& peer, Message& message);
  void take_announcement(const std::string& peer, const Announcement& announcement);
  void refuse(const std::string& peer, const BadFrame& frame);
  void publish_plans();

  Gateway& gateway_;
  Team& team_;
  Coordinator* coordinator_;
  Aggregator aggregator_;
  std::vector<std::string> endpoints_;
  std::function<Answer(const Query&)> answer_;
  std::map<JobKey, std::map<SourceId, std::string>> followers_;  // who hears of a job's next plan
  HugePages huge_pages_;
  Duration clock_offset_;
  NodeTime next_step_;
  NodeTime next_complaint_{};
};

}  // namespace waitline
