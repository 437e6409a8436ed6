// What a process's environment says of how it was started.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "core/job_info.hpp"

namespace waitline {

class Launch {
 public:
  explicit Launch(pid_t process);

  /// Its rank, if torchrun has started it or an ancestor.
  [[nodiscard]] std::optional<WorldRank> torch_rank() const;
  /// Whether a launcher has started it as one of several tasks, so that it may call MPI later.
  [[nodiscard]] bool is_one_of_several() const;
  /// It starts the ranks, and then only waits.
  [[nodiscard]] bool is_torchrun() const;
  /// The processes of one rank have the same.
  [[nodiscard]] std::uint64_t mark() const;

  /// Of a script, or of all ranks of torchrun. It lacks the user.
  [[nodiscard]] JobInfo job() const;
  /// Its beginning, without the program's folder.
  [[nodiscard]] std::string command() const;
  [[nodiscard]] pid_t parent() const { return parent_; }

 private:
  [[nodiscard]] std::string variable(const std::string& name) const;
  [[nodiscard]] std::int64_t number(const std::string& name) const;
  [[nodiscard]] std::string program() const;

  pid_t process_;
  pid_t parent_;
  std::map<std::string, std::string> variables_;
  std::vector<std::string> words_;
};

}  // namespace waitline
