// Finds the line of Python that takes new memory: the one that is seen while the process's page faults go up.
#pragma once

#include <map>

#include "core/ids.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

class PythonFaults {
 public:
  /// 0 ends the search, and forgets what it has found.
  void follow(pid_t process);
  [[nodiscard]] pid_t process() const { return process_; }

  /// Call these just before and just after its stack is read.
  void begin_look() { before_ = count(); }
  void end_look();
  /// Whether the last look has met page faults. Then the place that it has found is to be added.
  [[nodiscard]] bool has_met_faults() const { return has_met_faults_; }
  void add(SiteId place);

  /// None unless that growth is most of the memory that was taken meanwhile. Else a line that gives it back would be
  /// blamed.
  [[nodiscard]] SiteId keeper_of(std::uint64_t growth) const;

 private:
  [[nodiscard]] std::int64_t count() const;

  pid_t process_ = 0;
  FileDescriptor stat_;
  std::int64_t first_ = 0;
  std::int64_t before_ = 0;
  bool has_met_faults_ = false;
  std::map<SiteId, std::uint32_t> places_;
};

}  // namespace waitline
