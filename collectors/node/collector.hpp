// A node's collector: it takes the rings of every rank that starts there, and streams their events to the aggregators.
#pragma once

#include <map>
#include <set>
#include <string>

#include "collectors/node/query_desk.hpp"
#include "collectors/node/tree/watched_command.hpp"
#include "collectors/node/watched_job.hpp"

namespace waitline {

struct CollectorSettings {
  std::string socket_name;
  std::string aggregator;  // the endpoint of aggregator 0
  std::string node;
  std::optional<uid_t> only_user;
  Tenure tenure = Tenure::kOwn;
};

class Collector {
 public:
  Collector(Network& network, const CollectorSettings& settings);

  /// Does what is due, then sleeps until more is, `wake_file` becomes readable, or `at_most` has passed.
  void turn(int wake_file, Duration at_most);
  /// Goes on until every job has ended and is delivered, or the time is up. While ranks still run, which they may do
  /// for good, it gives up sooner.
  void deliver(Duration at_most);

  void rest(int wake_file, Duration at_most);
  /// Also for a process that was found, and has not come by itself.
  void admit(Handover& handover);
  /// Watches a process with all its descendants, whatever they run.
  void watch(pid_t process);
  /// The user has sent the job a signal to end it.
  void note_cancelled();
  /// That process has ended, so all that it has left behind is no longer watched.
  void end_commands(int wait_status);
  /// Takes up the rings and Slurm's tasks that an earlier collector had, or that began without one.
  void find_running_jobs();
  /// Leaves all jobs running, and unwatched. Call deliver() afterwards.
  void release();
  /// The processes whose probes record.
  [[nodiscard]] std::vector<pid_t> awake_ranks() const;

  /// Whether a rank of any job still runs.
  [[nodiscard]] bool has_ranks() const;
  /// Why processes were not watched.
  [[nodiscard]] const std::set<std::string>& refusals() const { return refusals_; }
  [[nodiscard]] NodeTime last_query() const { return queries_.last_query(); }

 private:
  void answer(Handover query);
  void admit_ring(const Handover& handover);
  void admit_task(pid_t process, uid_t user, bool joins_late);
  void open_command(JobInfo job, WorldRank rank, UserFiles files, WatchedCommand::Origin origin, bool joins_late);
  void admit_launched_tasks();
  [[nodiscard]] bool samples(pid_t process) const;
  [[nodiscard]] std::vector<WatchedCommand*> commands() const;
  void give_to_kernel(const JobInfo& job, pid_t process);
  /// Makes room for a job that has the key of an earlier one, as when a launcher gets the same port again.
  void set_aside_if_over(JobKey key, WorldRank rank);
  /// Jobs that are withheld have room of their own, so that they keep no other from being watched.
  void check_room(const std::string& user, bool for_job, bool is_withheld) const;
  void open(const JobInfo& job, ring::Reader& ring, const Handover& handover);
  [[nodiscard]] std::set<std::string> users_over_their_share() const;
  void refuse(const std::string& reason);
  bool drain();
  void forget_ended_jobs();

  RingIntake intake_;
  Uplink uplink_;
  std::optional<uid_t> only_user_;
  Tenure tenure_;
  std::string socket_name_;
  TickMaps blank_clocks_;
  CoreMeter cores_;
  EventPrice price_;
  GpuMonitor gpus_;
  std::map<JobKey, std::unique_ptr<Source>> jobs_;
  QueryDesk queries_;
  std::set<std::string> refusals_;
  NodeTime next_refusals_{};
};

}  // namespace waitline
