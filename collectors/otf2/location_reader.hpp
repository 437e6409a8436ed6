// Feeds one location's records from libotf2 to a CallBuilder, a few at a time. It holds one file open.
#pragma once

#include <deque>

#include "collectors/otf2/call_builder.hpp"
#include "collectors/otf2/library.hpp"

namespace waitline::otf2 {

class LocationReader {
 public:
  LocationReader(const Archive& archive, std::uint64_t location, CallBuilder calls);
  LocationReader(const LocationReader&) = delete;
  LocationReader& operator=(const LocationReader&) = delete;
  ~LocationReader() = default;

  /// The next raw events: whole calls, and none only at the end.
  std::span<const Event> peek();
  CallBuilder& calls() { return calls_; }
  [[nodiscard]] const CallBuilder& calls() const { return calls_; }
  [[nodiscard]] std::uint64_t records_read() const { return records_read_; }

 private:
  template <class Take>
  static auto callback(Take take);
  /// Returns a reader of its records from the beginning, which lives as long as `reader`.
  OTF2_EvtReader* open_records(const Reader& reader) const;
  void read_definitions(const Reader& reader) const;
  std::optional<std::uint32_t> comm_of_next_collective();
  template <PassedOver kKind>
  static void pass_over(OTF2_EvtReaderCallbacks* all, auto... setters);
  static void count_other_records(OTF2_EvtReaderCallbacks* all);
  void register_callbacks();

  const Archive& archive_;
  CallBuilder calls_;
  std::uint64_t location_;
  std::filesystem::path file_;
  Reader reader_;
  OTF2_EvtReader* records_ = nullptr;
  std::uint64_t records_read_ = 0;
  std::uint64_t most_records_;
  std::optional<std::deque<std::optional<std::uint32_t>>>
      coming_comms_;  // of the non-blocking collectives not yet started
};

}  // namespace waitline::otf2
