#include "daemon/storage/sources.hpp"

#include <sys/xattr.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "os/proc_files.hpp"
#include "os/users.hpp"

namespace waitline {
namespace {

constexpr std::uint32_t kLinesAround = 5;
constexpr std::size_t kSourceLineBytes = 200;
constexpr off_t kLargestSource = 8 << 20;
constexpr std::size_t kMostSources = 64;

/// It errs towards no: it grants nothing for a group, and nothing where an access list could deny.
bool could_read(std::optional<uid_t> user, const std::filesystem::path& file) {
  if (user == geteuid() || user == 0U) return true;
  for (std::filesystem::path path = file;; path = path.parent_path()) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0 || S_ISLNK(status.st_mode)) return false;
    const mode_t right = path == file ? S_IROTH : S_IXOTH;
    const mode_t needed = user == status.st_uid ? right << 6U : right | right << 3U;
    const auto has_list = [&](const char* name) { return getxattr(path.c_str(), name, nullptr, 0) > 0; };
    if ((status.st_mode & needed) != needed ||
        (user != status.st_uid && (has_list("system.posix_acl_access") || has_list("system.nfs4_acl"))))
      return false;
    if (path == path.root_path()) return true;
  }
}

nlohmann::json lines_around(const CodePlace& place, const Digest& report, std::optional<uid_t> viewer) {
  const FileDescriptor file = place.file.starts_with('/') ? open_regular_file(place.file) : FileDescriptor();
  struct stat status{};
  // Files in /proc have no size, and tell each reader something else.
  if (fstat(file.get(), &status) != 0 || status.st_size == 0 || status.st_size > kLargestSource) return {};
  const std::string opened = "/proc/self/fd/" + std::to_string(file.get());
  const std::filesystem::path real = std::filesystem::read_symlink(opened);
  struct stat named{};
  if (!could_read(viewer, real) || !could_read(user_id(report.user), real) || stat(real.c_str(), &named) != 0 ||
      named.st_ino != status.st_ino || named.st_dev != status.st_dev)
    return {};
  // Its lines may have moved, and none is better than a wrong one.
  if (report.started_at && status.st_mtime > *report.started_at)
    return {{"first_line", 0}, {"lines", nlohmann::json::array()}, {"changed", true}};
  const std::uint32_t first = std::max(place.line, kLinesAround + 1) - kLinesAround;
  std::vector<std::string> lines;
  std::ifstream text(opened);
  std::uint32_t number = 0;
  for (std::string line; number < place.line + kLinesAround && std::getline(text, line);) {
    if (++number < first) continue;
    std::string spaced;
    for (const char letter : line.substr(0, 2 * kSourceLineBytes))
      spaced += letter == '\t' ? "    " : std::string(letter == '\r' ? 0 : 1, letter);
    lines.push_back(printable(spaced, kSourceLineBytes));
  }
  if (number < place.line) return {};
  return {{"first_line", first}, {"lines", lines}, {"changed", false}};
}

}  // namespace

std::string sources_json(const Digest& report, std::optional<uid_t> viewer) {
  nlohmann::json sources = nlohmann::json::object();
  for (const Digest::Finding& finding : report.findings) {
    for (const CodePlace& place : finding.places) {
      const std::string key = place.file + ":" + std::to_string(place.line);
      if (place.line == 0 || sources.contains(key) || sources.size() == kMostSources) continue;
      if (nlohmann::json lines = lines_around(place, report, viewer); !lines.is_null()) sources[key] = std::move(lines);
    }
  }
  return sources.dump() + "\n";
}

}  // namespace waitline
