#include "daemon/launch/debug_packages.hpp"

#include "core/text.hpp"
#include "daemon/launch/child.hpp"
#include "exporters/text/profile_text.hpp"
#include "os/proc_files.hpp"

namespace waitline {
namespace {

/// The search takes some tenths of a second, which a short run must not wait for.
constexpr Duration kWorthSearching = 10s;

/// The beginning of what it prints, or nothing if it fails.
std::string answer_of(const std::vector<std::string>& command) {
  Pipe output;
  const FileDescriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  try {
    Child child(command, own_environment(), [&] {
      dup2(output.writing.get(), STDOUT_FILENO);
      for (const int file : {STDIN_FILENO, STDERR_FILENO}) dup2(nowhere.get(), file);
    });
    output.writing = FileDescriptor();
    std::array<char, 4096> text{};
    const bool has_answered = read(output.reading.get(), text.data(), text.size() - 1) > 0;
    output.reading = FileDescriptor();
    child.wait();
    return has_answered ? text.data() : "";
  } catch (const CannotExecute&) {
    return "";
  }
}

}  // namespace

void name_debug_packages(JobReport& report) {
  const std::string file = stripped_file(report);
  if (file.empty() || report.elapsed < kWorthSearching) return;
  const auto ends_name = [](const std::string& text, const char* ends) {
    return printable(text.substr(0, text.find_first_of(ends)), 100);
  };
  if (const std::string debian = answer_of({"dpkg-query", "--search", "*/bin/" + file, "*/lib/*/" + file});
      !debian.empty()) {
    report.debug_packages.push_back({file, ends_name(debian, ":, ") + "-dbgsym"});
  } else if (const std::string red_hat = answer_of({"rpm", "--query", "--queryformat", "%{NAME}\n", "--file",
                                                    (file.starts_with("lib") ? "/usr/lib64/" : "/usr/bin/") + file});
             !red_hat.empty() && red_hat.find(' ') == std::string::npos) {
    report.debug_packages.push_back({file, ends_name(red_hat, "\n") + "-debuginfo"});
  }
}

}  // namespace waitline
