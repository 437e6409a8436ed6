// A collector's side of the protocol: it aligns the clock, announces jobs, follows their plans and delivers events.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "wire/link/clock_sync.hpp"
#include "wire/link/outbox.hpp"
#include "wire/link/sockets.hpp"

namespace waitline {

/// One job's way to the aggregators.
class Feed {
 public:
  Feed(const JobInfo& job, const std::string& node, std::uint64_t post);

  void add_rank(WorldRank rank);
  void add_note(const Note& note);
  /// In place of the one of its kind, whose figures are older.
  void set_note(const Note& note);
  void drop_note(NoteKind kind);
  void set_members(std::vector<Member> members) { announcement_.members = std::move(members); }
  void set_course(Course course) { announcement_.course = std::move(course); }
  void set_cost(double cost) { announcement_.cost = cost; }
  void add(Chunk chunk);
  /// The aggregators then hear nothing of the job until it is published, under the same key, or never if it is
  /// dismissed.
  void withhold() { withheld_ = true; }
  void publish(const JobInfo& job);
  void dismiss() { dismissed_ = true; }
  [[nodiscard]] bool is_withheld() const { return withheld_; }
  void set_sampling_problem(const std::string& problem) { announcement_.sampling_problem = problem; }
  /// Says whether every rank has ended and all its events were added.
  void set_complete(bool complete) { complete_ = complete; }

  [[nodiscard]] const JobInfo& job() const { return announcement_.job; }
  [[nodiscard]] bool has_all_ranks() const { return announcement_.ranks.size() == job().ranks; }
  [[nodiscard]] const Outbox& outbox() const { return outbox_; }
  /// The latest that the aggregators have ordered. It may be over, or yet to begin.
  [[nodiscard]] const Pause& pause() const { return pause_; }
  /// The aggregators have all they want of it.
  [[nodiscard]] bool dismissed() const { return dismissed_; }

 private:
  friend class Uplink;

  Announcement announcement_;
  Outbox outbox_;
  std::vector<Site> sites_;  // all so far, for aggregators that have restarted
  Pause pause_;
  NodeTime next_announcement_{};
  bool withheld_ = false;
  bool complete_ = false;
  bool dismissed_ = false;
};

class Uplink {
 public:
  Uplink(Network& network, const std::string& endpoint, std::string node, std::uint64_t post = 0);

  /// The feed lives until close(). Its job gets another key where an earlier job has had this one.
  Feed& open(JobInfo job);
  void close(JobKey job) { feeds_.erase(job); }

  /// Sends a frame to aggregator 0 once, if the link takes it.
  bool tell(const std::string& frame) { return connections_.front()->send(frame); }
  std::vector<Answer> take_answers() { return std::exchange(answers_, {}); }

  /// Takes what has arrived and sends what is due. Never blocks.
  void pump();
  /// Sleeps until there is input on a link or one of the files, or a ping is due. False if the time is up first.
  bool wait(std::span<const int> files, Duration at_most);

  [[nodiscard]] const ClockSync& clock() const { return clock_; }
  [[nodiscard]] NodeTime last_answer() const { return last_pong_; }
  [[nodiscard]] const std::string& endpoint() const { return endpoints_.front(); }

 private:
  void take(AggregatorRank from, Message& message);
  /// All nodes try the same keys in the same order.
  [[nodiscard]] JobKey first_free(JobKey key) const;
  void take_next_key(JobKey taken);
  void take_pong(const Pong& pong);
  void take_plan(const PlanNotice& notice);
  void announce(Feed& feed, NodeTime now);
  Connection* connection(AggregatorRank aggregator);
  void watch_silence(NodeTime now);

  Network& network_;
  std::string node_;
  std::uint64_t post_;
  std::vector<std::string> endpoints_;
  std::vector<std::unique_ptr<Connection>> connections_;  // by aggregator, made on first use
  std::map<JobKey, Feed> feeds_;
  std::vector<Answer> answers_;
  ClockSync clock_;
  std::uint64_t instance_ = 0;  // changes when the aggregators restart, and with them their clock
  NodeTime next_ping_{};
  NodeTime last_pong_;
  NodeTime last_pump_;
  NodeTime next_lookup_{};
  bool warned_of_silence_ = false;
  std::string last_complaint_;
};

}  // namespace waitline
