// `waitline run`: a collector and the aggregators around one command, which must not notice them.
#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include "collectors/node/collector.hpp"
#include "core/text.hpp"
#include "daemon/api/web.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/hosting/analysis.hpp"
#include "daemon/launch/child.hpp"
#include "daemon/launch/debug_packages.hpp"
#include "daemon/launch/open_mpi.hpp"
#include "daemon/launch/sidecar.hpp"
#include "daemon/launch/signal_witness.hpp"
#include "daemon/launch/slurm.hpp"
#include "daemon/storage/archives/archivist.hpp"
#include "daemon/storage/kept_report.hpp"
#include "daemon/storage/one_report.hpp"
#include "daemon/storage/report_output.hpp"
#include "daemon/storage/trace_parts.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kWaitForDelivery = 20s;
constexpr Duration kTimeForJobToEnd = 15s;

/// The command may be a script, which would not pass a signal on to its launcher.
void signal_family(pid_t command, int signal) {
  for (const pid_t process : family_of(command)) kill(process, signal);
}

class Watch {
 public:
  explicit Watch(const Settings& options)
      : options_(options),
        witness_(signals_),
        link_(options.team, options.nodes != Nodes::kOne),
        network_(link_.keys()),
        socket_name_(fmt::format("waitline-{:016x}", random_id())),
        analysis_(start_analysis(network_, link_, options, signals_)),
        collector_(network_, {socket_name_, analysis_->local_endpoint, node_name(), geteuid(), Tenure::kOwn}) {}

  /// Returns the command's wait status, or in place of a success 1 if an output has failed.
  int run() {
    Environment environment = own_environment();
    add_probe(environment, socket_name_);
    earlier_ = earlier_run_of(options_);
    if (const std::uint64_t steps = options_.steps > 0 ? options_.steps : earlier_.steps; steps > 0)
      environment["WAITLINE_STEPS"] = std::to_string(steps);
    slurm::add_time_limit(environment);
    if (slurm::is_on_only_node(environment)) slurm::add_prolog(environment);
    if (link_.key && link_.spans_nodes) reach_other_nodes(environment, *link_.key);
    if (!options_.output.quiet) spdlog::warn("live at {}", analysis_->url);

    Child job(options_.command, environment, [&] { signals_.restore(); });
    // From here on, nothing that goes wrong in Waitline may end the wait for the job, or change its status.
    attempt([&] {
      raise_file_limit();
      collector_.watch(job.id());
      while (!job.status()) {
        collector_.turn(signals_.file(), 1s);
        pass_on_signals(job);
        act_on_news(job);
      }
      collector_.end_commands(job.wait());
      collector_.deliver(kWaitForDelivery);
    });
    while (!job.status()) {
      signals_.wait(1s);
      pass_on_signals(job);
    }
    output_.attempt([&] { report(job.wait()); });
    return job.wait() == 0 && output_.has_failed() ? W_EXITCODE(1, 0) : job.wait();
  }

 private:
  static void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      spdlog::error("{}", error.what());
    }
  }

  /// The command may be a script, so every launcher is prepared for.
  void reach_other_nodes(Environment& environment, const LinkKey& key) {
    const std::uint16_t port = Address::parse(analysis_->endpoint, 0).port;
    has_agent_ = open_mpi::add_agent(environment, socket_name_, port, key);
    if (slurm::has_other_nodes(environment))
      attempt([&] { sidecar_.emplace(SidecarOptions{socket_name_, host_name(), port}, key, signals_); });
    if (sidecar_ && sidecar_->is_everywhere()) slurm::add_prolog(environment);
  }

  void pass_on_signals(const Child& job) {
    while (const std::optional<int> signal = signals_.take()) {
      if (*signal == SIGINT || *signal == SIGTERM || *signal == SIGHUP || *signal == SIGQUIT)
        collector_.note_cancelled();
      if (*signal != SIGCHLD && !witness_.saw(*signal)) job.signal(*signal);
    }
  }

  void act_on_news(const Child& job) {
    for (const News& news : analysis_->take_news()) {
      const bool is_deadlock = news.finding.reason == Reason::kDeadlock && news.finding.active;
      output_.show(news);
      if (!is_deadlock || !options_.abort_on_deadlock || aborted_) continue;
      spdlog::warn("ending the job, as --abort-on-deadlock asks");
      aborted_ = node_now();
      collector_.note_cancelled();
      signal_family(job.id(), SIGTERM);
    }
    if (aborted_ && node_now() > *aborted_ + kTimeForJobToEnd) signal_family(job.id(), SIGKILL);
  }

  [[nodiscard]] JobReport report_of_nothing(int wait_status) const {
    JobReport report{.job = {.id = "none", .program = printable(base_name(options_.command.front()))},
                     .state = wait_status == 0 ? JobState::kFinished : JobState::kAborted};
    if (collector_.refusals().empty())
      report.notes.push_back({wait_status == 0 ? NoteKind::kNoMpiProcess : NoteKind::kFailedBeforeMpi});

    return report;
  }

  void report(int wait_status) {
    if (sidecar_) sidecar_->finish();
    std::vector<JobReport> reports = analysis_->finish();
    join_steps(reports);
    if (reports.empty()) reports.push_back(report_of_nothing(wait_status));
    for (JobReport& report : reports) {
      // How a launcher's tasks have ended is known only from its own status.
      if (reports.size() == 1 && wait_status != 0 && has_only_samples(report.job.kind) &&
          report.state == JobState::kFinished) {
        report.state = JobState::kAborted;
        report.notes.push_back({NoteKind::kNoExit});
      }
      name_debug_packages(report);
      report.command = hash_of_command(options_.command);
      if (report.state == JobState::kFinished && report.job.program == earlier_.program &&
          report.job.ranks == earlier_.ranks)
        report.earlier = earlier_.finished;
      auto place = report.notes.begin();
      for (const std::string& cause : collector_.refusals()) place = report.notes.insert(place, {.subject = cause}) + 1;
      if (collector_.has_ranks() && report.state != JobState::kFinished)
        report.notes.push_back({NoteKind::kStillRunning});
      if (report.ranks_seen() == report.job.ranks) continue;
      if (!link_.spans_nodes) {
        report.notes.push_back({NoteKind::kOnlyThisNode});
      } else if (!has_agent_) {
        report.notes.push_back({.kind = NoteKind::kUnusableAgentPath, .subject = printable(own_executable().string())});
      }
    }

    output_.write(std::move(reports), stderr);
    for (const News& news : analysis_->take_news()) {
      if (!news.message.empty()) output_.show(news);
    }
  }

  const Settings& options_;
  Output output_{options_.output};
  Signals signals_{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
  SignalWitness witness_;
  OwnLink link_;
  Network network_;
  std::string socket_name_;
  std::unique_ptr<Analysis> analysis_;
  Collector collector_;
  std::optional<Sidecar> sidecar_;
  KeptRun earlier_;
  bool has_agent_ = false;
  std::optional<NodeTime> aborted_;
};

}  // namespace

int run_job(const Settings& options) {
  check_http(options.http);
  check_output(options.output, options.archives);
  check_archives(options.archives);
  int wait_status = 0;
  try {
    const TraceParts parts(options.output.perfetto_file);
    Settings with_parts = options;
    with_parts.output.trace_parts = parts.folder();
    wait_status = Watch(with_parts).run();
  } catch (const CannotExecute& error) {
    spdlog::error("{}", error.what());
    return error.exit_status();
  }
  return end_like(wait_status);
}

}  // namespace waitline
