#include "collectors/node/symbols/debug_files.hpp"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <span>
#include <vector>

#include "collectors/node/symbols/debug_server.hpp"

namespace waitline {
namespace {

constexpr std::string_view kSystemFolder = "/usr/lib/debug";

bool belongs(const FileDescriptor& file, std::span<const unsigned char> build, std::uint32_t checksum) {
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  if (!elf) return false;
  if (const void* id = nullptr; !build.empty()) {
    const ssize_t size = dwelf_elf_gnu_build_id(elf.get(), &id);
    return size > 0 && std::ranges::equal(build, std::span(static_cast<const unsigned char*>(id), size));
  }
  std::size_t size = 0;
  const auto* bytes = reinterpret_cast<const Bytef*>(elf_rawfile(elf.get(), &size));
  return bytes != nullptr && crc32_z(0, bytes, size) == checksum;
}

}  // namespace

FileDescriptor DebugFiles::find(Dwfl_Module* module, const char* link, std::uint32_t checksum) const {
  const unsigned char* id = nullptr;
  GElf_Addr unused = 0;
  const int size = dwfl_module_build_id(module, &id, &unused);
  const std::span build(id, static_cast<std::size_t>(std::max(size, 0)));
  const std::string folder = path.substr(0, path.rfind('/'));
  std::vector<std::string> names;
  if (build.size() > 1) {
    for (const std::string& top : {std::string(kSystemFolder), folder, folder + "/.debug"})
      names.push_back(fmt::format("{}/.build-id/{:02x}/{:02x}.debug", top, build[0], fmt::join(build.subspan(1), "")));
  }
  if (link != nullptr) {
    for (const std::string& top : {folder, folder + "/.debug", std::string(kSystemFolder) + folder})
      names.push_back(top + "/" + link);
  }
  for (const std::string& root : files.roots()) {
    for (const std::string& name : names) {
      if (FileDescriptor file = name != path ? files.open(root + name, owner) : FileDescriptor();
          file && belongs(file, build, checksum))
        return file;
    }
  }
  // A service must not send other people's build ids anywhere.
  return files.user == geteuid() && !build.empty() ? fetch_debug_file(build) : FileDescriptor();
}

}  // namespace waitline
