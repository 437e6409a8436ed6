// A process's time, calls and bytes by file. A sample in a system call has the descriptor in its registers, and so the
// path. The kernel counts the reads and writes of a process, and those are shared out by the samples.
#pragma once

#include "collectors/node/symbols/address_space.hpp"
#include "core/batch.hpp"
#include "core/course.hpp"

namespace waitline {

struct FileCall {
  enum class Kind : std::uint8_t { kRead, kWrite, kOnDescriptor, kOpen, kOnName, kFlush };

  /// Nothing unless the stack ends in one of the C library's calls on files.
  static std::optional<FileCall> in(const Unwound& stack);

  [[nodiscard]] bool takes_name() const { return kind == Kind::kOpen || kind == Kind::kOnName; }

  Kind kind = Kind::kRead;
  CallArguments arguments{};
};

class FileLog {
 public:
  /// Returns the traits that the sample then has: none if the call is on a pipe, a socket or a device.
  std::uint8_t add(pid_t process, const FileCall& call, const Sample& sample, NodeTime now);
  /// Books the time of MPI's calls on files, which the run's events show.
  void add_calls_of_mpi(Run& run, const std::function<bool(SiteId)>& is_on_file);
  /// Gives the run the losses and the holdups that its samples in calls on files stand for.
  void book(Run& run, std::uint32_t threads, NodeTime now);

  void append_to(std::vector<FileUse>& all) const;

 private:
  struct File {
    FileUse use;
    std::map<SiteId, Duration> sites;
    bool was_open = false;
    bool may_be_stale = true;  // only opens that had returned have given its name
  };
  /// The samples of a file's reads or writes since the process's counters were read.
  struct Share {
    double seconds = 0;
    double asked_for = 0;  // the bytes of a call, times those seconds
  };
  struct Process {
    std::string last_path;
    NodeTime last_descriptor{};
    std::array<std::int64_t, 4> counters{};
    NodeTime counted{};
    double calls_a_second = 0;
    std::map<std::pair<FileCall::Kind, std::string>, Share> shares;
  };

  File& file_at(const std::string& path, SiteId site, Duration time);
  void share_out(pid_t id, Process& process, NodeTime now);

  std::map<std::string, File> files_;
  std::map<pid_t, Process> processes_;
  std::string last_small_;  // the file of the last tiny call
};

}  // namespace waitline
