#include "collectors/node/ring_finder.hpp"

#include "os/proc_files.hpp"
#include "wire/ring/reader.hpp"

namespace waitline {
namespace {

template <class IsWanted>
void add_rings_of(pid_t process, std::vector<Handover>& rings, IsWanted is_wanted) {
  const std::string folder = "/proc/" + std::to_string(process);
  for_each_entry(folder + "/fd", [&](const std::filesystem::path& link) {
    std::error_code closed;
    if (!std::filesystem::read_symlink(link, closed).native().starts_with("/memfd:waitline-ring")) return;
    FileDescriptor ring(open(link.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    // A forked child has its parent's file, and a new ring gets its owner last.
    ring::Identity identity{};
    const std::string status = read_short(folder + "/status");
    std::string_view ids = std::string_view(status).substr(std::min(status.find("\nNSpid:") + 7, status.size()));
    std::int64_t own_id = 0;
    while (const std::int64_t id = take_number(ids)) own_id = id;
    if (own_id == 0 || pread(ring.get(), &identity, sizeof identity, 0) != sizeof identity || identity.owner != own_id)
      return;
    if (is_wanted(identity))
      rings.push_back({process, static_cast<uid_t>(number_after(status, "\nUid:")), std::move(ring)});
  });
}

}  // namespace

std::optional<Handover> find_ring(pid_t process) {
  std::vector<Handover> rings;
  add_rings_of(process, rings, [](const ring::Identity& identity) { return identity.kind != JobKind::kKernel; });
  return rings.empty() ? std::nullopt : std::optional(std::move(rings.front()));
}

std::vector<Handover> find_rings_for(const std::string& socket_name) {
  std::vector<Handover> rings;
  for_each_entry("/proc", [&](const std::filesystem::path& folder) {
    if (const auto process = static_cast<pid_t>(number_after(folder.filename().string(), "")))
      add_rings_of(process, rings,
                   [&](const ring::Identity& identity) { return ring::to_string(identity.socket) == socket_name; });
  });
  return rings;
}

}  // namespace waitline
