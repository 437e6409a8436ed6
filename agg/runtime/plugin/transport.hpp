// What a team of aggregators needs of MPI. A plug-in has it for one binary interface, so the executable links none.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace waitline {

class Transport {
 public:
  virtual ~Transport() = default;

  /// Sends each other member its bytes, and returns when theirs have come.
  virtual std::vector<std::string> exchange(const std::vector<std::string>& sent) = 0;

  std::uint32_t rank = 0;
  std::uint32_t size = 0;
};

/// The plug-in's only export. It initialises MPI.
extern "C" [[gnu::visibility("default")]] Transport* waitline_open_transport();

}  // namespace waitline
