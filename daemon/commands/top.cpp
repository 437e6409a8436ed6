// `waitline top`: a running Waitline's jobs, refreshed in place.
#include <fmt/core.h>
#include <sys/ioctl.h>

#include <sstream>

#include "core/text.hpp"
#include "daemon/api/ask.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/launch/signals.hpp"

namespace waitline {
namespace {

/// Whatever the server is, its answer moves no cursor.
std::string lines_of(const TopOptions& options, std::size_t rows, std::size_t columns, std::string_view line_end) {
  std::istringstream answer(ask(options.ask, "GET", "/top"));
  std::string text;
  for (std::string line; rows-- > 0 && std::getline(answer, line);)
    text.append(printable(line, columns)).append(line_end);
  return text;
}

}  // namespace

int show_top(const TopOptions& options) {
  const std::string plain = lines_of(options, SIZE_MAX, SIZE_MAX, "\n");
  if (isatty(STDOUT_FILENO) == 0) return std::fputs(plain.c_str(), stdout) < 0 ? 1 : 0;

  const Signals signals{SIGINT, SIGTERM, SIGHUP, SIGWINCH};
  std::fputs("\033[?1049h\033[?25l", stdout);
  for (std::string last; signals.take().value_or(SIGWINCH) == SIGWINCH;
       signals.wait(std::max<Duration>(options.interval, 50ms))) {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 2) size = {24, 100};
    std::string footer = options.ask.server ? options.ask.server->text() : "Waitline";
    try {
      last = lines_of(options, size.ws_row - 1U, size.ws_col, "\033[K\n");
    } catch (const std::runtime_error& error) {
      footer = error.what();
    }
    fmt::print("\033[H{}\033[7m {}; Ctrl-C quits \033[0m\033[J", last, footer);
    std::fflush(stdout);
  }
  std::fputs("\033[?25h\033[?1049l", stdout);
  return 0;
}

}  // namespace waitline
