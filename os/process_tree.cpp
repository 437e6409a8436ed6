#include "os/process_tree.hpp"

#include <filesystem>
#include <map>

#include "os/proc_files.hpp"

namespace waitline {
namespace {

namespace fs = std::filesystem;

/// For kernels that keep no lists of children.
std::multimap<pid_t, pid_t> all_children() {
  std::multimap<pid_t, pid_t> children;
  for_each_entry("/proc", [&](const fs::path& folder) {
    const auto process = static_cast<pid_t>(number_after(folder.filename().string(), ""));
    if (process > 0) children.emplace(number_after(read_short(folder / "status"), "\nPPid:"), process);
  });
  return children;
}

}  // namespace

std::vector<pid_t> family_of(pid_t process) {
  static const bool kernel_lists_children = access("/proc/thread-self/children", R_OK) == 0;
  const std::multimap<pid_t, pid_t> children = kernel_lists_children ? std::multimap<pid_t, pid_t>{} : all_children();
  std::vector<pid_t> family{process};
  for (std::size_t index = 0; index < family.size(); ++index) {
    for (auto [child, end] = children.equal_range(family[index]); child != end; ++child)
      family.push_back(child->second);
    if (!kernel_lists_children) continue;
    for_each_entry("/proc/" + std::to_string(family[index]) + "/task", [&](const fs::path& thread) {
      const std::string list = read_short(thread / "children");
      std::string_view rest = list;
      while (const auto child = static_cast<pid_t>(take_number(rest))) family.push_back(child);
    });
  }
  return family;
}

}  // namespace waitline
