#include "collectors/node/site_namer.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"

namespace waitline {
namespace {

bool is_language_binding(std::string_view module) { return base_name(module).starts_with("libmpi_"); }

bool starts_program_or_thread(std::string_view module, const CodePlace& place) {
  return place.function == "_start" || base_name(module).starts_with("libc.so") ||
         base_name(module).starts_with("libpthread.so");
}

}  // namespace

SiteId SiteNamer::name(const ring::Reader& ring, const ring::Path& path) {
  constexpr ring::Frame kAddressMask = (ring::Frame{1} << ring::kFrameModuleShift) - 1;
  constexpr std::uint32_t kStartFrames = 3;
  std::vector<CodePlace> places;
  for (std::uint32_t level = 0; level < path.depth; ++level) {
    const std::string module = ring.module_name(path.frames.at(level));
    if (places.empty() && is_language_binding(module)) continue;
    // A return address lies after its call, and may be on the next line.
    const std::vector<CodePlace>& found = symbols_.resolve(module, (path.frames.at(level) & kAddressMask) - 1);
    if (level + kStartFrames >= path.depth && starts_program_or_thread(module, found.back())) break;
    places.insert(places.end(), found.begin(), found.end());
  }
  SiteId parent = kNoSite;
  CodePlace caller;
  for (auto place = places.rbegin(); place != places.rend(); caller = *place++) {
    parent = define(Site::make(parent, place->function, caller.file, caller.line, false));
  }
  return define(Site::make(parent, printable(ring.call_name(path.call)), caller.file, caller.line, true));
}

SiteId SiteNamer::define(Site site) {
  const SiteId id = site.id;
  if (defined_.size() < kMaxSitesPerJob && defined_.insert(id).second) new_.push_back(std::move(site));
  return id;
}

}  // namespace waitline
