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

std::uint64_t hash_of(std::span<const CodeAddress> stack, std::uint64_t key) {
  for (const auto [module, address] : stack)
    key = combine(combine(key, reinterpret_cast<std::uintptr_t>(module)), address);
  return key;
}

}  // namespace

std::vector<CodePlace> SiteNamer::resolve(std::span<const CodeAddress> stack) {
  constexpr std::size_t kStartFrames = 3;
  std::vector<CodePlace> places;
  places.reserve(stack.size() + kStartFrames);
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
  const auto frames = std::span(path.frames).first(path.depth);
  if (path.call == ring::kRegionPath) {
    SiteId region = kNoSite;
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      const std::string name = ring.module_name(*frame);
      region = define(region, name.empty() ? "(unnamed)" : printable(name), {}, SiteKind::kRegion);
    }
    return region;
  }
  std::vector<CodeAddress> stack;
  std::vector<CodePlace> python;
  for (const ring::Frame frame : frames) {
    const std::string name = ring.module_name(frame);
    const std::size_t file = name.starts_with(ring::kPythonMark) ? name.find(ring::kPythonMark, 1) : std::string::npos;
    if (file != std::string::npos) {
      python.push_back(
          {printable(name.substr(1, file - 1)), printable(name.substr(file + 1)), static_cast<std::uint32_t>(frame)});
    }
    const bool is_language_binding = stack.empty() && is_one_of(name, {"libmpi_", "libmpichfort"});
    // A return address lies after its call, and may be on the next line.
    if (python.empty() && !is_language_binding)
      stack.push_back({&space.module_of(ring, frame), (frame & kAddressMask) - 1});
  }
  tidy_python_stack(python);
  const std::string call = printable(ring.call_name(path.call));
  if (!python.empty() && stack.empty()) return define_path(python, call, SiteKind::kMpiCall);
  return name_native_call(call, stack, python, path.depth < ring::kMaxDepth);
}

SiteId SiteNamer::name_native_call(const std::string& call, std::span<const CodeAddress> stack,
                                   std::span<const CodePlace> python, bool is_whole) {
  // A node's ranks mostly make their calls by the same paths.
  const std::uint64_t key = hash_of(stack, hash_of(python, combine(is_whole ? 5 : 6, call)));
  if (const SiteId* known = known_stacks_.find(key)) return *known;
  std::vector<CodePlace> places = resolve(stack);
  // Any thread may make a call, but most are the main one's, and the start of MPI is for certain.
  if (python.empty()) root(places, is_whole, !is_whole || call.starts_with("MPI_Init"));
  std::erase_if(places, is_python_binding);
  places.insert(places.end(), python.begin(), python.end());
  // Another tool's wrapper may lie between the program and the probe.
  const auto own =
      std::ranges::find_if_not(places, [](const CodePlace& place) { return place.function.starts_with("MPI_"); });
  const SiteId site = define_path({own, places.end()}, call, SiteKind::kMpiCall);
  if (!call.starts_with("MPI_Init") && native_calls_.size() < kMaxSitesPerJob)
    native_calls_.emplace(site, python.empty() ? CodePlace{} : python.front());
  return remember(key, site);
}

SiteId SiteNamer::remember(std::uint64_t stack, SiteId site) {
  if (known_stacks_.size() == kMaxCachedStacks) known_stacks_.clear();
  return known_stacks_[stack] = site;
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
  key = hash_of(frames, key);
  if (const SiteId* known = known_stacks_.find(key)) return *known;
  if (defined_.size() >= kMaxSitesWithSamples) return kNoSite;

  // Without lines, each instruction would be a site of its own.
  auto& [module, address] = frames.front();
  if (module->symbols().resolve(address).front().line == 0) address = module->symbols().function_start(address);
  std::vector<CodePlace> places = resolve(frames);
  const auto first = std::ranges::find_if_not(places, is_system_header, &CodePlace::file);
  if (first != places.end()) places.erase(places.begin(), first);
  add_callers(places);
  return remember(key, define_path(places, "", SiteKind::kLine));
}

SiteId SiteNamer::name_python(std::span<const CodePlace> stack, const std::string& call) {
  const std::uint64_t key = hash_of(stack, combine(0, call));
  if (const SiteId* known = known_stacks_.find(key)) return *known;
  if (stack.empty() || defined_.size() >= kMaxSitesWithSamples) return kNoSite;
  return remember(key, define_path(stack, call, call.empty() ? SiteKind::kLine : SiteKind::kMpiCall));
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

SiteId SiteNamer::name_construct(const std::string& name, const std::optional<CodeAddress>& place) {
  return define_path(place ? resolve({&*place, 1}) : std::vector<CodePlace>(), name, SiteKind::kMpiCall);
}

SiteId SiteNamer::define_path(std::span<const CodePlace> places, const std::string& last_name, SiteKind last_kind) {
  SiteId parent = kNoSite;
  const CodePlace nowhere;
  const CodePlace* caller = &nowhere;
  for (auto place = places.rbegin(); place != places.rend(); caller = &*place++)
    parent = define(parent, place->function, *caller, SiteKind::kFunction);
  return define(parent, last_name, *caller, last_kind);
}

SiteId SiteNamer::define(SiteId parent, const std::string& name, const CodePlace& caller, SiteKind kind) {
  const SiteId id = Site::id_of(parent, name, caller.file, caller.line, kind);
  if (defined_.size() >= kMaxSitesPerJob || defined_.find(raw(id)) != nullptr) return id;
  defined_[raw(id)] = parent;
  if (kind == SiteKind::kMpiCall && name.starts_with("MPI_File_")) file_calls_.insert(id);
  new_.push_back({id, parent, name, caller.file, caller.line, kind});
  return id;
}

}  // namespace waitline
