// Turns an address in an executable or library into function, file and line.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/node/user_files.hpp"
#include "core/site.hpp"

namespace waitline {

class Symbols {
 public:
  explicit Symbols(UserFiles files = {});
  ~Symbols();

  /// One place for the function at this address, and one for each that it was inlined into. Never empty.
  const std::vector<CodePlace>& resolve(const std::string& file, std::uint64_t address);
  /// Where the function at this address begins, or the address itself if that is unknown.
  std::uint64_t function_start(const std::string& file, std::uint64_t address);

 private:
  class Binary;

  Binary& binary(const std::string& file);

  UserFiles files_;
  std::map<std::string, std::unique_ptr<Binary>> binaries_;
};

/// A C++ or Fortran symbol as its author would write it, without the parameter list.
std::string readable_name(const std::string& symbol);

}  // namespace waitline
