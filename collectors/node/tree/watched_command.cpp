#include "collectors/node/tree/watched_command.hpp"

#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenRuns = 80ms;
/// While this many are unacknowledged, the link is down or slow, and the samples are summed here.
constexpr std::size_t kMostUnderWay = 64;
/// One collector looks at all of a node's tasks, so beyond this many it looks less often.
constexpr std::size_t kTasksAtFullRate = 8;
/// By then, a script that only starts a job has called its launcher.
constexpr Duration kTimeToLaunch = 300ms;
/// Beside a job that it has started, it needs so much work of its own to be listed while it runs.
constexpr Duration kWorkBesideJob = 1s;
/// And so much to be in the final report.
constexpr Duration kWorkWorthReporting = 250ms;
/// A task may become a rank after its imports, or after reading its input.
constexpr Duration kTimeToCallMpi = 3s;

}  // namespace

WatchedCommand::WatchedCommand(Feed& feed, const TickMaps& clocks, GpuMonitor& gpus, UserFiles files, Origin origin)
    : Source(feed, clocks, gpus), namer_(files), origin_(origin), first_id_(feed.job().id), began_(node_now()) {
  feed_.withhold();
}

void WatchedCommand::add(pid_t process, WorldRank rank, bool joins_late) {
  if (!known_ranks_.insert(rank).second) return;
  const bool has_peers = is_of_torch() && feed_.job().ranks > 1;
  tasks_.emplace_back(rank, process, has_peers ? FamilySampler::Subject::kTorchRank : FamilySampler::Subject::kCommand,
                      namer_, FamilySampler::kPeriod * (1 + tasks_.size() / kTasksAtFullRate));
  course_.begin(process);
  gpus_.add(process, node_now());
  tasks_.back().gpu().has_peers = feed_.job().ranks > 1;
  end_order_.add(tasks_.back().family().root_handle());
  feed_.add_rank(rank);
  feed_.set_complete(false);
  if (joins_late) feed_.add_note({NoteKind::kJoinedLate});
}

bool WatchedCommand::samples(pid_t process) const {
  return !released_ &&
         std::ranges::any_of(tasks_, [&](const Task& task) { return task.sampler().family.includes(process); });
}

bool WatchedCommand::leads(pid_t process) const {
  return std::ranges::any_of(tasks_, [&](const Task& task) { return task.sampler().family.root() == process; });
}

void WatchedCommand::add_team(ring::Reader ring, pid_t process, Tenure tenure) {
  const auto task = std::ranges::find_if(tasks_, [&](Task& one) { return one.family().includes(process); });
  // The workers of a pool or of PyTorch are compared with each other, not with their own threads.
  if (task != tasks_.end() && !is_of_torch() && !task->family().is_below_python(process))
    task->add_team(std::move(ring), process, tenure);
}

void WatchedCommand::give_up(pid_t process) {
  for (Task& task : tasks_) {
    if (is_of_torch() || !task.family().includes(process)) continue;
    task.look(node_now(), false);
    task.family().give_up(process);
    task.told_status = 0;
    has_started_job_ = true;
  }
}

std::vector<pid_t> WatchedCommand::take_tasks() {
  std::vector<pid_t> all;
  for (Task& task : tasks_) std::ranges::copy(task.family().take_tasks(), std::back_inserter(all));
  has_started_job_ = has_started_job_ || !all.empty();
  return all;
}

std::map<pid_t, TorchGroup> WatchedCommand::take_torch_ranks() {
  std::map<pid_t, TorchGroup> all;
  for (Task& task : tasks_) {
    for (const auto& [process, group] : std::exchange(task.torch_ranks, {})) {
      if (origin_ == Origin::kTorchrun || !task.family().includes(process)) continue;
      // A rank's first process may have started the others, which its own task will find.
      task.family().give_up(process);
      all.emplace(process, group);
      task.told_status = 0;
      has_started_job_ = true;
    }
  }
  return all;
}

JobInfo WatchedCommand::job_of_torch_ranks(std::uint32_t ranks) const {
  JobInfo job = feed_.job();
  if (origin_ == Origin::kTorchGroup && ranks == job.ranks) return job;
  job.key = JobKey{combine(raw(job.key), ranks)};
  job.id = first_id_ + "-torch";
  std::tie(job.kind, job.ranks) = std::pair(JobKind::kPython, ranks);
  return job;
}

void WatchedCommand::end(int wait_status) {
  if (origin_ == Origin::kTorchrun) return;
  if (origin_ == Origin::kAskedFor) wait_status_ = wait_status;
  has_failed_ = wait_status != 0 && (origin_ == Origin::kAskedFor || running());
  released_ = true;
}

void WatchedCommand::note_exit(pid_t process, bool is_success) {
  for (Task& task : tasks_) {
    if (task.family().root() == process && !task.told_status) task.told_status = W_EXITCODE(is_success ? 0 : 1, 0);
  }
}

bool WatchedCommand::running() const {
  return !released_ &&
         std::ranges::any_of(tasks_, [](const Task& task) { return task.sampler().family.has_living_root(); });
}

bool WatchedCommand::is_quiet(NodeTime /*now*/) const {
  return std::ranges::all_of(tasks_, [](const Task& task) { return task.sampler().is_dormant(); });
}

bool WatchedCommand::is_due(NodeTime now) const {
  return (now >= next_turn_ && !(feed_.is_withheld() && is_quiet(now))) || tasks_.empty() ||
         std::ranges::any_of(tasks_, [&](const Task& task) {
           return task.sampler().is_due(now) && (task.sampler().family.has_living_root() || feed_.is_withheld());
         });
}

bool WatchedCommand::is_worth_showing(NodeTime now) const {
  WatchedTask::Doings most;
  for (const Task& task : tasks_) {
    most.own = std::max(most.own, task.doings.own);
    most.before_mpi = std::max(most.before_mpi, task.doings.before_mpi);
    most.has_launcher = most.has_launcher || task.doings.has_launcher;
    most.has_mpi = most.has_mpi || task.doings.has_mpi;
    if (task.has_team()) return true;
  }
  if (is_of_torch() || most.before_mpi > kTimeToCallMpi) return true;
  const bool may_call_mpi = feed_.job().ranks > 1 || !feed_.job().slurm.step.empty();
  const bool launches = has_started_job_ || most.has_launcher;
  if (!running() && !launches) return origin_ == Origin::kAskedFor || may_call_mpi || now > began_ + kTimeToLaunch;
  if (may_call_mpi && origin_ == Origin::kLauncher) return most.own > kTimeToCallMpi;
  if (launches) return most.own > (running() ? kWorkBesideJob : kWorkWorthReporting);
  return !most.has_mpi && now > began_ + kTimeToLaunch;
}

void WatchedCommand::publish() {
  JobInfo job = feed_.job();
  const WatchedTask::Doings& first = tasks_.front().doings;
  const bool is_python =
      tasks_.front().family().has_python(tasks_.front().family().root()) || 2 * first.in_python > first.own;
  if (!first.program.empty() && origin_ != Origin::kTorchGroup) job.program = first.program;
  if (is_python && !first.script.empty() && origin_ != Origin::kTorchGroup)
    std::tie(job.kind, job.program) = std::pair(JobKind::kPython, first.script);
  // The MPI job that its tasks may become keeps the launcher's name for it.
  if (origin_ == Origin::kLauncher && running() && (first.has_mpi || is_python)) job.id += "-tasks";
  feed_.publish(job);
  spdlog::info("watching job {}: {}", job.id, job.program);
}

void WatchedCommand::note_first_death(NodeTime now) {
  std::vector<Task*> ended;
  for (Task& task : tasks_) {
    if (task.has_ended && task.family().root_handle().has_ended()) ended.push_back(&task);
  }
  std::ranges::sort(ended, {}, [&](Task* task) { return end_order_.place_of(task->family().root()); });
  for (Task* task : ended) {
    task->family().note_ends(now);
    // A script that only tells its failure may have had a child killed, so that counts as an unknown end.
    const std::optional<int> own =
        task->told_status == 0 ? task->wait_status() : task->family().root_handle().wait_status();
    auto [death, status] = task->death(wait_status_ ? wait_status_ : own, now);
    death.at = job_time(now);
    // The end of a job that it has started is that job's to tell.
    if (status != 0 && !has_started_job_) course_.note_death(std::move(death), status);
  }
}

void WatchedCommand::tell_course(NodeTime now) {
  std::vector<CourseWatch::Share> shares;
  std::vector<FileUse> of_living;
  std::vector<FileUse> of_ended;
  for (const Task& task : tasks_) {
    shares.push_back({task.rank(), &task.memory(), task.cpu_time()});
    task.append_files(task.has_ended ? of_ended : of_living);
  }
  course_.tally(shares, now);
  note_first_death(now);
  course_.keep(of_ended);
  feed_.set_course(course_.with(std::move(of_living)));
}

bool WatchedCommand::has_ended_well(const Task& task) const {
  if (origin_ == Origin::kTorchrun) return task.wait_status() == 0;
  return !has_failed_ && (task.told_status == 0 || task.wait_status().value_or(0) == 0);
}

void WatchedCommand::send_runs(NodeTime now) {
  Chunk chunk;
  std::vector<Member> members = ended_members_;
  Duration counted = ended_counted_;
  Duration missing = ended_missing_;
  for (Task& task : tasks_) {
    Run& run = chunk.runs.emplace_back(task.close_run(now, clocks_));
    const bool lives = task.family().has_living_root();
    const bool has_succeeded = task.told_status == 0;
    // A task's last message may be read only after its end has been seen.
    const bool is_gone = !lives && (std::exchange(task.was_gone, true) || task.told_status);
    // Only whoever has asked for a command learns its status.
    task.has_ended = released_ || (is_gone && (origin_ != Origin::kAskedFor || has_succeeded));
    run.status->ended = task.has_ended;
    run.status->finalized = task.has_ended && (lives ? !has_failed_ : has_ended_well(task));
    if (!is_of_torch() && feed_.job().ranks > 1) run.activity.reset();
    for (const Note& note : task.notes) feed_.add_note(note);
    if (!task.sampling_problem.empty()) feed_.set_sampling_problem(task.sampling_problem);
    if (task.has_ended && task.doings.has_mpi && !has_started_job_ && !is_of_torch() && !released_)
      feed_.add_note({NoteKind::kNoMpiProcess});
    const std::vector<Member> own = task.members();
    members.insert(members.end(), own.begin(), own.end());
    counted += task.cpu_counted;
    missing += task.cpu_missing;
    if (!task.has_ended) continue;
    ended_members_.insert(ended_members_.end(), own.begin(), own.end());
    ended_counted_ += task.cpu_counted;
    ended_missing_ += task.cpu_missing;
  }
  if (course_.is_due(now) || std::ranges::any_of(tasks_, &Task::has_ended)) tell_course(now);
  keep_weightiest(members);
  keep_weightiest(ended_members_);
  feed_.set_members(std::move(members));
  if (missing > 0ns) {
    feed_.set_note({.kind = NoteKind::kUnseenCpuTime,
                    .count = static_cast<std::uint64_t>(100 * missing / counted),
                    .time = missing});
  } else {
    feed_.drop_note(NoteKind::kUnseenCpuTime);
  }
  chunk.sites = namer_.take_new();
  feed_.add(std::move(chunk));
  tasks_.remove_if([](const Task& task) { return task.has_ended; });
  feed_.set_complete(tasks_.empty());
}

void WatchedCommand::introduce_siblings() {
  std::unordered_map<CpuSet, Demand> demands;
  for (const Task& task : tasks_)
    demands[task.sampler().cpus()] = demands[task.sampler().cpus()] + task.sampler().demand();
  for (Task& task : tasks_)
    task.set_siblings(
        {demands[task.sampler().cpus()] - task.sampler().demand(), [this](pid_t process) { return samples(process); }});
}

void WatchedCommand::look_at_gpus(NodeTime now) {
  std::vector<GpuWatch::Rank> all;
  for (Task& task : tasks_) {
    all.push_back({[&task](pid_t process) { return task.family().includes(process); }, &task.gpu()});
    gpus_.has_started_job = gpus_.has_started_job || has_started_job_ || task.doings.has_launcher;
  }
  gpus_.look(all, now);
  course_.course.gpus = gpus_.gpus();
}

bool WatchedCommand::drain(NodeTime now) {
  if (feed_.job().ranks > 1) introduce_siblings();
  for (Task& task : tasks_) {
    if (task.sampler().is_due(now) || released_) task.look(now, released_);
  }
  if ((now < next_turn_ && !released_) || tasks_.empty()) return false;
  next_turn_ = now + kBetweenRuns;
  if (gpus_.is_due(now)) look_at_gpus(now);
  if (feed_.is_withheld() && is_worth_showing(now)) publish();
  if (feed_.is_withheld() && !running()) feed_.dismiss();
  if (!feed_.is_withheld() && feed_.outbox().backlog() < kMostUnderWay) send_runs(now);
  return false;
}

}  // namespace waitline
