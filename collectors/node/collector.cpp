#include "collectors/node/collector.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "collectors/node/kernel/watched_kernel.hpp"
#include "collectors/node/node_check.hpp"
#include "collectors/node/ring_finder.hpp"
#include "collectors/node/tree/launch.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/system.hpp"
#include "os/users.hpp"
#include "wire/ring/handover.hpp"

namespace waitline {
namespace {

/// A ring of the default size lasts this long at ten million calls a second.
constexpr Duration kLookAtRings = 10ms;
/// And this long at four million, which is about as many as one core can pass on.
constexpr Duration kLookAtQuietRings = 30ms;
/// Enough to measure the cycle counter's rate to about one part in 100,000.
constexpr Duration kCalibration = 5ms;
/// An aggregator that is up answers much sooner.
constexpr Duration kWaitForClock = 1s;
constexpr Duration kWaitForRanks = 2s;
constexpr Duration kKeepUndelivered = 10min;

/// Events that all jobs together may have waiting for the aggregators, before the largest users have to pause.
constexpr std::size_t kMaxEventsInAll = 4 * Outbox::kDefaultCapacity;
constexpr std::size_t kMaxRingsPerUser = 2048;

JobInfo describe_job(JobKey key, const ring::Identity& identity, std::string user) {
  const auto text = [](const auto& field) { return printable(ring::to_string(field)); };
  const std::string id = text(identity.job_id);
  return {
      key,
      id.empty() ? "unnamed" : id,
      text(identity.program),
      std::move(user),
      identity.ranks,
      text(identity.job_name),
      {text(identity.slurm_job), text(identity.slurm_step), text(identity.slurm_array_task), identity.slurm_restarts},
      identity.kind};
}

}  // namespace

Collector::Collector(Network& network, const CollectorSettings& settings)
    : intake_(settings.socket_name),
      uplink_(network, settings.aggregator, settings.node, combine(0, settings.socket_name)),
      only_user_(settings.only_user),
      tenure_(settings.tenure),
      socket_name_(settings.socket_name),
      blank_clocks_{TickMap(TickReading::take(TickSource::kMonotonic)),
                    TickMap(TickReading::take(TickSource::kCycleCounter))} {
  std::this_thread::sleep_for(kCalibration);
}

void Collector::turn(int wake_file, Duration at_most) {
  for (Handover& handover : intake_.take()) admit(handover);
  uplink_.pump();
  const bool behind = drain();
  admit_launched_tasks();
  uplink_.pump();
  queries_.pump(uplink_, node_now());
  const bool had_jobs = !jobs_.empty();
  forget_ended_jobs();
  if (!behind && !(had_jobs && jobs_.empty())) rest(wake_file, at_most);
}

void Collector::rest(int wake_file, Duration at_most) {
  std::vector<int> files = intake_.files();
  if (wake_file >= 0) files.push_back(wake_file);
  const bool is_quiet =
      std::ranges::all_of(jobs_, [now = node_now()](const auto& entry) { return entry.second->is_quiet(now); });
  const Duration between_looks = jobs_.empty() ? at_most : is_quiet ? kLookAtQuietRings : kLookAtRings;
  const NodeTime end = node_now() + at_most;
  while (!uplink_.wait(files, std::min(end - node_now(), between_looks))) {
    const NodeTime now = node_now();
    if (now >= end || std::ranges::any_of(jobs_, [&](const auto& entry) { return entry.second->is_due(now); })) return;
  }
}

void Collector::deliver(Duration at_most) {
  const NodeTime began = node_now();
  do {
    for (auto& [key, job] : jobs_) job->hurry();
    turn(-1, 2ms);
  } while (!jobs_.empty() && node_now() - began < (has_ranks() ? std::min(at_most, kWaitForRanks) : at_most));
}

void Collector::release() {
  for (auto& [key, source] : jobs_) source->release();
}

std::vector<WatchedCommand*> Collector::commands() const {
  std::vector<WatchedCommand*> found;
  for (const auto& [key, job] : jobs_) {
    if (auto* command = dynamic_cast<WatchedCommand*>(job.get())) found.push_back(command);
  }
  return found;
}

bool Collector::samples(pid_t process) const {
  return std::ranges::any_of(jobs_, [&](const auto& entry) { return entry.second->samples(process); });
}

void Collector::note_cancelled() {
  for (auto& [key, source] : jobs_) source->note_cancelled();
}

void Collector::end_commands(int wait_status) {
  for (WatchedCommand* command : commands()) command->end(wait_status);
}

void Collector::find_running_jobs() {
  std::vector<Handover> rings = find_rings_for(socket_name_);
  for_each_entry("/proc", [&](const std::filesystem::path& folder) {
    const auto process = static_cast<pid_t>(number_after(folder.filename().native(), ""));
    if (process > 0 && Launch(process).is_slurm_task_for(socket_name_)) admit_task(process, user_of(process), true);
  });
  for (Handover& ring : rings) admit(ring);
}

std::vector<pid_t> Collector::awake_ranks() const {
  std::vector<pid_t> processes;
  for (const auto& [key, source] : jobs_) {
    const auto* job = dynamic_cast<const WatchedJob*>(source.get());
    if (job == nullptr) continue;
    for (const WatchedRank& rank : job->ranks()) {
      if (rank.awake()) processes.push_back(rank.process());
    }
  }
  return processes;
}

bool Collector::has_ranks() const {
  return std::ranges::any_of(jobs_, [](const auto& entry) { return entry.second->running(); });
}

void Collector::admit(Handover& handover) {
  if (only_user_ && handover.user != *only_user_) return;
  if (!handover.ring && handover.reason == ring::kInvitation) {
    if (std::optional<Handover> fetched = find_ring(handover.process)) return admit(*fetched);
    return refuse("A rank in a user namespace is not watched: the collector may not look into its process.");
  }
  if (!handover.ring && (handover.reason == ring::kSuccess || handover.reason == ring::kFailure)) {
    for (auto& [key, job] : jobs_) job->note_exit(handover.process, handover.reason == ring::kSuccess);
    return;
  }
  if (!handover.ring && (handover.reason == ring::kPythonGreeting || handover.reason == ring::kTaskGreeting)) {
    if (handover.reason == ring::kTaskGreeting || Launch(handover.process).is_torch_rank())
      admit_task(handover.process, handover.user, false);
    return;
  }
  if (!handover.ring) return ring::is_query(handover.reason) ? answer(std::move(handover)) : refuse(handover.reason);
  try {
    admit_ring(handover);
  } catch (const ring::RingTaken& error) {
    // A rank that starts together with its collector is both found and handed over.
    if (tenure_ == Tenure::kLeased) refuse(std::string("A rank is not watched: ") + error.what() + ".");
  } catch (const std::runtime_error& error) {
    refuse(std::string("A process is not watched: ") + error.what() + ".");
  }
}

void Collector::answer(Handover query) {
  if (query.reason == std::string("GET ") + kNodePath)
    return QueryDesk::reply(query.connection, 200, NodeCheck::take(uplink_).text());
  std::string user = query.user == 0 ? "" : user_name(query.user);
  queries_.add(std::move(query), std::move(user));
}

void Collector::watch(pid_t process) {
  const Launch launch(process);
  if (launch.is_switched_off()) return;
  // Under a launcher, each task's own `waitline run` watches only that task.
  JobInfo job = launch.job();
  job.key = JobKey{random_id()};
  job.ranks = 1;
  open_command(job, WorldRank{0}, {user_of(process), process}, WatchedCommand::Origin::kAskedFor, false);
  admit_launched_tasks();
}

void Collector::admit_task(pid_t process, uid_t user, bool joins_late) {
  const Launch launch(process);
  const std::optional<Launch::Task>& task = launch.task();
  const bool is_taken = std::ranges::any_of(jobs_, [&](const auto& entry) { return entry.second->leads(process); });
  if (launch.is_switched_off() || is_taken || (!task && samples(process))) return;
  JobInfo job = launch.job();
  // With the user in the key, nobody can add a task to another's job. What an earlier collector saw stays a job apart.
  job.key = JobKey{combine(raw(job.key) + (joins_late ? 1 : 0), user)};
  open_command(job, task ? task->rank : WorldRank{0}, {user, process},
               launch.is_torch_rank() ? WatchedCommand::Origin::kTorchrun : WatchedCommand::Origin::kLauncher,
               joins_late);
}

void Collector::open_command(JobInfo job, WorldRank rank, UserFiles files, WatchedCommand::Origin origin,
                             bool joins_late) {
  try {
    job.user = user_name(files.user);
    set_aside_if_over(job.key, rank);
    check_room(job.user, !jobs_.contains(job.key), true);
    if (!jobs_.contains(job.key)) {
      give_to_kernel(job, files.process);
      jobs_[job.key] = std::make_unique<WatchedCommand>(uplink_.open(job), blank_clocks_, gpus_, files, origin);
    }
    if (auto* command = dynamic_cast<WatchedCommand*>(jobs_.at(job.key).get()))
      command->add(files.process, rank, joins_late);
  } catch (const std::runtime_error& error) {
    refuse(std::string("A process is not watched: ") + error.what() + ".");
  }
}

void Collector::admit_launched_tasks() {
  for (WatchedCommand* command : commands()) {
    for (const pid_t process : command->take_tasks()) admit_task(process, user_of(process), false);
    for (const auto& [process, group] : command->take_torch_ranks())
      open_command(command->job_of_torch_ranks(group.size), WorldRank{group.rank}, {user_of(process), process},
                   WatchedCommand::Origin::kTorchGroup, false);
  }
}

void Collector::give_to_kernel(const JobInfo& job, pid_t process) {
  for (auto& [key, other] : jobs_) {
    auto* kernel = dynamic_cast<WatchedKernel*>(other.get());
    if (kernel != nullptr && kernel->feed().job().user == job.user) kernel->claim_if_child(job.key, process);
  }
}

void Collector::admit_ring(const Handover& handover) {
  ring::Reader ring(handover.ring.get());
  const ring::Identity identity = ring.identity();
  if (identity.kind == JobKind::kPython) throw std::runtime_error("its ring is of no known kind");
  for (WatchedCommand* command : commands()) {
    if (!command->samples(handover.process)) continue;
    if (identity.kind == JobKind::kProgram) return command->add_team(std::move(ring), handover.process, tenure_);
    command->give_up(handover.process);
  }
  // A rank's or a kernel's child stays with it.
  if (identity.kind == JobKind::kProgram && samples(handover.process)) return;
  // With the user in the key, nobody can add a rank to another's job.
  const JobKey key{combine(raw(identity.job), handover.user)};
  set_aside_if_over(key, identity.rank);
  const std::string user = jobs_.contains(key) ? jobs_.at(key)->feed().job().user : user_name(handover.user);
  check_room(user, !jobs_.contains(key), false);
  if (!jobs_.contains(key)) {
    const JobInfo job = describe_job(key, identity, user);
    open(job, ring, handover);
    spdlog::info("watching job {}: {}, {}", job.id, job.program, counted(job.ranks, "rank"));
  }
  auto* job = dynamic_cast<WatchedJob*>(jobs_.at(key).get());
  if (job != nullptr && identity.kind != JobKind::kKernel) job->add(std::move(ring), handover.process, tenure_);
}

void Collector::set_aside_if_over(JobKey key, WorldRank rank) {
  if (!jobs_.contains(key) || !jobs_.at(key)->is_over_for(rank)) return;
  auto earlier = jobs_.extract(key);
  earlier.key() = JobKey{random_id()};
  jobs_.insert(std::move(earlier));
}

void Collector::check_room(const std::string& user, bool for_job, bool is_withheld) const {
  std::size_t all = 0;
  std::size_t jobs = 0;
  std::size_t rings = 0;
  for (const auto& [key, job] : jobs_) {
    if (job->feed().is_withheld() != is_withheld) continue;
    ++all;
    if (job->feed().job().user != user) continue;
    ++jobs;
    rings += job->rings();
  }
  if (for_job && all >= kMaxJobs)
    throw std::runtime_error("this collector has " + counted(kMaxJobs, "job") + " already");
  if (for_job && jobs >= kMaxJobsPerUser)
    throw std::runtime_error(user + " has " + counted(jobs, "job") + " here already");
  if (rings >= kMaxRingsPerUser) throw std::runtime_error(user + " has " + counted(rings, "rank") + " here already");
}

void Collector::open(const JobInfo& job, ring::Reader& ring, const Handover& handover) {
  if (job.kind == JobKind::kKernel) {
    jobs_[job.key] = std::make_unique<WatchedKernel>(uplink_.open(job), blank_clocks_, gpus_, std::move(ring),
                                                     UserFiles{handover.user, handover.process});
    return;
  }
  give_to_kernel(job, handover.process);
  jobs_[job.key] = std::make_unique<WatchedJob>(uplink_.open(job), blank_clocks_, gpus_,
                                                UserFiles{handover.user, handover.process}, cores_, price_);
}

void Collector::refuse(const std::string& reason) {
  // Anyone can send reasons, and must not be able to fill the log with them.
  if (refusals_.size() == kMaxNotes && node_now() < next_refusals_) return;
  if (refusals_.size() == kMaxNotes) refusals_.clear();
  if (refusals_.empty()) next_refusals_ = node_now() + 1min;
  if (refusals_.insert(reason).second) spdlog::warn("{}", reason);
}

std::set<std::string> Collector::users_over_their_share() const {
  std::size_t all = 0;
  for (const auto& [key, job] : jobs_) all += job->feed().outbox().weight();
  if (all < kMaxEventsInAll) return {};
  std::map<std::string, std::size_t> by_user;
  for (const auto& [key, job] : jobs_) by_user[job->feed().job().user] += job->feed().outbox().weight();
  std::set<std::string> users;
  for (const auto& [user, events] : by_user) {
    if (events >= kMaxEventsInAll / by_user.size()) users.insert(user);
  }
  return users;
}

bool Collector::drain() {
  const bool is_aligned = uplink_.clock().ready();
  if (jobs_.empty() || (!is_aligned && node_now() < uplink_.last_answer() + kWaitForClock)) return false;
  // Samples cannot wait for the aggregators to come back. A job on one node needs no clock but that node's.
  const auto has_clock = [&](const Source& job) { return is_aligned || job.feed().has_all_ranks(); };
  for (const TickSource source : {TickSource::kMonotonic, TickSource::kCycleCounter}) {
    const TickReading now = TickReading::take(source);
    const JobTime time = is_aligned ? uplink_.clock().to_job_time(now.time)
                                    : JobTime{std::chrono::system_clock::now().time_since_epoch()};
    for (auto& [key, job] : jobs_) {
      if (has_clock(*job)) job->follow(source, now, time);
    }
  }
  const std::set<std::string> paused = users_over_their_share();
  bool behind = false;
  for (auto& [key, job] : jobs_) {
    if (!has_clock(*job)) continue;
    // A job with nothing under way goes on, so that a user's small jobs stay current beside a flooding one.
    if (job->feed().outbox().backlog() > 0 && paused.contains(job->feed().job().user)) continue;
    behind = job->drain(node_now()) || behind;
  }
  return behind;
}

void Collector::forget_ended_jobs() {
  const bool unanswered = node_now() - uplink_.last_answer() > kKeepUndelivered;
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    const auto& [key, job] = *entry;
    const bool given_up = unanswered && !job->running();
    if (given_up) spdlog::warn("job {} has ended, and no aggregator took its last events", job->feed().job().id);
    if (!given_up && !job->feed().dismissed()) {
      ++entry;
      continue;
    }
    const JobKey ended = job->feed().job().key;
    entry = jobs_.erase(entry);
    uplink_.close(ended);
  }
}

}  // namespace waitline
