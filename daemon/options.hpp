// What the command line says, for each command.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/time.hpp"
#include "wire/address.hpp"

namespace waitline {

struct HttpOptions {
  std::optional<Address> listen;
  bool allow_remote = false;
};

struct OutputOptions {
  std::string json_file;
  bool quiet = false;
};

struct RunOptions {
  HttpOptions http;
  OutputOptions output;
  std::vector<std::string> command;
};

struct ReplayOptions {
  HttpOptions http;
  OutputOptions output;
  std::string archive;
};

struct CollectorOptions {
  Address aggregator{.port = kDefaultLinkPort};
  std::string socket_name;
  std::string node;
};

struct AggregatorOptions {
  HttpOptions http;
  Address link{.port = kDefaultLinkPort};
  Duration keep_ended = 5min;
};

}  // namespace waitline
