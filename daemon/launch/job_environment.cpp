#include "daemon/launch/job_environment.hpp"

#include <unistd.h>

#include <stdexcept>

#include "core/text.hpp"
#include "wire/link/address.hpp"

namespace waitline {
namespace {

void prepend(Environment& environment, const std::string& name, const std::string& value) {
  std::string& list = environment[name];
  if (list == value || list.starts_with(value + ":")) return;
  list = list.empty() ? value : value + ":" + list;
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::filesystem::path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string node_name() {
  const char* name = std::getenv("SLURMD_NODENAME");
  return name != nullptr && *name != '\0' ? printable(name) : host_name();
}

std::filesystem::path own_libraries() { return own_executable().parent_path().parent_path() / WAITLINE_PRIVATE_LIBDIR; }

std::filesystem::path find_probe() {
  std::filesystem::path probe = own_libraries() / "libwaitline-probe.so";
  if (!std::filesystem::exists(probe)) throw std::runtime_error("the probe is missing: " + probe.string());
  return probe;
}

void add_probe(Environment& environment, const std::string& socket_name) {
  const std::filesystem::path probe = find_probe();
  if (probe.string().find(':') != std::string::npos) {
    throw std::runtime_error("the loader cannot take a path with a colon; move Waitline out of " +
                             probe.parent_path().string());
  }
  // LD_PRELOAD splits at spaces too, but the search path does not.
  const bool has_space = probe.string().find(' ') != std::string::npos;
  if (has_space) prepend(environment, "LD_LIBRARY_PATH", probe.parent_path());
  prepend(environment, "LD_PRELOAD", has_space ? probe.filename() : probe);
  // A program built with AddressSanitizer would otherwise refuse to start behind any preload.
  prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
  environment["WAITLINE_SOCKET"] = socket_name;
}

}  // namespace waitline
