// Opens the binaries that a job names. A collector may be able to read more than the job's user, who must not learn
// the symbols of other people's files through it.
#pragma once

#include <sys/stat.h>

#include <fstream>

#include "collectors/node/files.hpp"

namespace waitline {

struct UserFiles {
  uid_t user = geteuid();
  pid_t process = 0;  // one of the job's

  [[nodiscard]] FileDescriptor open(const std::string& name) const {
    FileDescriptor file = open_regular_file(name);
    struct stat status{};
    if (user == geteuid() || user == 0 || fstat(file.get(), &status) != 0) return file;
    const bool is_the_systems =
        status.st_uid == 0 && (status.st_mode & S_IROTH) != 0 && real_name(file).starts_with("/usr/");
    return status.st_uid == user || is_the_systems || is_mapped(real_name(file)) ? std::move(file) : FileDescriptor();
  }

 private:
  static std::string real_name(const FileDescriptor& file) {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file.get()), ignored);
  }

  [[nodiscard]] bool is_mapped(const std::string& name) const {
    std::ifstream list("/proc/" + std::to_string(process) + "/maps");
    for (std::string line; std::getline(list, line);) {
      if (const std::size_t start = line.find('/'); start != std::string::npos && line.substr(start) == name)
        return true;
    }
    return false;
  }
};

}  // namespace waitline
