// Identifiers are distinct types, so that one kind of rank is never taken for another.
#pragma once

#include <cstdint>
#include <type_traits>

namespace waitline {

enum class WorldRank : std::uint32_t {};
enum class CommRank : std::uint32_t {};
enum class AggregatorRank : std::uint32_t {};
/// A hash of a call path's names, so every node derives the same id without asking anyone.
enum class SiteId : std::uint64_t {};
/// A hash of the launcher's identifiers. Unlike the id that users see, it is never reused.
enum class JobKey : std::uint64_t {};
/// One run of one collector.
enum class SourceId : std::uint64_t {};

inline constexpr WorldRank kNoRank{0xffffffff};
inline constexpr AggregatorRank kFirstAggregator{0};
inline constexpr SiteId kNoSite{0};

template <class Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace waitline
