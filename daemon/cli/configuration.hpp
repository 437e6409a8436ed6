// Fills in the options that the command line has left out: from WAITLINE_ variables, and then from a TOML file.
//
// A key is an option's long name. In a command's own table it is for that command, and at the top for all that have it.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>

namespace waitline {

class ConfigurationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Configuration {
 public:
  /// The one that is given, or that WAITLINE_CONFIG names, or the system's if there is one. Otherwise empty.
  static std::string find_file(const std::string& given);

  /// Checks the keys of all commands. This and the next throw ConfigurationError, with file and line.
  Configuration(CLI::App& app, const std::string& file);

  /// Checks the values that it takes.
  void apply_to(CLI::App& command, const std::string& table) const;

 private:
  struct Setting {
    std::string place;
    std::vector<std::string> values;
  };
  class Reader;

  std::map<std::pair<std::string, std::string>, Setting> settings_;  // by table and key
};

/// The options that a command shows in its help, and that have a long name.
std::vector<const CLI::Option*> named_options(const CLI::App& command);
std::vector<const CLI::App*> shown_commands(const CLI::App& app);

}  // namespace waitline
