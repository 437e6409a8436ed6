#include "daemon/cli/configuration.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <numeric>

#include "core/text.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

constexpr const char* kSystemFile = "/etc/waitline/waitline.toml";

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    for (std::size_t index = 1, diagonal = row[0]++; index < row.size(); ++index) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == to[index - 1] ? 0 : 1);
      diagonal = std::exchange(row[index], std::min({replaced, row[index] + 1, row[index - 1] + 1}));
    }
  }
  return row.back();
}

template <class Value>
std::string nearest(const std::string& name, const std::map<std::string, Value>& valid) {
  return std::ranges::min_element(valid, {}, [&](const auto& entry) { return edit_distance(name, entry.first); })
      ->first;
}

bool is_setting(const CLI::Option* option) { return !option->check_lname("help") && !option->check_lname("config"); }

std::string variable_for(std::string key) {
  for (char& letter : key) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  return "WAITLINE_" + key;
}

}  // namespace

std::vector<const CLI::Option*> named_options(const CLI::App& command) {
  return command.get_options(
      [](const CLI::Option* option) { return !option->get_group().empty() && !option->get_lnames().empty(); });
}

std::vector<const CLI::App*> shown_commands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

class Configuration::Reader {
 public:
  Reader(const CLI::App& app, const std::string& file, Configuration& into) : file_(printable(file)), into_(into) {
    for (const CLI::App* command : shown_commands(app)) {
      if (command->get_option_no_throw("--config") == nullptr || command->get_name() == "doctor") continue;
      for (const CLI::Option* option : named_options(*command)) {
        const std::string& key = option->get_lnames().front();
        if (is_setting(option)) anywhere_.emplace(key, tables_[command->get_name()][key] = option);
      }
    }
    try {
      read_table("", toml::parse(read_file(file)), anywhere_);
    } catch (const toml::parse_error& error) {
      throw ConfigurationError(place_of(error.source()) + ": " + printable(error.description()));
    } catch (const std::system_error& error) {
      throw ConfigurationError(error.what());
    }
  }

 private:
  using Options = std::map<std::string, const CLI::Option*>;

  [[nodiscard]] std::string place_of(const toml::source_region& source) const {
    return fmt::format("{}:{}", file_, source.begin.line);
  }

  void read_table(const std::string& name, const toml::table& table, const Options& options) {
    for (const auto& [written, value] : table) {
      const std::string key = printable(written.str());
      const std::string place = place_of(written.source());
      if (name.empty() && value.is_table()) {
        if (!tables_.contains(key))
          throw ConfigurationError(
              fmt::format("{}: there is no table [{}]; the nearest is [{}]", place, key, nearest(key, tables_)));
        read_table(key, *value.as_table(), tables_.at(key));
      } else if (options.contains(key)) {
        into_.settings_[{name, key}] = {place, values_of(value, *options.at(key), fmt::format("{}: {}", place, key))};
      } else {
        throw ConfigurationError(fmt::format("{}: there is no key '{}'{}; the nearest is '{}'{}", place, key,
                                             name.empty() ? "" : " in [" + name + "]", nearest(key, options),
                                             home_of(key)));
      }
    }
  }

  [[nodiscard]] std::string home_of(const std::string& key) const {
    const auto home = std::ranges::find_if(tables_, [&](const auto& table) { return table.second.contains(key); });
    return home == tables_.end() ? "" : ", and [" + home->first + "] has it";
  }

  static std::vector<std::string> values_of(const toml::node& value, const CLI::Option& option,
                                            const std::string& subject) {
    if (option.get_expected_max() == 0) {
      if (!value.is_boolean()) throw ConfigurationError(subject + " needs true or false, without quotes");
      return {value.ref<bool>() ? "true" : "false"};
    }
    if (value.is_string()) return {value.ref<std::string>()};
    if (value.is_integer()) return {std::to_string(value.ref<std::int64_t>())};
    if (value.is_floating_point()) return {fmt::format("{}", value.ref<double>())};
    if (!value.is_array() || option.get_delimiter() == '\0')
      throw ConfigurationError(subject + " needs a number or a text in quotes");
    std::vector<std::string> values;
    for (const toml::node& element : *value.as_array())
      std::ranges::move(values_of(element, option, subject), std::back_inserter(values));
    return values.empty() ? std::vector<std::string>{""} : values;
  }

  std::string file_;
  Configuration& into_;
  std::map<std::string, Options> tables_;
  Options anywhere_;
};

std::string Configuration::find_file(const std::string& given) {
  if (!given.empty()) return given;
  if (const char* named = std::getenv("WAITLINE_CONFIG")) return named;
  return access(kSystemFile, R_OK) == 0 ? kSystemFile : "";
}

Configuration::Configuration(CLI::App& app, const std::string& file) {
  if (!file.empty()) Reader(app, file, *this);
}

void Configuration::apply_to(CLI::App& command, const std::string& table) const {
  for (const CLI::Option* shown : named_options(command)) {
    if (shown->count() > 0 || !is_setting(shown)) continue;
    const std::string& key = shown->get_lnames().front();
    auto found = settings_.find({table, key});
    if (found == settings_.end()) found = settings_.find({"", key});
    Setting setting = found != settings_.end() ? found->second : Setting{};
    if (const char* text = std::getenv(variable_for(key).c_str()); text != nullptr && *text != '\0')
      setting = {variable_for(key), {text}};
    if (setting.values.empty()) continue;
    try {
      command.get_option("--" + key)->add_result(setting.values)->run_callback();
    } catch (const CLI::Error& error) {
      const std::string_view cause = error.what();
      throw ConfigurationError(setting.place + ": " + printable(cause.substr(cause.starts_with("--") ? 2 : 0)));
    }
  }
}

}  // namespace waitline
