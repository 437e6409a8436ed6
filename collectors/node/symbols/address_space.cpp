#include "collectors/node/symbols/address_space.hpp"

#include <algorithm>

#include "os/system.hpp"

namespace waitline {
namespace {

/// Code that is made at run time is in no file, and must not cause a reading each time.
constexpr Duration kBetweenMapReadings = 1s;

}  // namespace

bool AddressSpace::read_mappings() {
  Mappings mappings;
  for (const MappedFile& file : mapped_files(process_)) {
    if (file.is_code) mappings.push_back({file.begin, file.end, file.offset, &modules_.mapped_by(process_, file)});
  }
  // A process that has ended has no list, and its last samples still need one.
  if (mappings.empty()) return false;
  mappings_ = std::move(mappings);
  return true;
}

void AddressSpace::follow_unloads(std::uint32_t count, JobTime last) {
  if (count == unloads_) return;
  before_unload_ = mappings_;
  if (!read_mappings()) mappings_.clear();
  // After several, it is unknown what had which place when.
  if (count - std::exchange(unloads_, count) > 1)
    std::erase_if(before_unload_, [&](const Mapping& old) { return std::ranges::count(mappings_, old) == 0; });
  last_unload_ = last;
  next_reading_ = {};
}

const AddressSpace::Mapping* AddressSpace::search(const Mappings& mappings, std::uint64_t address) {
  const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
  return found != mappings.end() && found->begin <= address ? &*found : nullptr;
}

std::optional<CodeAddress> AddressSpace::find(std::uint64_t address, JobTime time) {
  const Mapping* mapping = search(time < last_unload_ ? before_unload_ : mappings_, address);
  if (mapping == nullptr && time >= last_unload_ && node_now() >= next_reading_) {
    read_mappings();
    mapping = search(mappings_, address);
    if (mapping == nullptr) next_reading_ = node_now() + kBetweenMapReadings;
  }
  if (mapping == nullptr) return std::nullopt;
  return CodeAddress{mapping->module, address - mapping->begin + mapping->module->rules().address_at(mapping->offset)};
}

AddressRange AddressSpace::code_of(bool (*has_name)(std::string_view)) const {
  AddressRange all;
  // Older C libraries come in several files, which lie close together.
  for (const Mapping& mapping : mappings_) {
    if (has_name(mapping.module->path())) all = {all.begin != 0 ? all.begin : mapping.begin, mapping.end};
  }
  return all;
}

AddressRange AddressSpace::function_in(bool (*has_name)(std::string_view), const std::string& function) const {
  for (const Mapping& mapping : mappings_) {
    const auto found = has_name(mapping.module->path()) ? mapping.module->symbols().find(function) : std::nullopt;
    if (!found) continue;
    const std::uint64_t base = mapping.begin - mapping.module->rules().address_at(mapping.offset);
    return {base + found->first, base + found->second};
  }
  return {};
}

Module& AddressSpace::module_of(const ring::Reader& ring, ring::Frame frame) {
  Module*& known = by_ring_index_[frame >> ring::kFrameModuleShift];
  if (known != nullptr) return *known;
  const std::string name = ring.module_name(frame);
  if (name.empty()) return modules_.named("", 0);
  const ring::ModuleMark mark = ring.module_mark(frame);
  if (search(mappings_, mark.address) == nullptr) read_mappings();
  const Mapping* mapping = search(mappings_, mark.address);
  const bool is_same = mapping != nullptr && (ring.header().unloads.load() == 0 ||
                                              (mark.build != 0 && mapping->module->build() == mark.build) ||
                                              (mapping->module->build() == 0 && mapping->module->path() == name));
  return *(known = is_same ? mapping->module : &modules_.named(name, mark.build));
}

}  // namespace waitline
