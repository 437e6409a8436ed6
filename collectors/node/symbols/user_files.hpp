// Opens the files that a job names, but has not mapped. A collector may be able to read more than the job's user, who
// must not learn the symbols of other people's files through it.
#pragma once

#include <sys/stat.h>

#include <array>
#include <string>

#include "os/proc_files.hpp"

namespace waitline {

struct UserFiles {
  uid_t user = geteuid();
  pid_t process = getpid();  // one of the job's

  /// A path may mean another file to the job than to us, as in a container. Its own meaning comes first.
  [[nodiscard]] std::array<std::string, 2> roots() const { return {"/proc/" + std::to_string(process) + "/root", ""}; }

  /// `publisher` is a further user whose files count, if all may read them.
  [[nodiscard]] FileDescriptor open(const std::string& name, uid_t publisher = 0) const {
    FileDescriptor file = open_regular_file(name);
    struct stat status{};
    if (user == geteuid() || user == 0 || fstat(file.get(), &status) != 0) return file;
    const bool is_public =
        (status.st_mode & S_IROTH) != 0 && ((publisher != 0 && status.st_uid == publisher) ||
                                            (status.st_uid == 0 && real_name(file).starts_with("/usr/")));
    return status.st_uid == user || is_public ? std::move(file) : FileDescriptor();
  }

 private:
  static std::string real_name(const FileDescriptor& file) {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file.get()), ignored);
  }
};

}  // namespace waitline
