// Turns an address in one executable or library into function, file and line.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collectors/node/symbols/debug_files.hpp"
#include "core/site.hpp"

struct Dwfl;

namespace waitline {

class SymbolTable;

class Symbols {
 public:
  /// Without a file, all its names are offsets.
  Symbols(const std::string& path, const FileDescriptor& file, const UserFiles& files);
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  /// One place for the function at this address, and one for each that it was inlined into. Never empty.
  const std::vector<CodePlace>& resolve(std::uint64_t address);

  /// The last of their functions. It leaves the debug information alone where a symbol will do, since that of the C
  /// library takes longer to unpack than a minute of sampling.
  const std::string& function_at(std::uint64_t address);

  /// Where the function at this address begins, or the address itself if that is unknown.
  [[nodiscard]] std::uint64_t function_start(std::uint64_t address) const;

  /// The beginning and the end of the function or variable of this name. It searches all of them.
  [[nodiscard]] std::optional<std::pair<std::uint64_t, std::uint64_t>> find(const std::string& name);

 private:
  [[nodiscard]] std::string offset(std::uint64_t address) const;
  /// Empty without one.
  std::string symbol_at(std::uint64_t address);
  std::vector<CodePlace> look_up(std::uint64_t address);

  std::string name_;
  DebugFiles debug_files_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  std::vector<std::uint64_t> starts_;
  std::unique_ptr<SymbolTable> table_;
  std::unordered_map<std::uint64_t, std::vector<CodePlace>> known_;
  std::unordered_map<std::uint64_t, std::string> functions_;
  std::unordered_map<std::string, std::optional<std::pair<std::uint64_t, std::uint64_t>>> found_;
};

/// A C++ or Fortran symbol as its author would write it, without the parameter list.
std::string readable_name(const std::string& symbol);

}  // namespace waitline
