#include "collectors/node/symbols/debug_server.hpp"

#include <dlfcn.h>

#include <future>
#include <vector>

#include "os/system.hpp"

namespace waitline {
namespace {

/// The rings fill while the collector waits, so all downloads together get no longer.
constexpr Duration kWaitForDownloads = 1s;

FileDescriptor download(void* library, const std::vector<unsigned char>& build) {
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto find =
      reinterpret_cast<int (*)(void*, const unsigned char*, int, char**)>(dlsym(library, "debuginfod_find_debuginfo"));
  const std::unique_ptr<void, void (*)(void*)> client(
      begin(), reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end")));
  const int file = client ? find(client.get(), build.data(), static_cast<int>(build.size()), nullptr) : -1;
  return file >= 0 ? FileDescriptor(file) : FileDescriptor();
}

}  // namespace

FileDescriptor fetch_debug_file(std::span<const unsigned char> build) {
  static const char* const servers = std::getenv("DEBUGINFOD_URLS");
  static void* const library =
      servers != nullptr && *servers != '\0' ? dlopen("libdebuginfod.so.1", RTLD_NOW) : nullptr;
  static Duration patience = kWaitForDownloads;
  // Where the servers are out of reach, the first download has used it up.
  if (library == nullptr || patience <= 0ns) return {};
  std::packaged_task<FileDescriptor()> task(
      [id = std::vector(build.begin(), build.end())] { return download(library, id); });
  std::future<FileDescriptor> file = task.get_future();
  std::thread(std::move(task)).detach();
  const NodeTime began = node_now();
  const bool has_come = file.wait_for(patience) == std::future_status::ready;
  patience -= node_now() - began;
  return has_come ? file.get() : FileDescriptor();
}

}  // namespace waitline
