// Reads the command line and starts the command.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "daemon/commands.hpp"
#include "daemon/job_environment.hpp"
#include "daemon/rank_agent.hpp"
#include "exporters/otf2/python_calls.hpp"
#include "wire/link_key.hpp"
#include "wire/ring.hpp"

namespace waitline {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
/// As with env and timeout, so that it is not taken for the job's own status.
constexpr int kCouldNotRun = 125;

template <class Target>
void add_address(CLI::App& command, const std::string& name, Target& target, std::uint16_t port,
                 const std::string& help) {
  const auto parse = [&target, name, port](const std::string& text) {
    try {
      target = Address::parse(text, port);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  command.add_option_function<std::string>(name, parse, help)->type_name("HOST:PORT");
}

void add_seconds(CLI::App& command, const std::string& name, Duration& target, const std::string& help) {
  const auto parse = [&target, name](double value) {
    if (!(value >= 0 && value <= 1e9)) throw CLI::ValidationError(name, "needs a number of seconds from 0 to 1e9");
    target = from_seconds(value);
  };
  command.add_option_function<double>(name, parse, fmt::format("{} (default {})", help, seconds(target)))
      ->type_name("SECONDS");
}

void add_http(CLI::App& command, HttpOptions& http, const std::string& otherwise) {
  add_address(command, "--listen", http.listen, kDefaultHttpPort,
              "Where to serve reports and /metrics (" + otherwise + ")");
  command.add_flag("--allow-remote-http", http.allow_remote,
                   "Let --listen go beyond loopback, open to anyone who can reach it");
}

void add_output(CLI::App& command, OutputOptions& output) {
  command.add_option("--json", output.json_file, "Write the final report to this file")->type_name("FILE");
  command.add_option("--html", output.html_file, "Write it as a web page that needs no server")->type_name("FILE");
  command.add_flag("-q,--quiet", output.quiet, "Print only warnings and errors");
}

template <class Choice>
void add_choice(CLI::App& command, const std::string& name, Choice& target,
                const std::map<std::string, Choice>& choices, const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&target, choices](const std::string& text) { target = choices.at(text); }, help)
      ->check(CLI::IsMember(choices))
      ->type_name("");
}

void add_team(CLI::App& command, TeamOptions& team, bool starts_it) {
  if (starts_it) {
    command.add_option("--aggregators", team.aggregators, "Spread the analysis over this many processes (default 1)")
        ->check(CLI::Range(1U, kMaxAggregators).description(""))
        ->type_name("N");
  }
  add_choice(command, "--partition", team.partition, {{"rolling", Partition::kRolling}, {"block", Partition::kBlock}},
             "Give ranks to aggregators by who talks to whom (default), or in fixed blocks");
  command
      .add_option("--finding-share", team.findings.least_share,
                  "A finding costs at least this share of the job's recent time (default 0.05)")
      ->check(CLI::Range(0.001, 1.0).description(""))
      ->type_name("SHARE");
  add_seconds(command, "--finding-seconds", team.findings.least_time, "And at least this much, over all ranks");
  add_seconds(command, "--stall-after", team.findings.stall_after,
              "Call it a stall when all wait this long for a rank that stands still");
}

void add_parent(CLI::App& command, TeamOptions& team) { command.add_option("--parent", team.parent_folder)->group(""); }

void add_key(CLI::App& command, std::string& file) {
  command.add_option("--key", file, "From 'waitline keygen'; a link beyond loopback needs it")->type_name("FILE");
}

/// Services put a time on each line. The other commands share the terminal with the user's job, and say little.
void set_up_log(bool as_service) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("waitline"));
  spdlog::set_pattern(as_service ? "%Y-%m-%d %H:%M:%S %l: %v" : "waitline: %v");
  spdlog::set_level(as_service ? spdlog::level::info : spdlog::level::warn);
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "waitline " WAITLINE_VERSION);
    app_.require_subcommand(0, 1);
    add_run();
    add_attach();
    add_replay();
    add_top();
    add_collector();
    add_aggregator();
    add_kernel_commands();
    command("keygen", "Make a key for the links between collectors and aggregators",
            [this] {
              LinkKey::generate().write(file_);
              return 0;
            })
        .add_option("file", file_, "Where to write it")
        ->required();
    command("probe-path", "Print the library to put in LD_PRELOAD", [] { return std::puts(find_probe().c_str()) < 0; });
  }

  int execute(int argc, char** argv) {
    try {
      // All that follows "--" is the job's, even where it looks like an option of Waitline's.
      char** const end = argv + argc;
      char** const separator =
          argc > 1 && std::string_view(argv[1]) == "run" ? std::find(argv, end, std::string_view("--")) : end;
      app_.parse(static_cast<int>(separator - argv), argv);
      if (!chosen_) throw CLI::RequiredError("A command");
      if (run_command_->parsed()) {
        run_.command = run_command_->remaining();
        run_.command.insert(run_.command.end(), separator + (run_.command.empty() && separator != end ? 1 : 0), end);
        if (run_.command.empty())
          throw CLI::RequiredError("A command to watch, as in 'waitline run -- mpirun -n 4 ./app',");
        if (run_.command.front().starts_with('-')) throw CLI::ExtrasError({run_.command.front()});
      }
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      fmt::print(stderr, "waitline: {}\nSee 'waitline --help', or 'waitline COMMAND --help'.\n",
                 printable(error.what()));
      return kBadUsage;
    }
    try {
      return chosen_();
    } catch (const std::exception& error) {
      fmt::print(stderr, "waitline: {}\n", error.what());
      return run_command_->parsed() ? kCouldNotRun : kFailure;
    }
  }

 private:
  CLI::App& command(const std::string& name, const std::string& help, const std::function<int()>& action,
                    bool is_service = false) {
    return *app_.add_subcommand(name, help)->callback([this, action, is_service] {
      set_up_log(is_service);
      chosen_ = action;
    });
  }

  void add_run() {
    run_command_ =
        &command("run", "Watch a job: waitline run [OPTIONS] -- mpirun -n 4 ./app", [this] { return run_job(run_); });
    run_command_->prefix_command();
    add_output(*run_command_, run_.output);
    add_http(*run_command_, run_.http, "default 127.0.0.1:10477, or a free port");
    add_team(*run_command_, run_.team, true);
    add_choice(*run_command_, "--nodes", run_.nodes,
               {{"auto", Nodes::kAuto}, {"one", Nodes::kOne}, {"many", Nodes::kMany}},
               "Whether to follow mpirun to other nodes (default: if hosts are named or allocated)");
    run_command_->add_flag("--abort-on-deadlock", run_.abort_on_deadlock,
                           "End the job once it is certain that it cannot go on");
  }

  void add_attach() {
    CLI::App& attach = command("attach", "Watch a job that is running on this node, and leave it running",
                               [this] { return attach_to_job(attach_); });
    attach.add_option("pid", attach_.process, "The process id of its launcher, or of a rank")->required();
    add_seconds(attach, "--for", attach_.length, "How long to watch; with 0, until Ctrl-C or the job's end");
    add_output(attach, attach_.run.output);
    add_http(attach, attach_.run.http, "default 127.0.0.1:10477, or a free port");
    add_team(attach, attach_.run.team, true);
  }

  void add_replay() {
    CLI::App& replay = command("replay", "Analyse an OTF2 archive", [this] { return replay_archive(replay_); });
    replay.add_option("archive", replay_.archive, "Its anchor file, or the folder that holds it")->required();
    add_output(replay, replay_.output);
    add_http(replay, replay_.http, "default nowhere");
    add_team(replay, replay_.team, true);
    add_parent(replay, replay_.team);
    replay.add_flag("--waits-only", replay_.waits_only,
                    "Leave out blame and the critical path, which saves time and memory");
    replay
        .add_option("--memory", replay_.memory_mebibytes, "A larger archive is blamed in several windows (default 256)")
        ->check(CLI::Range(32U, 1U << 24U).description(""))
        ->type_name("MIB");
  }

  void add_top() {
    CLI::App& top = command("top", "Show the jobs, findings and worst ranks of a running Waitline",
                            [this] { return show_top(top_); });
    add_address(top, "address", top_.server, kDefaultHttpPort, "Where it listens (default 127.0.0.1:10477)");
    add_seconds(top, "--interval", top_.interval, "The time between refreshes");
  }

  /// For the Python package.
  void add_kernel_commands() {
    CLI::App& daemon = *command("kernel-daemon", "", [this] { return serve_kernel(kernel_); }).group("");
    daemon.add_option("--socket", kernel_.socket_name)->required();
    daemon.add_option("--kernel", kernel_.kernel)->required();
    add_http(daemon, kernel_.http, "default nowhere");
    command("write-calls", "",
            [this] {
              std::ios::sync_with_stdio(false);
              write_python_calls(std::cin, file_, host_name());
              return 0;
            })
        .group("")
        ->add_option("folder", file_)
        ->required();
  }

  void add_collector() {
    CLI::App& collector = command(
        "collector", "Stream the events of this node's ranks to the aggregators",
        [this] { return serve_as_collector(collector_); }, true);
    collector_.socket_name = ring::kDefaultSocket;
    collector_.node = host_name();
    add_address(collector, "--aggregator", collector_.aggregator, kDefaultLinkPort,
                "Aggregator 0 (default 127.0.0.1:10478)");
    add_key(collector, collector_.key_file);
    collector
        .add_option("--socket", collector_.socket_name,
                    "The name that ranks have in WAITLINE_SOCKET (default waitline)")
        ->type_name("NAME");
    collector.add_option("--node", collector_.node, "This node's name in reports (default the host name)")
        ->type_name("NAME");
  }

  void add_aggregator() {
    CLI::App& aggregator = command(
        "aggregator", "Analyse what collectors send, and serve the results",
        [this] { return serve_as_aggregator(aggregator_); }, true);
    add_http(aggregator, aggregator_.http, "default 127.0.0.1:10477");
    add_address(aggregator, "--link", aggregator_.link, kDefaultLinkPort,
                "Where collectors connect (default 127.0.0.1:10478)");
    add_key(aggregator, aggregator_.key_file);
    add_team(aggregator, aggregator_.team, false);
    add_parent(aggregator, aggregator_.team);
    aggregator
        .add_option("--whole-up-to", aggregator_.whole_up_to,
                    "Keep a job of at most this many ranks on one aggregator (default 128)")
        ->type_name("RANKS");
    add_seconds(aggregator, "--keep-ended", aggregator_.keep_ended, "How long an ended job's report and series stay");
  }

  CLI::App app_{"Waitline shows who waits in an MPI job, and for whom, while the job runs.", "waitline"};
  CLI::App* run_command_ = nullptr;
  std::function<int()> chosen_;
  std::string file_;
  RunOptions run_;
  AttachOptions attach_;
  ReplayOptions replay_;
  TopOptions top_;
  KernelDaemonOptions kernel_;
  CollectorOptions collector_;
  AggregatorOptions aggregator_;
};

}  // namespace
}  // namespace waitline

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in the definition of the options can throw here
int main(int argc, char** argv) {
  if (argc > 2 && std::string_view(argv[1]) == waitline::kAgentCommand)
    return waitline::become_rank({argv + 2, argv + argc});
  return waitline::CommandLine().execute(argc, argv);
}
