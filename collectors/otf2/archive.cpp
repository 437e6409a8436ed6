#include "collectors/otf2/archive.hpp"

#include <cctype>
#include <ranges>

#include "collectors/otf2/definitions.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace waitline::otf2 {
namespace {

/// "MPI_Send" for "MPI_SEND", "mpi_send_" and "MPI_Send()"; nothing for a name that is not MPI's.
std::string standard_spelling(std::string name) {
  while (name.ends_with('_') || name.ends_with('(') || name.ends_with(')')) name.pop_back();
  for (std::size_t index = 0; index < name.size(); ++index) {
    const auto letter = static_cast<unsigned char>(name[index]);
    name[index] = static_cast<char>(index <= 4 ? std::toupper(letter) : std::tolower(letter));
  }
  return name.starts_with("MPI_") ? name : "";
}

Region make_region(const std::string& name, OTF2_Paradigm paradigm) {
  // A frame that unwinding found is no call that anyone timed.
  if (paradigm == OTF2_PARADIGM_SAMPLING) return {name.empty() ? "(unnamed)" : name};
  const Role role = role_of(standard_spelling(name));
  // EZTrace marks no region as MPI's.
  const bool in_mpi = paradigm == OTF2_PARADIGM_MPI || role != Role::kTimed ||
                      (paradigm != OTF2_PARADIGM_COMPILER && name.starts_with("MPI_"));
  return {name.empty() ? "(unnamed)" : name, role, in_mpi};
}

std::vector<ArchivedRank> make_ranks(Definitions& definitions, const ArchiveFiles& files, std::vector<Note>& notes) {
  std::map<OTF2_LocationGroupRef, std::vector<OTF2_LocationRef>> threads_of;
  for (const auto& [location, thread] : definitions.threads) threads_of[thread.process].push_back(location);
  std::vector<OTF2_LocationRef> masters = definitions.mpi_locations;
  if (masters.empty()) {
    for (const auto& threads : threads_of | std::views::values) masters.push_back(threads.front());
  }
  if (masters.empty()) throw ArchiveError(files.definitions(), "defines no process");
  if (masters.size() > kMaxRanks)
    throw ArchiveError(files.definitions(), "defines more than " + counted(kMaxRanks, "rank"));
  std::vector<ArchivedRank> ranks;
  for (const OTF2_LocationRef master : masters) {
    const auto found = definitions.threads.find(master);
    if (found == definitions.threads.end())
      throw ArchiveError(files.definitions(), "names a location that it does not define");
    const OTF2_LocationGroupRef process = found->second.process;
    ArchivedRank& rank = ranks.emplace_back();
    rank.node = definitions.strings[definitions.node_names[definitions.process_nodes[process]]];
    std::vector<OTF2_LocationRef> threads = std::exchange(threads_of[process], {});
    std::erase_if(threads, [&](OTF2_LocationRef thread) {
      return thread == master || (threads.size() > 1 && std::ranges::find(masters, thread) != masters.end());
    });
    threads.insert(threads.begin(), master);
    // Tools for tasks, such as APEX, record only the workers.
    const auto events_of = [&](OTF2_LocationRef thread) { return definitions.threads.at(thread).events; };
    if (const auto busiest = std::ranges::max_element(threads, {}, events_of);
        events_of(master) == 0 && events_of(*busiest) > 0) {
      std::iter_swap(threads.begin(), busiest);
      if (std::ranges::count(notes, NoteKind::kOnlyBusiestThread, &Note::kind) == 0)
        notes.push_back({NoteKind::kOnlyBusiestThread});
    }
    for (const OTF2_LocationRef thread : threads) {
      const std::uint64_t events = definitions.threads.at(thread).events;
      if (events == 0 && !std::filesystem::exists(files.events(thread))) continue;
      rank.locations.push_back(thread);
      rank.events += events;
    }
  }
  return ranks;
}

std::vector<WorldRank> members_of(const Definitions::Group& group, const Archive& archive) {
  std::vector<WorldRank> members;
  for (const std::uint64_t member : group.members) {
    if (member >= archive.ranks.size() || members.size() == archive.ranks.size()) {
      throw ArchiveError(archive.files.definitions(), "gives a communicator a member that is not a rank");
    }
    members.push_back(WorldRank{static_cast<std::uint32_t>(member)});
  }
  return members;
}

void check_location_files(Archive& archive) {
  const auto has_definitions = [&](const ArchivedRank& rank) {
    return !rank.locations.empty() && std::filesystem::exists(archive.files.definitions(rank.locations.front()));
  };
  // They are optional. But they hold clock offsets and id mappings, so one that is missing among others is a loss.
  archive.has_local_definitions = std::ranges::any_of(archive.ranks, has_definitions);
  for (const ArchivedRank& rank : archive.ranks) {
    for (const std::uint64_t location : rank.locations) {
      ArchiveFiles::require_whole(archive.files.events(location));
      if (archive.has_local_definitions) ArchiveFiles::require_whole(archive.files.definitions(location));
    }
  }
}

}  // namespace

Archive::Archive(const std::filesystem::path& given) : files(given) {
  Definitions definitions = Definitions::read(files);
  if (definitions.clock && definitions.clock->ticks_per_second > 0) {
    first_tick = definitions.clock->first_tick;
    nanoseconds_per_tick = 1e9 / static_cast<double>(definitions.clock->ticks_per_second);
  } else {
    notes.push_back({NoteKind::kNoClockResolution});
  }
  if (definitions.mpi_locations.empty()) {
    notes.push_back({NoteKind::kNoMpiRanks});
  }
  is_recording = definitions.description == kRecordingDescription;
  if (is_recording) notes.push_back({NoteKind::kRecording});
  ranks = make_ranks(definitions, files, notes);
  for (const auto& [id, region] : definitions.regions)
    regions[id] = make_region(definitions.strings[region.name], region.paradigm);
  for (const auto& [id, context] : definitions.contexts) contexts[id] = {context.region, context.parent};
  for (const auto& [id, comm] : definitions.comms) {
    const auto group = definitions.mpi_groups.find(comm.group);
    const auto other_side = definitions.mpi_groups.find(comm.other_side);
    if (group == definitions.mpi_groups.end()) continue;
    Communicator& communicator = communicators[id];
    communicator.members = members_of(group->second, *this);
    if (other_side != definitions.mpi_groups.end()) communicator.other_side = members_of(other_side->second, *this);
    communicator.is_self = group->second.type == OTF2_GROUP_TYPE_COMM_SELF;
    communicator.names_world_ranks = (group->second.flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0;
  }
  for (const auto& [id, name] : definitions.parameters) {
    const auto* const known = std::ranges::find(kExtraNames, definitions.strings[name]);
    if (known != kExtraNames.end()) extras[id] = static_cast<Extra>(known - kExtraNames.begin());
  }
  strings.insert(definitions.strings.begin(), definitions.strings.end());
  check_location_files(*this);
}

}  // namespace waitline::otf2
