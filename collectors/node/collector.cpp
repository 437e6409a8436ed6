#include "collectors/node/collector.hpp"

#include <pwd.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "collectors/node/kernel/watched_kernel.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "wire/ring_handover.hpp"
#include "wire/system.hpp"

namespace waitline {
namespace {

/// A ring of the default size lasts this long at ten million calls a second.
constexpr Duration kLookAtRings = 10ms;
/// Enough to measure the cycle counter's rate to about one part in 100,000.
constexpr Duration kCalibration = 5ms;
constexpr Duration kWaitForRanks = 2s;
constexpr Duration kKeepUndelivered = 10min;

std::string user_name(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? printable(found->pw_name) : std::to_string(user);
}

}  // namespace

Collector::Collector(Network& network, const CollectorSettings& settings)
    : intake_(settings.socket_name),
      uplink_(network, settings.aggregator, settings.node),
      only_user_(settings.only_user),
      clocks_{TickMap(TickReading::take(TickSource::kMonotonic)),
              TickMap(TickReading::take(TickSource::kCycleCounter))} {
  std::this_thread::sleep_for(kCalibration);
}

void Collector::turn(int wake_file, Duration at_most) {
  for (Handover& handover : intake_.take()) admit(handover);
  uplink_.pump();
  const bool behind = drain();
  uplink_.pump();
  queries_.pump(uplink_, node_now());
  const bool had_jobs = !jobs_.empty();
  forget_ended_jobs();
  if (behind || (had_jobs && jobs_.empty())) return;
  std::vector<int> files = intake_.files();
  if (wake_file >= 0) files.push_back(wake_file);
  uplink_.wait(files, jobs_.empty() ? at_most : std::min(at_most, kLookAtRings));
}

void Collector::deliver(Duration at_most) {
  const NodeTime began = node_now();
  do {
    for (auto& [key, job] : jobs_) job->hurry();
    turn(-1, 2ms);
  } while (!jobs_.empty() && node_now() - began < (has_ranks() ? std::min(at_most, kWaitForRanks) : at_most));
}

void Collector::release() {
  for (auto& [key, source] : jobs_) {
    if (auto* job = dynamic_cast<WatchedJob*>(source.get())) job->release();
  }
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

void Collector::admit(Handover& handover, bool leased) {
  if (only_user_ && handover.user != *only_user_) return;
  if (!handover.ring && handover.reason.starts_with(ring::kQueryPrefix)) {
    std::string user = handover.user == 0 ? "" : user_name(handover.user);
    return queries_.add(std::move(handover), std::move(user));
  }
  if (!handover.ring) return refuse(handover.reason);
  try {
    ring::Reader ring(handover.ring.get());
    const ring::Identity& identity = ring.identity();
    // With the user in the key, nobody can add a rank to another's job.
    const JobKey key{combine(raw(identity.job), handover.user)};
    const bool is_kernel = identity.is_kernel;
    if (!jobs_.contains(key)) {
      if (jobs_.size() == kMaxJobs)
        throw std::runtime_error("this collector has " + counted(kMaxJobs, "job") + " already");
      const std::string id = printable(ring::to_string(identity.job_id));
      const JobInfo job{key, id.empty() ? "unnamed" : id, printable(ring::to_string(identity.program)),
                        user_name(handover.user), identity.ranks};
      open(job, ring, handover.process);
      spdlog::info("watching job {}: {}, {}", job.id, job.program, counted(job.ranks, "rank"));
    }
    auto* job = dynamic_cast<WatchedJob*>(jobs_.at(key).get());
    if (job != nullptr && !is_kernel) job->add(std::move(ring), handover.process, leased);
  } catch (const ring::RingTaken& error) {
    // A rank that starts together with its collector is both found and handed over.
    if (leased) refuse(std::string("A rank is not watched: ") + error.what() + ".");
  } catch (const std::runtime_error& error) {
    refuse(std::string("A process is not watched: ") + error.what() + ".");
  }
}

void Collector::open(const JobInfo& job, ring::Reader& ring, pid_t process) {
  if (ring.identity().is_kernel) {
    jobs_[job.key] = std::make_unique<WatchedKernel>(uplink_, uplink_.open(job), std::move(ring), process);
    return;
  }
  for (auto& [key, other] : jobs_) {
    if (auto* kernel = dynamic_cast<WatchedKernel*>(other.get())) kernel->claim_if_child(job.key, process);
  }
  jobs_[job.key] = std::make_unique<WatchedJob>(uplink_.open(job));
}

void Collector::refuse(const std::string& reason) {
  if (refusals_.size() == kMaxNotes) refusals_.clear();
  if (refusals_.insert(reason).second) spdlog::warn("{}", reason);
}

bool Collector::drain() {
  if (jobs_.empty() || !uplink_.clock().ready()) return false;
  const bool restarted = std::exchange(clock_instance_, uplink_.instance()) != uplink_.instance();
  for (const TickSource source : {TickSource::kMonotonic, TickSource::kCycleCounter}) {
    const TickReading now = TickReading::take(source);
    if (restarted) clocks_.at(raw(source)).restart();
    clocks_.at(raw(source)).follow(now, uplink_.clock().to_job_time(now.time));
  }
  bool behind = false;
  for (auto& [key, job] : jobs_) behind = job->drain(node_now(), clocks_) || behind;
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
    const JobKey ended = key;
    entry = jobs_.erase(entry);
    uplink_.close(ended);
  }
}

}  // namespace waitline
