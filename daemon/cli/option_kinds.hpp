// Options of the kinds that CLI11 does not have.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "wire/link/address.hpp"

namespace waitline {

template <class Target>
void add_address(CLI::App& command, const std::string& name, Target& target, std::uint16_t port,
                 const std::string& help) {
  const auto parse = [&target, name, port](const std::string& text) {
    try {
      target = Address::parse(text, port);
    } catch (const UnknownHost&) {
      throw;
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  command.add_option_function<std::string>(name, parse, help)->type_name("HOST:PORT");
}

inline void add_seconds(CLI::App& command, const std::string& name, Duration& target, const std::string& help) {
  const auto parse = [&target, name](double value) {
    if (!(value >= 0 && value <= 1e9)) throw CLI::ValidationError(name, "needs a number of seconds from 0 to 1e9");
    target = from_seconds(value);
  };
  command.add_option_function<double>(name, parse, fmt::format("{} (default {})", help, seconds(target)))
      ->type_name("SECONDS");
}

template <class Choice>
void add_choice(CLI::App& command, const std::string& name, Choice& target,
                const std::map<std::string, Choice>& choices, const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&target, choices](const std::string& text) { target = choices.at(text); }, help)
      ->check(CLI::IsMember(choices))
      ->type_name("");
}

inline void add_count(CLI::App& command, const std::string& name, std::uint32_t& target,
                      std::pair<std::uint32_t, std::uint32_t> range, const std::string& unit, const std::string& help) {
  const auto parse = [&target, name, range](const std::string& text) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || value < range.first || value > range.second)
      throw CLI::ValidationError(name, fmt::format("needs a whole number from {} to {}", range.first, range.second));
    target = value;
  };
  command.add_option_function<std::string>(name, parse, fmt::format("{} (default {})", help, target))->type_name(unit);
}

}  // namespace waitline
