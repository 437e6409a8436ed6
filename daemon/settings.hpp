// What the command line says, for each command.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/finding.hpp"
#include "wire/link/address.hpp"

namespace waitline {

struct HttpOptions {
  std::optional<Address> listen;
  bool allow_remote = false;
  std::string token_file;
  std::vector<std::string> see_all{"prometheus"};
  std::vector<std::string> host_names;
  bool wanted = true;
};

struct OutputOptions {
  std::string json_file;
  std::string html_file;
  std::string perfetto_file;
  std::string trace_parts;  // the folder in which aggregators write their parts of it
  bool no_clobber = false;
  bool quiet = false;
};

struct ArchiveOptions {
  std::string folder;
  std::string recorder_folder;
  Duration recorder_length = 10s;
  std::uint32_t recorder_mebibytes = 64;
  bool for_one_command = true;  // then the first archive lies in `folder` itself
};

struct Retention {
  std::uint32_t reports = 10'000;
  std::uint32_t days = 90;
  std::uint32_t days_in_index = 730;
};

enum class Partition : bool { kRolling, kBlock };
enum class Nodes : std::uint8_t { kAuto, kOne, kMany };

/// Less than the difference between two runs of most jobs.
inline constexpr double kBudgetOfService = 0.02;

struct TeamOptions {
  std::uint32_t aggregators = 1;
  Partition partition = Partition::kRolling;
  FindingSettings findings;
  std::optional<double> budget;
};

/// After the command of `waitline run` has ended, for collectors elsewhere to deliver and close.
inline constexpr Duration kGraceForOtherNodes = 5s;

/// Of any command that hosts aggregators. A team's members get all of it from their parent, through settings_file.hpp.
struct Settings {
  TeamOptions team;
  HttpOptions http;
  OutputOptions output;
  ArchiveOptions archives;

  // Of `run` and `attach`.
  std::vector<std::string> command;
  Nodes nodes = Nodes::kAuto;
  bool abort_on_deadlock = false;
  std::uint64_t steps = 0;  // that the job will make; 0 if unknown
  pid_t process = 0;        // or the kernel, for its daemon
  Duration length{};        // 0 for no limit

  // Of `replay`.
  std::string archive;
  std::uint32_t memory_mebibytes = 256;
  bool waits_only = false;

  // Of `aggregator`.
  Address link{.port = kDefaultLinkPort};
  std::string key_file;
  std::string allowed_keys;
  std::string state_folder;
  Retention retention;
  std::uint32_t whole_up_to = 128;
  Duration keep_ended = 5min;

  [[nodiscard]] bool is_service() const { return !archives.for_one_command; }
  /// Only a service has one unless asked, and only if it archives no events. 0 is no limit.
  [[nodiscard]] double budget() const {
    const bool keeps_all = !is_service() || !archives.folder.empty() || !archives.recorder_folder.empty();
    return team.budget.value_or(keeps_all ? 0 : kBudgetOfService);
  }
};

/// How a command reaches a running Waitline.
struct AskOptions {
  std::optional<Address> server;
  std::string socket_name;
};

/// A command asks, or reads the folder.
struct JobSource {
  AskOptions ask;
  std::string state_folder;
};

struct ReportOptions {
  JobSource source;
  std::string job;
  bool as_json = false;
  bool is_brief = false;
};

struct WasteOptions {
  JobSource source;
  std::map<std::string, std::string> fields;  // of /api/v1/waste
  std::uint32_t rows = 0;                     // 0 for the usual number
  std::string json_file;
  std::string csv_file;
};

struct DiffOptions {
  JobSource source;  // of a report that is named by its job
  std::vector<std::string> runs;
  std::string json_file;
  std::string html_file;
  bool is_weak = false;
  std::optional<double> fail_above;  // a share of the earlier length
};

struct SidecarOptions {
  std::string socket_name;
  std::string host;
  std::uint16_t port = 0;
};

struct TopOptions {
  AskOptions ask;
  Duration interval = 1s;
};

struct CollectorOptions {
  Address aggregator{.port = kDefaultLinkPort};
  std::string socket_name;
  std::string node;
  std::string key_file;
  std::string aggregator_key_file;
};

}  // namespace waitline
