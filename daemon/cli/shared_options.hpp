// The options that several commands have.
#pragma once

#include "core/limits.hpp"
#include "daemon/cli/option_kinds.hpp"
#include "daemon/settings.hpp"
#include "wire/ring/ring.hpp"

namespace waitline {

inline void add_http(CLI::App& command, HttpOptions& http, const std::string& otherwise) {
  add_address(command, "--listen", http.listen, kDefaultHttpPort,
              "Where to serve reports and /metrics (" + otherwise + ")");
  command
      .add_option("--token-file", http.token_file,
                  "Whoever sends this bearer token sees all jobs; --listen beyond loopback needs it")
      ->type_name("FILE");
  command.add_flag("--allow-remote-http", http.allow_remote,
                   "Do without a token, and show all jobs to anyone who reaches the port");
  command
      .add_option("--see-all", http.see_all,
                  "Users on this host who see others' jobs too, beside root (default prometheus)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("USERS");
  command.add_option("--host-names", http.host_names, "Names under which a proxy on this host passes requests on")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAMES");
}

inline void add_output(CLI::App& command, OutputOptions& output) {
  command.add_option("--json", output.json_file, "Write the final report to this file")->type_name("FILE");
  command.add_option("--html", output.html_file, "Write it as a web page that needs no server")->type_name("FILE");
  command.add_option("--perfetto", output.perfetto_file, "Write every call, wait and message as a trace for Perfetto")
      ->type_name("FILE");
  command.add_flag("--no-clobber", output.no_clobber,
                   "If such a file exists and is no report, take a numbered name instead");
  command.add_flag("-q,--quiet", output.quiet, "Print only warnings and errors");
}

inline void add_team(CLI::App& command, TeamOptions& team) {
  add_count(command, "--aggregators", team.aggregators, {1, kMaxAggregators}, "N",
            "Spread the analysis over this many processes");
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

inline void add_budget(CLI::App& command, TeamOptions& team, const std::string& otherwise) {
  const auto parse = [&team](const std::string& text) {
    double share = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), share);
    if (error != std::errc{} || end != text.data() + text.size() || !(share == 0 || (share >= 0.001 && share <= 1)))
      throw CLI::ValidationError("--budget", "needs a share from 0.001 to 1, such as 0.02 for 2 %, or 0 for no limit");
    team.budget = share;
  };
  command
      .add_option_function<std::string>(
          "--budget", parse,
          "Analyse a job in stretches if its MPI calls would cost more than this share of its CPU time (" + otherwise +
              ")")
      ->type_name("SHARE");
}

inline void add_key(CLI::App& command, std::string& file) {
  command.add_option("--key", file, "From 'waitline keygen'; a link beyond loopback needs it")->type_name("FILE");
}

inline void add_archives(CLI::App& command, ArchiveOptions& archives, const std::string& help) {
  command.add_option("--otf2", archives.folder, help)->type_name("FOLDER");
  command
      .add_option("--recorder", archives.recorder_folder,
                  "Write a job's last seconds there as an archive, at a finding or on 'waitline record'")
      ->type_name("FOLDER");
  add_seconds(command, "--recorder-seconds", archives.recorder_length, "How much the recorder keeps");
  add_count(command, "--recorder-memory", archives.recorder_mebibytes, {1, 1U << 20U}, "MIB",
            "And at most this much on each aggregator");
}

inline void add_socket(CLI::App& command, std::string& name) {
  name = ring::kDefaultSocket;
  command.add_option("--socket", name, "The collector's name, which ranks have in WAITLINE_SOCKET (default waitline)")
      ->type_name("NAME");
}

inline void add_ask(CLI::App& command, AskOptions& ask, const std::string& name) {
  add_address(command, name, ask.server, kDefaultHttpPort,
              "Ask there by HTTP (default: this node's collector, and then 127.0.0.1:10477)");
  add_socket(command, ask.socket_name);
}

inline void add_collector_options(CLI::App& command, CollectorOptions& options) {
  options.node = host_name();
  add_address(command, "--aggregator", options.aggregator, kDefaultLinkPort, "Aggregator 0 (default 127.0.0.1:10478)");
  add_key(command, options.key_file);
  command
      .add_option("--aggregator-key", options.aggregator_key_file,
                  "The aggregators' public key (default: they have the same key as this)")
      ->type_name("FILE");
  add_socket(command, options.socket_name);
  command.add_option("--node", options.node, "This node's name in reports (default the host name)")->type_name("NAME");
}

}  // namespace waitline
