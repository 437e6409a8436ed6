#include "os/process_tree.hpp"

#include <algorithm>
#include <filesystem>

#include "os/proc_files.hpp"

namespace waitline {
namespace {

namespace fs = std::filesystem;

std::string folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

std::vector<pid_t> ids_in(const std::string& folder) {
  std::vector<pid_t> ids;
  for_each_entry(folder, [&](const fs::path& entry) {
    if (const auto id = static_cast<pid_t>(number_after(entry.filename().native(), ""))) ids.push_back(id);
  });
  return ids;
}

std::optional<ProcessStat> parse_stat(const std::string& text) {
  // The numbers that follow the state, as proc(5) lists them.
  enum Field : std::uint8_t {
    kParent = 0,
    kUser = 10,
    kKernel,
    kChildrenUser,
    kChildrenKernel,
    kThreads = 16,
    kStarted = 18
  };
  static const Duration tick = Duration{1s} / sysconf(_SC_CLK_TCK);
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == std::string::npos || open > close || close + 3 > text.size()) return std::nullopt;
  std::string_view rest = std::string_view(text).substr(close + 3);
  std::array<std::int64_t, kStarted + 1> fields{};
  for (std::int64_t& field : fields) field = take_number(rest);
  return ProcessStat{text.substr(open + 1, close - open - 1),
                     (text[close + 2] == 'Z' || text[close + 2] == 'X') && fields[kThreads] <= 1,
                     static_cast<pid_t>(fields[kParent]),
                     fields[kUser] * tick,
                     fields[kKernel] * tick,
                     (fields[kChildrenUser] + fields[kChildrenKernel]) * tick,
                     fields[kStarted]};
}

}  // namespace

std::optional<ProcessStat> ProcessStat::of(pid_t process) {
  return parse_stat(read_short(folder_of(process) + "/stat"));
}

std::optional<ProcessStat> ProcessStat::of_thread(pid_t process, pid_t thread) {
  return parse_stat(read_short(folder_of(process) + "/task/" + std::to_string(thread) + "/stat"));
}

uid_t user_of(pid_t process) {
  return static_cast<uid_t>(number_after(read_short("/proc/" + std::to_string(process) + "/status"), "\nUid:"));
}

Duration process_cpu_time(pid_t process) {
  timespec time{};
  if (clockid_t clock{}; clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration{time.tv_nsec};
}

std::vector<pid_t> threads_of(pid_t process) { return ids_in(folder_of(process) + "/task"); }

std::vector<pid_t> children_of(pid_t process) {
  static const bool kernel_lists_children = access("/proc/thread-self/children", R_OK) == 0;
  std::vector<pid_t> children;
  if (!kernel_lists_children) {
    children = ids_in("/proc");
    std::erase_if(children,
                  [&](pid_t other) { return ProcessStat::of(other).value_or(ProcessStat{}).parent != process; });
    return children;
  }
  for (const pid_t thread : threads_of(process)) {
    const std::string list = read_short(folder_of(process) + "/task/" + std::to_string(thread) + "/children");
    std::string_view rest = list;
    while (const auto child = static_cast<pid_t>(take_number(rest))) children.push_back(child);
  }
  return children;
}

std::vector<pid_t> family_of(pid_t process) {
  std::vector<pid_t> family{process};
  for (std::size_t index = 0; index < family.size(); ++index)
    std::ranges::copy(children_of(family[index]), std::back_inserter(family));
  return family;
}

}  // namespace waitline
