// The archive of a live job, and its definitions. RankWriter writes the events.
#pragma once

#include <unordered_map>

#include "core/event.hpp"
#include "core/report.hpp"
#include "exporters/otf2/archive_writer.hpp"
#include "exporters/otf2/comm_table.hpp"

namespace waitline {

struct ArchivedJob {
  JobInfo info;
  std::vector<NodeReport> nodes;
  std::unordered_map<SiteId, Site> sites;
  std::map<WorldRank, Event> hung_calls;  // as far as they were seen to last
  bool is_recording = false;
};

class JobArchive {
 public:
  /// The regions that lead to a site, the outermost first.
  struct Path {
    std::vector<OTF2_RegionRef> regions;
    std::optional<OTF2_CollectiveOp> operation;
    std::optional<OTF2_CollectiveOp> started_operation;  // of a non-blocking one
  };

  JobArchive(const std::filesystem::path& folder, const ArchivedJob& job);

  const Path& path(SiteId site);
  OTF2_StringRef program_name() { return writer.string(job_.info.program); }

  static OTF2_LocationRef location_of(WorldRank rank, std::uint8_t thread) {
    return std::uint64_t{thread} << 32U | raw(rank);
  }
  void close_location(OTF2_LocationRef location) { events_[location] = writer.close_location(location); }
  void cover(std::uint64_t first_time, std::uint64_t last_time);
  void finish();

  ArchiveWriter writer;
  CommTable comms;

 private:
  void define_regions(OTF2_GlobalDefWriter* out);
  void define_locations(OTF2_GlobalDefWriter* out);
  void define_communicators(OTF2_GlobalDefWriter* out);

  const ArchivedJob& job_;
  std::unordered_map<SiteId, Path> paths_;
  std::map<std::pair<std::string, SiteKind>, OTF2_RegionRef> regions_;
  std::map<OTF2_LocationRef, std::uint64_t> events_;
  std::uint64_t first_time_ = UINT64_MAX;
  std::uint64_t last_time_ = 0;
};

}  // namespace waitline
