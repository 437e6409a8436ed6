// Turns an address in an executable or library into function, file and line.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace waitline {

/// A place in a function. Without debug information, `file` is the library and offset, and `line` is 0.
struct CodePlace {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

class Symbols {
 public:
  Symbols();
  ~Symbols();

  /// One place for the function at this address, and one for each that it was inlined into. Never empty.
  const std::vector<CodePlace>& resolve(const std::string& file, std::uint64_t address);

 private:
  class Binary;

  std::map<std::string, std::unique_ptr<Binary>> binaries_;
};

/// A C++ or Fortran symbol as its author would write it, without the parameter list.
std::string readable_name(const std::string& symbol);

}  // namespace waitline
