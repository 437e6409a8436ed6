#include "collectors/node/symbols/site_namer.hpp"

#include "collectors/node/symbols/libraries.hpp"
#include "collectors/node/symbols/python_stack.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace waitline {
namespace {

/// Samples must leave room for the sites of calls.
constexpr std::size_t kMaxSitesWithSamples = kMaxSitesPerJob / 4;
constexpr std::uint32_t kMaxCachedStacks = 1U << 16U;

/// Cython's functions only pass a call from Python on.
bool is_python_binding(const CodePlace& place) {
  return place.function.starts_with("__pyx_") || place.function.starts_with("__Pyx_");
}

std::uint64_t hash_of(std::span<const CodePlace> stack, std::uint64_t key) {
  for (const CodePlace& frame : stack) key = combine(combine(combine(key, frame.function), frame.file), frame.line);
  return key;
}

}  // namespace

std::vector<CodePlace> SiteNamer::resolve(std::span<const CodeAddress> stack) {
  constexpr std::size_t kStartFrames = 3;
  std::vector<CodePlace> places;
  for (std::size_t level = 0; level < stack.size(); ++level) {
    const auto [module, address] = stack[level];
    if (level > 0 && level + kStartFrames >= stack.size() && is_c_library(module->path())) break;
    if (level > 0 && (is_openmp(module->path()) || is_probe(module->path()))) continue;
    const std::vector<CodePlace>& found = module->symbols().resolve(address);
    places.insert(places.end(), found.begin(), found.end());
  }
  return places;
}

void SiteNamer::root(std::vector<CodePlace>& places, bool is_whole, bool is_of_main_thread) {
  if (places.empty()) return;
  if (is_whole && is_of_main_thread && main_function_.empty()) main_function_ = places.back().function;
  if (is_whole || places.back().function == main_function_) return;
  places.push_back({kUnknownCallers});
  if (is_of_main_thread && !main_function_.empty()) places.push_back({main_function_});
}

SiteId SiteNamer::name(const ring::Reader& ring, const ring::Path& path, AddressSpace& space) {
  constexpr ring::Frame kAddressMask = (ring::Frame{1} << ring::kFrameModuleShift) - 1;
  std::vector<std::string> names(path.depth);
  std::vector<CodeAddress> stack;
  std::vector<CodePlace> python;
  for (std::uint32_t level = 0; level < path.depth; ++level) {
    names[level] = ring.module_name(path.frames.at(level));
    if (const std::size_t file = names[level].find(ring::kPythonMark, 1);
        names[level].starts_with(ring::kPythonMark) && file != std::string::npos) {
      python.push_back({printable(names[level].substr(1, file - 1)), printable(names[level].substr(file + 1)),
                        static_cast<std::uint32_t>(path.frames.at(level))});
    }
    if (!python.empty()) continue;
    const bool is_language_binding = stack.empty() && is_one_of(names[level], {"libmpi_", "libmpichfort"});
    // A return address lies after its call, and may be on the next line.
    if (!is_language_binding && path.call != ring::kRegionPath)
      stack.push_back({&space.module_of(ring, path.frames.at(level)), (path.frames.at(level) & kAddressMask) - 1});
  }
  tidy_python_stack(python);
  if (path.call != ring::kRegionPath && !python.empty() && stack.empty())
    return define_path(python, printable(ring.call_name(path.call)), SiteKind::kMpiCall);
  if (path.call != ring::kRegionPath) {
    // Another tool's wrapper may lie between the program and the probe.
    std::vector<CodePlace> places = resolve(stack);
    const std::string call = printable(ring.call_name(path.call));
    // Any thread may make a call, but most are the main one's, and the start of MPI is for certain.
    const bool is_whole = path.depth < ring::kMaxDepth;
    if (python.empty()) root(places, is_whole, !is_whole || call.starts_with("MPI_Init"));
    std::erase_if(places, is_python_binding);
    places.insert(places.end(), python.begin(), python.end());
    const auto own =
        std::ranges::find_if_not(places, [](const CodePlace& place) { return place.function.starts_with("MPI_"); });
    const SiteId site = define_path({own, places.end()}, call, SiteKind::kMpiCall);
    if (!call.starts_with("MPI_Init") && native_calls_.size() < kMaxSitesPerJob)
      native_calls_.emplace(site, python.empty() ? CodePlace{} : python.front());
    return site;
  }
  SiteId region = kNoSite;
  for (auto name = names.rbegin(); name != names.rend(); ++name)
    region = define(Site::make(region, name->empty() ? "(unnamed)" : printable(*name), "", 0, SiteKind::kRegion));
  return region;
}

SiteId SiteNamer::name_sample(std::span<const CodeAddress> stack, bool is_whole, bool is_of_main_thread) {
  return name_frames(stack,
                     is_whole            ? 0
                     : is_of_main_thread ? 1
                                         : 2,
                     [&](std::vector<CodePlace>& places) { root(places, is_whole, is_of_main_thread); });
}

SiteId SiteNamer::name_in_program(const std::optional<Unwound>& stack, const std::string& program, bool is_asleep) {
  const CodePlace command{kCommandMark + program};
  if (stack && stack->frames.empty()) return name_python(std::array{CodePlace{kGeneratedCode}, command});
  // Neither the loader's functions nor the offset at which a stripped program sleeps say more than its name.
  const auto says_nothing = [&](const CodeAddress& frame) {
    return is_runtime(frame.module->path()) ||
           (is_asleep && is_nameless(frame.module->symbols().function_at(frame.address)));
  };
  if (!stack || std::ranges::all_of(stack->frames, says_nothing)) return name_python({&command, 1});
  return name_frames(stack->frames, combine(stack->is_whole ? 3 : 4, program), [&](std::vector<CodePlace>& places) {
    if (!stack->is_whole) places.push_back({kUnknownCallers});
    places.push_back(command);
  });
}

SiteId SiteNamer::name_below_python(std::span<const CodeAddress> native, std::span<const CodePlace> python) {
  return name_frames(native, hash_of(python, 0), [&](std::vector<CodePlace>& places) {
    std::erase_if(places, is_python_binding);
    places.insert(places.end(), python.begin(), python.end());
  });
}

SiteId SiteNamer::name_frames(std::span<const CodeAddress> stack, std::uint64_t key,
                              const std::function<void(std::vector<CodePlace>&)>& add_callers) {
  if (stack.empty()) return kNoSite;
  const auto own =
      std::ranges::find_if_not(stack, [](const CodeAddress& frame) { return is_runtime(frame.module->path()); });
  std::vector<CodeAddress> frames(own == stack.end() ? stack.begin() : own, stack.end());
  for (const auto [module, address] : frames)
    key = combine(combine(key, reinterpret_cast<std::uintptr_t>(module)), address);
  if (const SiteId* known = samples_.find(key)) return *known;
  if (defined_.size() >= kMaxSitesWithSamples) return kNoSite;
  if (samples_.size() == kMaxCachedStacks) samples_.clear();

  // Without lines, each instruction would be a site of its own.
  auto& [module, address] = frames.front();
  if (module->symbols().resolve(address).front().line == 0) address = module->symbols().function_start(address);
  std::vector<CodePlace> places = resolve(frames);
  const auto first = std::ranges::find_if_not(places, is_system_header, &CodePlace::file);
  if (first != places.end()) places.erase(places.begin(), first);
  add_callers(places);
  return samples_[key] = define_path(places, "", SiteKind::kLine);
}

SiteId SiteNamer::name_python(std::span<const CodePlace> stack, const std::string& call) {
  const std::uint64_t key = hash_of(stack, combine(0, call));
  if (const SiteId* known = samples_.find(key)) return *known;
  if (stack.empty() || defined_.size() >= kMaxSitesWithSamples) return kNoSite;
  if (samples_.size() == kMaxCachedStacks) samples_.clear();
  return samples_[key] = define_path(stack, call, call.empty() ? SiteKind::kLine : SiteKind::kMpiCall);
}

SiteId SiteNamer::name_call(std::span<const CodeAddress> callers, const std::string& call) {
  // A library that makes the call for the user mostly has no lines.
  const auto own = std::ranges::find_if(callers, [](const CodeAddress& frame) {
    const CodePlace& place = frame.module->symbols().resolve(frame.address).back();
    return place.line > 0 && !is_system_header(place.file) && !is_runtime(frame.module->path());
  });
  std::vector<CodePlace> places =
      resolve(own != callers.end() ? std::span(own, 1) : callers.first(std::min<std::size_t>(callers.size(), 1)));
  const auto first = std::ranges::find_if_not(places, is_system_header, &CodePlace::file);
  if (first != places.end()) places.erase(places.begin(), first);
  return name_python(places, call);
}

SiteId SiteNamer::name_construct(std::string name, const std::optional<CodeAddress>& place) {
  return define_path(place ? resolve({&*place, 1}) : std::vector<CodePlace>(), std::move(name), SiteKind::kMpiCall);
}

SiteId SiteNamer::define_path(std::span<const CodePlace> places, std::string last_name, SiteKind last_kind) {
  SiteId parent = kNoSite;
  CodePlace caller;
  for (auto place = places.rbegin(); place != places.rend(); caller = *place++) {
    parent = define(Site::make(parent, place->function, caller.file, caller.line, SiteKind::kFunction));
  }
  return define(Site::make(parent, std::move(last_name), caller.file, caller.line, last_kind));
}

SiteId SiteNamer::define(Site site) {
  const SiteId id = site.id;
  if (defined_.size() >= kMaxSitesPerJob || !defined_.emplace(id, site.parent).second) return id;
  if (site.kind == SiteKind::kMpiCall && site.name.starts_with("MPI_File_")) file_calls_.insert(id);
  new_.push_back(std::move(site));
  return id;
}

}  // namespace waitline
