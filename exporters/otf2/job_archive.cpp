#include "exporters/otf2/job_archive.hpp"

#include <algorithm>
#include <numeric>

#include "core/archive_extras.hpp"

namespace waitline {
namespace {

constexpr std::size_t kDeepestPath = 512;

std::optional<OTF2_CollectiveOp> operation_of(std::string_view call) {
  constexpr auto kOperations = std::to_array<std::pair<std::string_view, OTF2_CollectiveOp>>({
      {"MPI_Barrier", OTF2_COLLECTIVE_OP_BARRIER},
      {"MPI_Bcast", OTF2_COLLECTIVE_OP_BCAST},
      {"MPI_Gather", OTF2_COLLECTIVE_OP_GATHER},
      {"MPI_Gatherv", OTF2_COLLECTIVE_OP_GATHERV},
      {"MPI_Scatter", OTF2_COLLECTIVE_OP_SCATTER},
      {"MPI_Scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
      {"MPI_Allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
      {"MPI_Allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
      {"MPI_Alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
      {"MPI_Alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
      {"MPI_Alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
      {"MPI_Allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
      {"MPI_Reduce", OTF2_COLLECTIVE_OP_REDUCE},
      {"MPI_Reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
      {"MPI_Reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
      {"MPI_Scan", OTF2_COLLECTIVE_OP_SCAN},
      {"MPI_Exscan", OTF2_COLLECTIVE_OP_EXSCAN},
  });
  if (call.ends_with("_c")) call.remove_suffix(2);
  for (const auto& [name, operation] : kOperations) {
    if (name == call) return operation;
  }
  return std::nullopt;
}

OTF2_RegionRole region_role_of(const std::string& call) {
  if (call.starts_with("MPI_File_")) return OTF2_REGION_ROLE_FILE_IO;
  if (call.starts_with("MPI_Win_")) return OTF2_REGION_ROLE_RMA;
  switch (role_of(call)) {
    case Role::kBarrier:
      return OTF2_REGION_ROLE_BARRIER;
    case Role::kAllToAll:
    case Role::kIrregular:
      return OTF2_REGION_ROLE_COLL_ALL2ALL;
    case Role::kOneToAll:
      return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case Role::kAllToOne:
      return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case Role::kScan:
      return OTF2_REGION_ROLE_COLL_OTHER;
    default:
      break;
  }
  const bool passes_message = call.find("end") != std::string::npos || call.find("ecv") != std::string::npos;
  return passes_message ? OTF2_REGION_ROLE_POINT2POINT : OTF2_REGION_ROLE_FUNCTION;
}

}  // namespace

JobArchive::JobArchive(const std::filesystem::path& folder, const ArchivedJob& job)
    : writer(folder, job.info.ranks), comms(job.info.ranks), job_(job) {
  if (job.is_recording) writer.describe(kRecordingDescription);
}

const JobArchive::Path& JobArchive::path(SiteId site) {
  const auto [entry, is_new] = paths_.try_emplace(site);
  Path& path = entry->second;
  if (!is_new) return path;
  static const Site unknown{.name = "(unknown)"};
  while (site != kNoSite && path.regions.size() < kDeepestPath) {
    const auto found = job_.sites.find(site);
    const Site& known = found != job_.sites.end() ? found->second : unknown;
    if (path.regions.empty()) path.operation = operation_of(known.name);
    if (path.regions.empty() && known.name.starts_with("MPI_I") && known.name.size() > 5)
      path.started_operation =
          operation_of("MPI_" + std::string(1, static_cast<char>(std::toupper(known.name[5]))) + known.name.substr(6));
    path.regions.insert(path.regions.begin(),
                        regions_.try_emplace({known.name, known.kind}, regions_.size()).first->second);
    site = known.parent;
  }
  return path;
}

void JobArchive::cover(std::uint64_t first_time, std::uint64_t last_time) {
  first_time_ = std::min(first_time_, first_time);
  last_time_ = std::max(last_time_, last_time);
}

void JobArchive::define_regions(OTF2_GlobalDefWriter* out) {
  std::vector<const std::pair<std::string, SiteKind>*> in_order(regions_.size());
  for (const auto& [region, id] : regions_) in_order[id] = &region;
  for (OTF2_RegionRef id = 0; id < in_order.size(); ++id) {
    const auto& [text, kind] = *in_order[id];
    const bool is_mpi = kind == SiteKind::kMpiCall;
    const OTF2_StringRef name = writer.string(text);
    const OTF2_StringRef nothing = writer.string("");
    const OTF2_Paradigm paradigm = is_mpi                      ? OTF2_PARADIGM_MPI
                                   : kind == SiteKind::kRegion ? OTF2_PARADIGM_USER
                                                               : OTF2_PARADIGM_COMPILER;
    writer.check(OTF2_GlobalDefWriter_WriteRegion(
        out, id, name, name, nothing, is_mpi ? region_role_of(text) : OTF2_RegionRole{OTF2_REGION_ROLE_FUNCTION},
        paradigm, OTF2_REGION_FLAG_NONE, is_mpi ? writer.string("MPI") : nothing, 0, 0));
  }
  // Scalasca looks for the region of the program's name, as the root of all call paths.
  writer.check(OTF2_GlobalDefWriter_WriteRegion(out, in_order.size(), program_name(), program_name(), writer.string(""),
                                                OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MEASUREMENT_SYSTEM,
                                                OTF2_REGION_FLAG_NONE, writer.string(""), 0, 0));
  for (OTF2_ParameterRef id = 0; id < kExtraNames.size(); ++id)
    writer.check(
        OTF2_GlobalDefWriter_WriteParameter(out, id, writer.string(kExtraNames.at(id)), OTF2_PARAMETER_TYPE_UINT64));
}

void JobArchive::define_locations(OTF2_GlobalDefWriter* out) {
  writer.check(OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, writer.string("Linux"), writer.string("machine"),
                                                        OTF2_UNDEFINED_SYSTEM_TREE_NODE));
  std::vector<OTF2_SystemTreeNodeRef> node_of(job_.info.ranks);
  for (OTF2_SystemTreeNodeRef id = 1; id <= job_.nodes.size(); ++id) {
    writer.check(OTF2_GlobalDefWriter_WriteSystemTreeNode(out, id, writer.string(job_.nodes[id - 1].name),
                                                          writer.string("node"), 0));
    for (const WorldRank rank : job_.nodes[id - 1].ranks) node_of.at(raw(rank)) = id;
  }
  for (std::uint32_t rank = 0; rank < job_.info.ranks; ++rank) {
    writer.check(OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, writer.string("MPI Rank " + std::to_string(rank)),
                                                         OTF2_LOCATION_GROUP_TYPE_PROCESS, node_of[rank],
                                                         OTF2_UNDEFINED_LOCATION_GROUP));
  }
  for (const auto& [location, events] : events_) {
    const std::uint64_t thread = location >> 32U;
    writer.check(OTF2_GlobalDefWriter_WriteLocation(
        out, location, writer.string(thread == 0 ? "Master thread" : "Thread " + std::to_string(thread)),
        OTF2_LOCATION_TYPE_CPU_THREAD, events, static_cast<OTF2_LocationGroupRef>(location)));
  }
}

void JobArchive::define_communicators(OTF2_GlobalDefWriter* out) {
  OTF2_GroupRef next = 0;
  const auto define_group = [&](OTF2_GroupType type, const std::vector<std::uint64_t>& members) {
    writer.check(OTF2_GlobalDefWriter_WriteGroup(out, next, writer.string(""), type, OTF2_PARADIGM_MPI,
                                                 OTF2_GROUP_FLAG_NONE, static_cast<std::uint32_t>(members.size()),
                                                 members.data()));
    return next++;
  };
  std::vector<std::uint64_t> all(job_.info.ranks);
  std::iota(all.begin(), all.end(), 0);
  define_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, all);
  std::map<std::vector<std::uint64_t>, OTF2_GroupRef> groups;
  for (OTF2_CommRef id = 0; id < comms.members().size(); ++id) {
    const auto [group, is_new] = groups.try_emplace(comms.members()[id]);
    if (is_new)
      group->second = define_group(OTF2_GROUP_TYPE_COMM_GROUP, comms.members()[id].empty() ? all : comms.members()[id]);
    writer.check(OTF2_GlobalDefWriter_WriteComm(
        out, id, writer.string(id == 0 ? "MPI_COMM_WORLD" : "Comm " + std::to_string(id)), group->second,
        OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
  }
}

void JobArchive::finish() {
  OTF2_GlobalDefWriter* out = writer.begin_definitions(std::min(first_time_, last_time_), last_time_);
  writer.check(
      OTF2_GlobalDefWriter_WriteParadigm(out, OTF2_PARADIGM_MPI, writer.string("MPI"), OTF2_PARADIGM_CLASS_PROCESS));
  define_regions(out);
  define_locations(out);
  define_communicators(out);
  writer.finish();
}

}  // namespace waitline
