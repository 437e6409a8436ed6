// Reads the command line and starts the command.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "collectors/node/tree/launch.hpp"
#include "core/text.hpp"
#include "daemon/api/access.hpp"
#include "daemon/cli/configuration.hpp"
#include "daemon/cli/question_options.hpp"
#include "daemon/cli/shared_options.hpp"
#include "daemon/cli/shell_help.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/hosting/private_team.hpp"
#include "daemon/launch/job_environment.hpp"
#include "daemon/launch/rank_agent.hpp"
#include "daemon/launch/sidecar.hpp"
#include "daemon/launch/signals.hpp"
#include "exporters/otf2/python_calls.hpp"
#include "exporters/text/reason_text.hpp"
#include "wire/link/link_key.hpp"

namespace waitline {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
/// As with env and timeout, so that it is not taken for the job's own status.
constexpr int kCouldNotRun = 125;

/// Services put a time on each line. The other commands share the terminal with the user's job, and say little.
void set_log_style(bool as_service) {
  spdlog::set_pattern(!as_service                                ? "waitline: %v"
                      : std::getenv("JOURNAL_STREAM") != nullptr ? "%l: %v"
                                                                 : "%Y-%m-%d %H:%M:%S %l: %v");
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
    add_questions();
    add_collector();
    add_aggregator();
    add_tools();
    add_hidden_commands();
  }

  int execute(int argc, char** argv) {
    try {
      parse(argc, argv);
      configure(*app_.get_subcommands().front());
      return chosen_();
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      fmt::print(stderr, "waitline: {}\nSee 'waitline --help', or 'waitline COMMAND --help'.\n",
                 printable(error.what()));
      return kBadUsage;
    } catch (const ConfigurationError& error) {
      fmt::print(stderr, "waitline: {}\n", error.what());
      return kBadUsage;
    } catch (const std::exception& error) {
      // An unknown host too: a node may be up before its name server, and systemd gives up after bad usage.
      fmt::print(stderr, "waitline: {}\n", error.what());
      return app_.got_subcommand("run") ? kCouldNotRun : kFailure;
    }
  }

 private:
  void parse(int argc, char** argv) {
    // All that follows "--" is the job's, even where it looks like an option of Waitline's.
    char** const end = argv + argc;
    char** const separator =
        argc > 1 && std::string_view(argv[1]) == "run" ? std::find(argv, end, std::string_view("--")) : end;
    app_.parse(static_cast<int>(separator - argv), argv);
    if (!chosen_) throw CLI::RequiredError("A command");
    if (!app_.got_subcommand("run")) return;
    run_.command = app_.get_subcommand("run")->remaining();
    run_.command.insert(run_.command.end(), separator + (run_.command.empty() && separator != end ? 1 : 0), end);
    if (run_.command.empty())
      throw CLI::RequiredError("A command to watch, as in 'waitline run -- mpirun -n 4 ./app',");
    if (run_.command.front().starts_with('-')) throw CLI::ExtrasError({run_.command.front()});
  }

  void configure(CLI::App& command) {
    if (command.get_option_no_throw("--config") == nullptr) return;
    configuration_file_ = Configuration::find_file(configuration_file_);
    if (command.get_name() != "doctor") Configuration(app_, configuration_file_).apply_to(command, command.get_name());
  }

  /// The doctor has the collector's options, and checks those of all other commands too.
  int examine() {
    std::string problem;
    try {
      const Configuration configuration(app_, configuration_file_);
      configuration.apply_to(*app_.get_subcommand("doctor"), "collector");
      for (CLI::App* other : configurable_) {
        if (other->get_name() != "doctor" && other->get_name() != "collector")
          configuration.apply_to(*other, other->get_name());
      }
    } catch (const ConfigurationError& error) {
      problem = error.what();
    } catch (const UnknownHost& error) {
      problem = error.what();
    }
    return check_node(collector_, configuration_file_, problem);
  }

  CLI::App& command(const std::string& name, const std::string& help, const std::function<int()>& action,
                    bool is_service = false) {
    return *app_.add_subcommand(name, help)->callback([this, action, is_service] {
      spdlog::set_default_logger(spdlog::stderr_logger_mt("waitline"));
      set_log_style(is_service);
      chosen_ = action;
    });
  }

  CLI::App& configurable(CLI::App& command) {
    command
        .add_option("--config", configuration_file_,
                    "Take the other options from this TOML file (default /etc/waitline/waitline.toml)")
        ->type_name("FILE");
    return *configurable_.emplace_back(&command);
  }

  static void add_watching(CLI::App& command, Settings& options) {
    add_output(command, options.output);
    add_archives(command, options.archives, "Write all events there as an OTF2 archive");
    add_http(command, options.http, "default 127.0.0.1:10477, or a free port");
    add_team(command, options.team);
    add_budget(command, options.team, "default no limit");
  }

  void add_run() {
    CLI::App& run = configurable(command("run", "Watch any command: waitline run [OPTIONS] -- mpirun -n 4 ./app",
                                         [this] { return run_job(run_); }));
    add_watching(*run.prefix_command(), run_);
    add_choice(run, "--nodes", run_.nodes, {{"auto", Nodes::kAuto}, {"one", Nodes::kOne}, {"many", Nodes::kMany}},
               "With 'one', do not follow the job to other nodes, and open no port for them");
    run.add_flag("--abort-on-deadlock", run_.abort_on_deadlock, "End the job once it is certain that it cannot go on");
    run.add_option("--steps", run_.steps, "So many steps will the job make, so that its end can be foretold")
        ->check(CLI::Range(std::int64_t{1}, std::int64_t{1} << 50U).description(""))
        ->type_name("N");
  }

  void add_attach() {
    CLI::App& attach = configurable(command("attach", "Watch a job that is running on this node, and leave it running",
                                            [this] { return attach_to_job(attach_); }));
    attach.add_option("pid", attach_.process, "The process id of any program, of a launcher, or of a rank")->required();
    add_seconds(attach, "--for", attach_.length, "How long to watch; with 0, until Ctrl-C or the job's end");
    add_watching(attach, attach_);
    command("stacks", "Print where every thread of a process and of its descendants is",
            [this] { return show_stacks(attach_.process); })
        .add_option("pid", attach_.process, "Its process id")
        ->required();
  }

  void add_replay() {
    CLI::App& replay =
        configurable(command("replay", "Analyse an OTF2 archive", [this] { return replay_archive(replay_); }));
    replay.add_option("archive", replay_.archive, "Its anchor file, or the folder that holds it")->required();
    add_output(replay, replay_.output);
    add_http(replay, replay_.http, "default nowhere");
    add_team(replay, replay_.team);
    replay.add_flag("--waits-only", replay_.waits_only,
                    "Leave out blame and the critical path, which saves time and memory");
    add_count(replay, "--memory", replay_.memory_mebibytes, {32, 1U << 24U}, "MIB",
              "A larger archive is blamed in several windows");
  }

  void add_questions() {
    CLI::App& top = configurable(command("top", "Show the jobs, findings and worst ranks of a running Waitline",
                                         [this] { return show_top(top_); }));
    add_ask(top, top_.ask, "address,--at");
    add_seconds(top, "--interval", top_.interval, "The time between refreshes");

    CLI::App& report = configurable(
        command("report", "Show the report of a job that runs or has ended", [this] { return show_report(report_); }));
    report.add_option("id", report_.job, "The job's id, or Slurm's for all its steps; without it, list the reports");
    report
        .add_flag("--brief", report_.is_brief, "Print a few lines on all steps of Slurm's job, as for its owner's mail")
        ->needs("id")
        ->excludes(report.add_flag("--as-json", report_.as_json, "Print the JSON report"));
    add_job_source(report, report_.source);

    add_waste_options(configurable(command("waste", "Rank jobs, users, programs, causes or nodes by lost core time",
                                           [this] { return show_waste(waste_); })),
                      waste_);
    add_diff_options(configurable(command("diff", "Compare runs: did a change help, and how does a program scale?",
                                          [this] { return compare_reports(diff_); })),
                     diff_);

    CLI::App& record = configurable(command("record", "Have the flight recorder write a job's last seconds",
                                            [this] { return request_recording(record_, operand_); }));
    record.add_option("id", operand_, "The job's id")->required();
    add_ask(record, record_, "--at");
  }

  void add_collector() {
    add_collector_options(configurable(command(
                              "collector", "Stream the events of this node's ranks to the aggregators",
                              [this] { return serve_as_collector(collector_); }, true)),
                          collector_);
  }

  void add_aggregator() {
    const auto serve = [this] { return serve_as_aggregator(aggregator_); };
    CLI::App& aggregator =
        configurable(command("aggregator", "Analyse what collectors send, and serve the results", serve, true));
    add_http(aggregator, aggregator_.http, "default 127.0.0.1:10477");
    add_address(aggregator, "--link", aggregator_.link, kDefaultLinkPort,
                "Where collectors connect (default 127.0.0.1:10478)");
    add_key(aggregator, aggregator_.key_file);
    aggregator
        .add_option("--allow", aggregator_.allowed_keys,
                    "Also take collectors whose public key is in a *.pub file there")
        ->type_name("FOLDER");
    aggregator.add_option("--state", aggregator_.state_folder, "Keep checkpoints and ended jobs' reports there")
        ->type_name("FOLDER");
    add_count(aggregator, "--keep-reports", aggregator_.retention.reports, {0, 1'000'000}, "N",
              "How many reports to store");
    add_count(aggregator, "--keep-days", aggregator_.retention.days, {1, 36'500}, "DAYS", "And for how long");
    add_count(aggregator, "--keep-index-days", aggregator_.retention.days_in_index, {1, 36'500}, "DAYS",
              "How long a job stays in the list and the rankings, beyond its report");
    add_seconds(aggregator, "--keep-ended", aggregator_.keep_ended,
                "How long an ended job stays on the page and in /metrics");
    add_archives(aggregator, aggregator_.archives, "Write an OTF2 archive of each job there");
    add_team(aggregator, aggregator_.team);
    add_budget(aggregator, aggregator_.team, "default 0.02, but no limit with archives; 0 is none");
    add_count(aggregator, "--whole-up-to", aggregator_.whole_up_to, {0, kMaxRanks}, "RANKS",
              "Keep a job of at most this many ranks on one aggregator");
  }

  void add_tools() {
    add_collector_options(configurable(command("doctor", "Check this node, and say how to mend what is wrong",
                                               [this] { return examine(); })),
                          collector_);
    CLI::App& keygen = command("keygen", "Make a key for the links between collectors and aggregators", [this] {
      wants_token_ ? write_new_token(operand_) : LinkKey::generate().write(operand_);
      return 0;
    });
    keygen.add_option("file", operand_, "Where to write it; its public half goes to FILE.pub")->required();
    keygen.add_flag("--token", wants_token_, "Make a bearer token for --token-file instead");
    command("explain", "Say what a finding's reason means, and what to try", [this] {
      return std::fputs(explain(operand_).c_str(), stdout) < 0;
    }).add_option("reason", operand_, "As in more_work; without it, list all");
    command("probe-path", "Print the library to put in LD_PRELOAD", [] { return std::puts(find_probe().c_str()) < 0; });
  }

  /// For the Python package, `waitline run` and the build.
  void add_hidden_commands() {
    const auto hidden = [&](const std::string& name, const std::function<int()>& action) -> CLI::App& {
      return *command(name, "", action).group("");
    };
    CLI::App& daemon = hidden("kernel-daemon", [this] { return serve_kernel(kernel_, operand_); });
    daemon.add_option("--socket", operand_)->required();
    daemon.add_option("--kernel", kernel_.process)->required();
    add_http(daemon, kernel_.http, "default nowhere");
    hidden("write-calls",
           [this] {
             std::ios::sync_with_stdio(false);
             write_python_calls(std::cin, operand_, host_name());
             return 0;
           })
        .add_option("folder", operand_)
        ->required();
    const auto join_team = [this] {
      const ParentLink parent(operand_);
      const Settings settings = parent.settings();
      if (settings.archive.empty()) set_log_style(true);
      return (settings.archive.empty() ? serve_in_team : replay_for_parent)(settings, parent);
    };
    hidden(kTeamMemberCommand, join_team).add_option("folder", operand_)->required();
    CLI::App& sidecar = hidden("sidecar", [this] { return serve_as_sidecar(sidecar_); });
    sidecar.add_option("socket", sidecar_.socket_name)->required();
    sidecar.add_option("host", sidecar_.host)->required();
    sidecar.add_option("port", sidecar_.port)->required();
    hidden("manual-page", [this] { return std::fputs(manual_page(app_).c_str(), stdout) < 0; });
    hidden("bash-completion", [this] { return std::fputs(bash_completion(app_).c_str(), stdout) < 0; });
  }

  CLI::App app_{"Waitline shows who waits in a job, and for whom, while the job runs.", "waitline"};
  std::vector<CLI::App*> configurable_;
  std::function<int()> chosen_;
  std::string configuration_file_;
  std::string operand_;
  bool wants_token_ = false;
  Settings run_;
  Settings attach_;
  Settings replay_;
  TopOptions top_;
  ReportOptions report_;
  WasteOptions waste_;
  DiffOptions diff_;
  AskOptions record_;
  Settings kernel_;
  SidecarOptions sidecar_;
  CollectorOptions collector_;
  Settings aggregator_;
};

}  // namespace
}  // namespace waitline

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in the definition of the options can throw here
int main(int argc, char** argv) {
  if (argc > 2 && std::string_view(argv[1]) == waitline::kAgentCommand)
    return waitline::become_rank({argv + 2, argv + argc});
  waitline::survive_file_size_limit();
  return waitline::CommandLine().execute(argc, argv);
}
