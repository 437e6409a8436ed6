// The global definitions as the archive states them. They may come in any order, and more than once.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "collectors/otf2/library.hpp"

namespace waitline::otf2 {

struct Definitions {
  static Definitions read(const ArchiveFiles& files);

  struct Clock {
    std::uint64_t ticks_per_second;
    std::uint64_t first_tick;
  };
  struct Location {
    OTF2_LocationGroupRef process;
    std::uint64_t events;
  };
  struct Region {
    OTF2_StringRef name;
    OTF2_Paradigm paradigm;
  };
  struct Group {
    OTF2_GroupType type;
    OTF2_GroupFlag flags;
    std::vector<std::uint64_t> members;
  };
  struct Comm {
    OTF2_GroupRef group;
    OTF2_GroupRef other_side;
  };

  struct Context {
    OTF2_RegionRef region;
    OTF2_CallingContextRef parent;
  };

  std::optional<Clock> clock;
  std::map<OTF2_CallingContextRef, Context> contexts;
  std::map<OTF2_StringRef, std::string> strings;
  std::map<OTF2_SystemTreeNodeRef, OTF2_StringRef> node_names;
  std::map<OTF2_LocationGroupRef, OTF2_SystemTreeNodeRef> process_nodes;
  std::map<OTF2_LocationRef, Location> threads;
  std::map<OTF2_RegionRef, Region> regions;
  std::vector<OTF2_LocationRef> mpi_locations;  // by rank
  std::map<OTF2_GroupRef, Group> mpi_groups;
  std::map<OTF2_CommRef, Comm> comms;
  std::map<OTF2_ParameterRef, OTF2_StringRef> parameters;
  std::string description;
};

}  // namespace waitline::otf2
