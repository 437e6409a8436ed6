#include "exporters/perfetto/packets.hpp"

#include "exporters/perfetto/message_writer.hpp"
#include "exporters/text/finding_text.hpp"

namespace waitline::perfetto {
namespace {

// The numbers of the fields in Perfetto's trace_packet.proto and the files that it imports.
constexpr Field kPacket = 1;
namespace packet {
constexpr Field kTime = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60;
constexpr std::uint32_t kClearsState = 1, kNeedsState = 2;
}  // namespace packet
namespace event {
constexpr Field kArgument = 4, kType = 9, kNameId = 10, kTrack = 11, kCategory = 22, kName = 23, kPlaceId = 34,
                kFlow = 47, kEndsFlow = 48;
constexpr std::int32_t kBegin = 1, kEnd = 2, kInstant = 3;
}  // namespace event
namespace argument {
constexpr Field kNumber = 3, kText = 6, kName = 10;
}
namespace interned {
constexpr Field kNames = 2, kPlaces = 4, kId = 1, kName = 2, kFile = 2, kFunction = 3, kLine = 4;
}
namespace track {
constexpr Field kId = 1, kName = 2, kParent = 5, kChildOrder = 11, kPlace = 12;
constexpr std::int32_t kExplicit = 3;
}  // namespace track

/// A track's id is also its place in the list. The findings come first.
constexpr std::uint64_t kJobTrack = 1;
constexpr std::uint64_t kFirstRankTrack = 1024;
enum class Lane : std::uint8_t { kCalls, kWaits, kRegions };

std::uint64_t track_of(Location location, Lane lane) {
  return kFirstRankTrack + (std::uint64_t{raw(rank_of(location))} * 256 + thread_of(location)) * 3 + raw(lane);
}

void add_track(std::string& bytes, std::uint64_t id, const std::string& name) {
  Writer trace(bytes);
  Writer whole(trace, kPacket);
  whole.add_number(packet::kSequence, 1);
  Writer fields(whole, packet::kTrack);
  fields.add_number(track::kId, id);
  fields.add_string(track::kName, name);
  if (id == kJobTrack) return fields.add_number(track::kChildOrder, track::kExplicit);
  fields.add_number(track::kParent, kJobTrack);
  fields.add_number(track::kPlace, id);
}

void add_tracks(std::string& bytes, Location location) {
  const std::string name = "rank " + std::to_string(raw(rank_of(location))) +
                           (thread_of(location) == 0 ? "" : " thread " + std::to_string(thread_of(location)));
  add_track(bytes, track_of(location, Lane::kCalls), name);
  add_track(bytes, track_of(location, Lane::kWaits), name + " waits");
}

template <class Fill>
void add_event(std::string& bytes, JobTime time, std::uint64_t track, std::int32_t type, Fill fill) {
  Writer trace(bytes);
  Writer whole(trace, kPacket);
  whole.add_number(packet::kTime,
                   static_cast<std::uint64_t>(std::max<std::int64_t>(time.time_since_epoch().count(), 0)));
  whole.add_number(packet::kSequence, 1);
  whole.add_number(packet::kFlags, packet::kNeedsState);
  Writer fields(whole, packet::kEvent);
  fields.add_number(event::kType, type);
  fields.add_number(event::kTrack, track);
  fill(fields);
}

template <class Fill>
void add_slice(std::string& bytes, JobTime from, JobTime to, std::uint64_t track, Fill fill) {
  add_event(bytes, from, track, event::kBegin, fill);
  add_event(bytes, to, track, event::kEnd, [](Writer&) {});
}

void add_argument(Writer& fields, const char* name, const auto& value) {
  Writer pair(fields, event::kArgument);
  pair.add_string(argument::kName, name);
  if constexpr (requires { value.size(); }) {
    pair.add_string(argument::kText, value);
  } else {
    pair.add_number(argument::kNumber, value);
  }
}

void add_names(std::string& bytes, const JobReport& report) {
  Writer trace(bytes);
  Writer whole(trace, kPacket);
  whole.add_number(packet::kSequence, 1);
  whole.add_number(packet::kFlags, packet::kClearsState);
  Writer all(whole, packet::kInterned);
  for (const auto& [id, entry] : report.sites) {
    const Site& site = entry.site;
    if (id == kNoSite || site.kind == SiteKind::kStretch) continue;
    {
      Writer name(all, interned::kNames);
      name.add_number(interned::kId, raw(id));
      name.add_string(interned::kName, site.name);
    }
    Writer place(all, interned::kPlaces);
    place.add_number(interned::kId, raw(id));
    place.add_string(interned::kFile, site.file);
    place.add_string(interned::kFunction, std::string(report.caller_of(site)));
    place.add_number(interned::kLine, site.line);
  }
}

auto named_after(SiteId site) {
  return [site](Writer& fields) {
    if (site == kNoSite) return fields.add_string(event::kName, "(unknown)");
    fields.add_number(event::kNameId, raw(site));
    fields.add_number(event::kPlaceId, raw(site));
  };
}

}  // namespace

std::string head_of(const JobReport& report) {
  std::string bytes;
  add_track(bytes, kJobTrack, std::string(kMark) + report.job.id + " " + report.job.program);
  add_names(bytes, report);
  for (std::uint32_t rank = 0; rank < report.job.ranks; ++rank) add_tracks(bytes, main_thread_of(WorldRank{rank}));
  for (std::uint64_t track = kJobTrack; const Finding& finding : report.findings) {
    add_track(bytes, ++track, "finding " + std::to_string(finding.id));
    for (const Spell& spell : finding.spells) {
      add_slice(bytes, report.began + spell.from, report.began + spell.to, track, [&](Writer& fields) {
        fields.add_string(event::kCategory, "finding");
        fields.add_string(event::kName, summary(finding, &report));
        add_argument(fields, "advice", advice(finding));
        add_argument(fields, "saving", saving_text(finding));
      });
    }
  }
  return bytes;
}

void Part::declare(Location location) {
  if (thread_of(location) == 0 || threads_[rank_of(location)].test(thread_of(location))) return;
  threads_[rank_of(location)].set(thread_of(location));
  add_tracks(bytes, location);
}

void Part::add_events(WorldRank rank, std::span<const Event> events) {
  for (const Event& one : events) {
    const Location location = location_of(rank, one.thread);
    if (one.kind == EventKind::kGap || !one.has(kLastOfCall)) continue;
    if (one.kind != EventKind::kRegion) {
      declare(location);
      add_slice(bytes, one.enter, one.exit, track_of(location, Lane::kCalls), named_after(one.site));
      continue;
    }
    const std::uint64_t track = track_of(main_thread_of(rank), Lane::kRegions);
    if (!regions_.contains(rank)) add_track(bytes, track, "rank " + std::to_string(raw(rank)) + " regions");
    if (const Event before = std::exchange(regions_[rank], one); before.site != kNoSite)
      add_slice(bytes, before.exit, one.enter, track, named_after(before.site));
  }
}

void Part::add_wait(Location waiter, JobTime begin, Duration length, Metric metric, WorldRank culprit) {
  declare(waiter);
  add_slice(bytes, begin, begin + length, track_of(waiter, Lane::kWaits), [&](Writer& fields) {
    fields.add_string(event::kCategory, "wait");
    fields.add_string(event::kName, std::string(info(metric).name));
    add_argument(fields, "for_rank", raw(culprit));
  });
}

void Part::add_message(WorldRank sender, JobTime sent, Location receiver, JobTime received, std::uint64_t size) {
  const std::uint64_t flow = ++next_flow_;
  declare(receiver);
  add_event(bytes, sent + 1ns, track_of(main_thread_of(sender), Lane::kCalls), event::kInstant, [&](Writer& fields) {
    fields.add_string(event::kName, "sent");
    fields.add_fixed(event::kFlow, flow);
    add_argument(fields, "bytes", size);
  });
  // Within their calls, and in this order even if two nodes' clocks disagree.
  add_event(bytes, std::max(received - 1ns, sent + 2ns), track_of(receiver, Lane::kCalls), event::kInstant,
            [&](Writer& fields) {
              fields.add_string(event::kName, "received");
              fields.add_fixed(event::kEndsFlow, flow);
            });
}

}  // namespace waitline::perfetto
