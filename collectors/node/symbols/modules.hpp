// The executables and libraries of one job. Each is the very file that a process has loaded, whatever has its name now,
// and stays open so that it can be read after it is deleted.
#pragma once

#include <sys/stat.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "collectors/node/symbols/frame_rules.hpp"
#include "collectors/node/symbols/symbols.hpp"
#include "os/memory_map.hpp"

namespace waitline {

class Module {
 public:
  /// Without a file, `problem` says why.
  Module(std::string path, FileDescriptor file, std::string problem, const UserFiles& files);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// A hash of its build id, or 0.
  std::uint64_t build();
  FrameRules& rules();
  Symbols& symbols();

  /// Whether its file has been written to since it was opened.
  [[nodiscard]] bool is_overwritten() const;
  /// Empty unless names were wanted of it, and it cannot be read.
  [[nodiscard]] std::string_view problem() const { return symbols_ ? std::string_view(problem_) : ""; }

 private:
  const FileDescriptor& unchanged_file();

  std::string path_;
  FileDescriptor file_;
  std::string problem_;
  UserFiles files_;
  struct stat opened_as_{};
  std::optional<std::uint64_t> build_;
  std::optional<FrameRules> rules_;
  std::unique_ptr<Symbols> symbols_;
};

class Modules {
 public:
  explicit Modules(UserFiles files = {}) : files_(files), unknown_("", {}, "", files) {}

  [[nodiscard]] uid_t user() const { return files_.user; }

  /// These live as long as this does.
  Module& mapped_by(pid_t process, const MappedFile& mapping);
  /// For a file that is no longer mapped. `build` is 0 if it had no build id.
  Module& named(const std::string& path, std::uint64_t build);

  /// "/a/app (Permission denied)", for each whose functions have no names for that reason.
  [[nodiscard]] std::vector<std::string> unreadable() const;

 private:
  Module& add(const std::string& path, FileDescriptor file, std::string problem);

  UserFiles files_;
  std::deque<Module> all_;
  Module unknown_;
  std::map<std::tuple<dev_t, ino_t, std::string>, Module*> by_inode_;
  std::map<std::pair<std::string, std::uint64_t>, Module*> by_name_;
};

}  // namespace waitline
