#include "os/memory_map.hpp"

#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <fstream>
#include <sstream>

namespace waitline {

std::vector<MappedFile> mapped_files(pid_t process) {
  constexpr std::string_view kDeleted = " (deleted)";
  std::vector<MappedFile> files;
  std::ifstream list("/proc/" + std::to_string(process) + "/maps");
  std::istringstream fields;
  for (std::string line; std::getline(list, line);) {
    const std::size_t name = line.find_first_of("/[");
    if (name == std::string::npos) continue;
    MappedFile& file =
        files.emplace_back(MappedFile{.name = line.substr(name), .is_deleted = line.ends_with(kDeleted)});
    if (file.is_deleted) file.name.resize(file.name.size() - kDeleted.size());
    std::string rights;
    unsigned device = 0;
    unsigned part = 0;
    fields.str(line);
    ((fields >> std::hex >> file.begin).ignore() >> file.end >> rights >> file.offset >> device).ignore() >> part >>
        std::dec >> file.inode;
    file.device = makedev(device, part);
    file.is_code = rights.find('x') != std::string::npos;
  }
  return files;
}

// NOLINTBEGIN(performance-no-int-to-ptr): addresses in the other process
std::vector<char> read_memory(pid_t process, std::uint64_t address, std::size_t bytes) {
  std::vector<char> copy(bytes);
  const iovec own{copy.data(), bytes};
  const iovec other{reinterpret_cast<void*>(address), bytes};
  copy.resize(static_cast<std::size_t>(std::max<ssize_t>(0, process_vm_readv(process, &own, 1, &other, 1, 0))));
  return copy;
}

bool write_memory(pid_t process, std::uint64_t address, std::span<const char> bytes) {
  const iovec own{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec other{reinterpret_cast<void*>(address), bytes.size()};
  return process_vm_writev(process, &own, 1, &other, 1, 0) == static_cast<ssize_t>(bytes.size());
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace waitline
