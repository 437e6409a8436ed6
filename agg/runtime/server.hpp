// Runs one aggregator on a real socket and a real clock.
#pragma once

#include <atomic>
#include <functional>

#include "agg/cluster/aggregator.hpp"
#include "agg/cluster/team.hpp"
#include "agg/runtime/bulletin.hpp"
#include "agg/runtime/huge_pages.hpp"
#include "os/file_descriptor.hpp"
#include "wire/link/sockets.hpp"

namespace waitline {

class Server {
 public:
  /// Any thread may reply, once.
  using Answerer = std::function<void(const Query&, const std::function<void(const Answer&)>& reply)>;

  /// `endpoints` says where collectors reach each aggregator. Only aggregator 0 has a coordinator and a bulletin.
  Server(Gateway& gateway, Team& team, Aggregator& aggregator, Coordinator* coordinator, Bulletin* bulletin,
         std::vector<std::string> endpoints, Answerer answer);

  /// Takes frames until the next step is due.
  void serve_until_step();
  void step();
  /// From now on, steps follow each other closely. Any thread may call it on aggregator 0.
  void hurry();
  [[nodiscard]] JobTime job_now() const;

 private:
  void take(const std::string& peer, Message& message);
  void take_announcement(const std::string& peer, const Announcement& announcement);
  void refuse(const std::string& peer, const BadFrame& frame);
  void publish_plans();
  void measure_usage();

  Gateway& gateway_;
  Team& team_;
  Aggregator& aggregator_;
  Coordinator* coordinator_;
  Bulletin* bulletin_;
  std::vector<std::string> endpoints_;
  Answerer answer_;
  std::map<JobKey, std::map<SourceId, std::string>> followers_;  // who hears of a job's next plan
  HugePages huge_pages_;
  FileDescriptor memory_file_;
  Duration clock_offset_;
  NodeTime next_step_;
  std::atomic<bool> is_hurried_ = false;
  NodeTime next_complaint_{};
};

}  // namespace waitline
