#include "daemon/cli/shell_help.hpp"

#include <fmt/core.h>

#include "daemon/cli/configuration.hpp"

namespace waitline {
namespace {

constexpr std::string_view kManualPage = R"(.TH WAITLINE 1 "" "Waitline {version}"
.SH NAME
waitline \- show who waits in an MPI job, and for whom, while the job runs
.SH SYNOPSIS
.B waitline
.I COMMAND
.RI [ OPTIONS ]
.SH COMMANDS
{commands}.SH ENVIRONMENT
An option that is not given comes from WAITLINE_ and its name in capitals, as in WAITLINE_STALL_AFTER, and then from the configuration file.
.TP
.B WAITLINE_OFF
With 1, a job is not watched, even where the site preloads the probe.
.TP
.B WAITLINE_TOKEN
The bearer token for top, report and record.
.SH EXIT STATUS
2 for bad usage or configuration, and 1 for a failure. run has its command's status, 125 if it could not start, or 1 if only an output has failed.
.SH FILES
.TP
.I /etc/waitline/waitline.toml
The configuration.
.TP
.I /usr/share/doc/waitline/docs/
The manual.
)";

constexpr std::string_view kCompletion = R"(_waitline() {{
  local words index
  for ((index = 2; index < COMP_CWORD; index++)); do
    if [[ ${{COMP_WORDS[index]}} == -- ]]; then
      declare -F _command_offset >/dev/null && _command_offset $((index + 1))
      return
    fi
  done
  case $COMP_CWORD:${{COMP_WORDS[1]}}:$2 in
    1:*) words="{commands}--help --version" ;;
{options}  esac
  mapfile -t COMPREPLY < <(compgen -W "${{words:-}}" -- "$2")
}}
complete -o default -F _waitline waitline
)";

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) escaped += letter == '-' ? "\\-" : std::string(1, letter);
  return escaped;
}

}  // namespace

std::string manual_page(const CLI::App& app) {
  std::string commands;
  for (const CLI::App* command : shown_commands(app)) {
    commands += fmt::format(".SS {}\n{}\n", roff(command->get_name()), roff(command->get_description()));
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_group().empty() || option->check_lname("help")) continue;
      commands += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option->get_name(true, true)),
                              roff(option->get_type_name()), roff(option->get_description()));
    }
  }
  return fmt::format(kManualPage, fmt::arg("version", WAITLINE_VERSION), fmt::arg("commands", commands));
}

std::string bash_completion(const CLI::App& app) {
  std::string commands;
  std::string options;
  for (const CLI::App* command : shown_commands(app)) {
    commands += command->get_name() + " ";
    std::string words;
    for (const CLI::Option* option : named_options(*command)) words += " --" + option->get_lnames().front();
    options += fmt::format("    *:{}:-*) words=\"{}\" ;;\n", command->get_name(), words.substr(1));
  }
  return fmt::format(kCompletion, fmt::arg("commands", commands), fmt::arg("options", options));
}

}  // namespace waitline
