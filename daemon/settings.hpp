// What the command line says, for each command.
#pragma once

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
};

enum class Partition : bool { kRolling, kBlock };
enum class Nodes : std::uint8_t { kAuto, kOne, kMany };

struct TeamOptions {
  std::uint32_t aggregators = 1;
  Partition partition = Partition::kRolling;
  FindingSettings findings;
  std::string parent_folder;  // only in the ranks of a PrivateTeam
};

/// After the command of `waitline run` has ended, for collectors elsewhere to deliver and close.
inline constexpr Duration kGraceForOtherNodes = 5s;

struct RunOptions {
  TeamOptions team;
  Nodes nodes = Nodes::kAuto;
  HttpOptions http;
  OutputOptions output;
  ArchiveOptions archives;
  bool abort_on_deadlock = false;
  std::vector<std::string> command;
};

struct AttachOptions {
  RunOptions run;
  pid_t process = 0;
  Duration length{};  // 0 for no limit
};

struct ReplayOptions {
  TeamOptions team;
  HttpOptions http;
  OutputOptions output;
  std::string archive;
  std::uint32_t memory_mebibytes = 256;
  bool waits_only = false;
};

struct KernelDaemonOptions {
  HttpOptions http;
  std::string socket_name;
  pid_t kernel = 0;
};

/// How a command reaches a running Waitline.
struct AskOptions {
  std::optional<Address> server;
  std::string socket_name;
};

struct ReportOptions {
  AskOptions ask;
  std::string job;
  std::string state_folder;
  bool as_json = false;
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

struct AggregatorOptions {
  HttpOptions http;
  Address link{.port = kDefaultLinkPort};
  TeamOptions team;
  ArchiveOptions archives;
  std::string key_file;
  std::string allowed_keys;
  std::string state_folder;
  Retention retention;
  bool supervised = false;  // by a `waitline aggregator --aggregators N`
  std::uint32_t whole_up_to = 128;
  Duration keep_ended = 5min;
};

}  // namespace waitline
