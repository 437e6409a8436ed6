#include "collectors/otf2/definitions.hpp"

#include <cstring>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace waitline::otf2 {
namespace {

using Callbacks = OTF2_GlobalDefReaderCallbacks;

/// Makes a C callback of a lambda that takes the definitions and the record's fields.
template <class Take>
auto callback(Take /*take*/) {
  return [](void* definitions, auto... fields) {
    Take{}(*static_cast<Definitions*>(definitions), fields...);
    return OTF2_CallbackCode{OTF2_CALLBACK_SUCCESS};
  };
}

void register_callbacks(Callbacks* all) {
  OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(
      all, callback([](Definitions& to, std::uint64_t resolution, std::uint64_t offset, auto...) {
        to.clock = {resolution, offset};
      }));
  OTF2_GlobalDefReaderCallbacks_SetStringCallback(
      all, callback([](Definitions& to, OTF2_StringRef self, const char* text) {
        to.strings[self] = std::strlen(text) > kMaxNameBytes ? short_name(text) : printable(text);
      }));
  OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(
      all, callback([](Definitions& to, OTF2_SystemTreeNodeRef self, OTF2_StringRef name, auto...) {
        to.node_names[self] = name;
      }));
  OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(
      all, callback([](Definitions& to, OTF2_LocationGroupRef self, auto, auto, OTF2_SystemTreeNodeRef node, auto) {
        to.process_nodes[self] = node;
      }));
  OTF2_GlobalDefReaderCallbacks_SetLocationCallback(
      all, callback([](Definitions& to, OTF2_LocationRef self, auto, OTF2_LocationType type, std::uint64_t events,
                       OTF2_LocationGroupRef process) {
        if (type == OTF2_LOCATION_TYPE_CPU_THREAD || type == OTF2_LOCATION_TYPE_UNKNOWN)
          to.threads[self] = {process, events};
      }));
  OTF2_GlobalDefReaderCallbacks_SetRegionCallback(
      all, callback([](Definitions& to, OTF2_RegionRef self, OTF2_StringRef name, auto, auto, auto,
                       OTF2_Paradigm paradigm, auto...) { to.regions[self] = {name, paradigm}; }));
  OTF2_GlobalDefReaderCallbacks_SetGroupCallback(
      all, callback([](Definitions& to, OTF2_GroupRef self, auto, OTF2_GroupType type, OTF2_Paradigm paradigm,
                       OTF2_GroupFlag flags, std::uint32_t count, const std::uint64_t* members) {
        if (paradigm != OTF2_PARADIGM_MPI) return;
        if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) {
          if (count > to.mpi_locations.size()) to.mpi_locations.assign(members, members + count);
        } else {
          to.mpi_groups[self] = {type, flags, {members, members + count}};
        }
      }));
  OTF2_GlobalDefReaderCallbacks_SetCommCallback(
      all, callback([](Definitions& to, OTF2_CommRef self, auto, OTF2_GroupRef group, auto...) {
        to.comms[self] = {group, OTF2_UNDEFINED_GROUP};
      }));
  OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(
      all, callback([](Definitions& to, OTF2_CallingContextRef self, OTF2_RegionRef region, auto,
                       OTF2_CallingContextRef parent) { to.contexts[self] = {region, parent}; }));
  OTF2_GlobalDefReaderCallbacks_SetParameterCallback(
      all,
      callback([](Definitions& to, OTF2_ParameterRef self, OTF2_StringRef name, auto) { to.parameters[self] = name; }));
  OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(
      all, callback([](Definitions& to, OTF2_CommRef self, auto, OTF2_GroupRef one, OTF2_GroupRef other, auto...) {
        to.comms[self] = {one, other};
      }));
}

}  // namespace

Definitions Definitions::read(const ArchiveFiles& files) {
  const Reader reader = open_reader(files);
  ArchiveFiles::require_whole(files.definitions());
  OTF2_GlobalDefReader* records = OTF2_Reader_GetGlobalDefReader(reader.get());
  if (records == nullptr) throw ArchiveError(files.definitions(), "is damaged");
  const Owned<Callbacks, OTF2_GlobalDefReaderCallbacks_Delete> callbacks(OTF2_GlobalDefReaderCallbacks_New());
  register_callbacks(callbacks.get());
  Definitions definitions;
  std::uint64_t count = 0;
  check(OTF2_Reader_RegisterGlobalDefCallbacks(reader.get(), records, callbacks.get(), &definitions),
        files.definitions());
  check(OTF2_Reader_ReadAllGlobalDefinitions(reader.get(), records, &count), files.definitions());
  if (char* text = nullptr; OTF2_Reader_GetDescription(reader.get(), &text) == OTF2_SUCCESS && text != nullptr) {
    definitions.description = text;
    std::free(text);
  }
  return definitions;
}

}  // namespace waitline::otf2
