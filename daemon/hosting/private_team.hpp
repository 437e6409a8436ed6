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

inline constexpr const char* kTeamMemberCommand = "team-member";

class PrivateTeam {
 public:
  /// A service's ranks write to its log.
  PrivateTeam(Settings settings, const std::optional<LinkKey>& key, const Signals& signals);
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

  Folder folder_;
  FileDescriptor lifeline_;
  std::optional<Child> launcher_;
};

/// The team's side.
class ParentLink {
 public:
  explicit ParentLink(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] Settings settings() const;
  void answer(const std::string& name, const std::string& contents) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace waitline
