// Aggregator ranks that Waitline starts for one command, with an mpirun of their own.
//
// Rank 0 answers through files in a private folder. It stops when its standard input ends, so it never outlives us.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "core/report.hpp"
#include "daemon/launch/child.hpp"
#include "daemon/launch/signals.hpp"
#include "daemon/settings.hpp"
#include "wire/link/link_key.hpp"

namespace waitline {

class PrivateTeam {
 public:
  /// `arguments` are those of the waitline command that each rank runs.
  PrivateTeam(std::vector<std::string> arguments, const TeamOptions& team, const HttpOptions& http,
              const std::optional<LinkKey>& key, const Signals& signals);
  /// For a service, whose ranks only write to its log.
  PrivateTeam(std::uint32_t count, const std::vector<std::string>& arguments, const Signals& signals);
  PrivateTeam(const PrivateTeam&) = delete;
  PrivateTeam& operator=(const PrivateTeam&) = delete;
  ~PrivateTeam();

  /// Waits for the answer of this name, and calls `meanwhile` now and then. Throws if the team ends without it.
  std::string await(const std::string& name, const std::function<void()>& meanwhile);
  [[nodiscard]] std::optional<std::string> peek(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> take(const std::string& name) const;
  std::optional<int> wait_status() { return launcher_->status(); }
  void ask_to_stop() { lifeline_ = FileDescriptor(); }

 private:
  class Folder {
   public:
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();

    std::filesystem::path path;
  };

  void launch(std::uint32_t count, const std::vector<std::string>& arguments, const Signals& signals, int log);

  Folder folder_;
  FileDescriptor lifeline_;
  std::optional<Child> launcher_;
};

/// The team's side.
class ParentLink {
 public:
  explicit ParentLink(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void answer(const std::string& name, const std::string& contents) const;
  /// Only rank 0 can tell.
  [[nodiscard]] static bool asks_to_stop();

 private:
  std::filesystem::path folder_;
};

}  // namespace waitline
