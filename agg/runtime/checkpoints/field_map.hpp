// Copies fields between a Cap'n Proto struct and plain values, in either direction, so that a mapping is written once.
//
// The macros are for a function `carry(auto node, Value& value)`. With a builder for `node` they store, and change no
// value. With a reader they load.
#pragma once

#include <capnp/message.h>

#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline::stored {

template <class Node>
inline constexpr bool kStores = requires(Node node) { node.asReader(); };

template <class Number>
  requires std::is_arithmetic_v<Number>
Number to_stored(Number number) {
  return number;
}
template <class Id>
  requires std::is_enum_v<Id>
auto to_stored(Id id) {
  return raw(id);
}
inline std::int64_t to_stored(Duration time) { return time.count(); }
/// A sum that is too large for nanoseconds is stored in milliseconds, counted up from this.
inline constexpr std::int64_t kLargeSums = std::numeric_limits<std::int64_t>::min();
inline std::int64_t to_stored(TimeSum sum) {
  if (sum < Duration::max()) return std::llround(sum.count());
  return kLargeSums + std::chrono::duration_cast<std::chrono::milliseconds>(sum).count();
}
inline std::int64_t to_stored(JobTime time) { return time.time_since_epoch().count(); }
inline capnp::Text::Reader to_stored(const std::string& text) { return {text.data(), text.size()}; }
template <class Time>
std::int64_t to_stored(const std::optional<Time>& time) {
  return time ? to_stored(*time) : -1;
}

template <class Value>
void from_stored(auto number, Value& value) {
  value = static_cast<Value>(number);
}
inline void from_stored(std::int64_t count, JobTime& time) { time = JobTime{Duration{count}}; }
inline void from_stored(std::int64_t count, TimeSum& sum) {
  sum = count < kLargeSums / 2 ? TimeSum{std::chrono::milliseconds(count - kLargeSums)} : TimeSum{Duration{count}};
}
inline void from_stored(capnp::Text::Reader text, std::string& value) { value.assign(text.begin(), text.size()); }
template <class Time>
void from_stored(std::int64_t count, std::optional<Time>& time) {
  if (count != -1) from_stored(count, time.emplace());
}

/// Calls `carry(element, value)` for each element of a list of structs.
void carry_list(auto list, auto& values, auto carry) {
  for (unsigned index = 0; index < list.size(); ++index) {
    if constexpr (!kStores<decltype(list)>) values.push_back({});
    carry(list[index], values[index]);
  }
}

void carry_numbers(auto list, auto& values) {
  for (unsigned index = 0; index < list.size(); ++index) {
    if constexpr (kStores<decltype(list)>) {
      list.set(index, to_stored(values[index]));
    } else {
      values.push_back({});
      from_stored(list[index], values[index]);
    }
  }
}

/// For a list of Keyed, and either a standard map or one of ours.
template <class Map>
void carry_keyed(auto list, Map& map, auto carry) {
  constexpr bool kIsStandard = requires { typename Map::key_type; };
  if constexpr (kStores<decltype(list)>) {
    auto store = [&, index = 0U](auto key, auto& value) mutable {
      list[index].setKey(to_stored(key));
      carry(list[index++].initValue(), const_cast<std::remove_cvref_t<decltype(value)>&>(value));
    };
    if constexpr (kIsStandard) {
      for (auto& [key, value] : map) store(key, value);
    } else {
      map.for_each(store);
    }
  } else if constexpr (kIsStandard) {
    for (const auto entry : list) carry(entry.getValue(), map[static_cast<typename Map::key_type>(entry.getKey())]);
  } else {
    for (const auto entry : list) carry(entry.getValue(), map[entry.getKey()]);
  }
}

}  // namespace waitline::stored

#define WAITLINE_EITHER(storing, loading)          \
  if constexpr (stored::kStores<decltype(node)>) { \
    storing;                                       \
  } else {                                         \
    loading;                                       \
  }                                                \
  static_assert(true)
#define WAITLINE_SEQUENCE(Name, values, carry_all, ...)                                                       \
  WAITLINE_EITHER(if (std::size(values) > 0)                                                                  \
                      stored::carry_all(node.init##Name((values).size()), values __VA_OPT__(, ) __VA_ARGS__), \
                  stored::carry_all(node.get##Name(), values __VA_OPT__(, ) __VA_ARGS__))
#define WAITLINE_CARRY [](auto element, auto& value) { carry(element, value); }

#define VALUE(Name, value) \
  WAITLINE_EITHER(node.set##Name(stored::to_stored(value)), stored::from_stored(node.get##Name(), value))
#define PART(Name, value) WAITLINE_EITHER(carry(node.init##Name(), value), carry(node.get##Name(), value))
#define MAYBE(Name, value)                                       \
  WAITLINE_EITHER(if (value) carry(node.init##Name(), *(value)), \
                  if (node.has##Name()) carry(node.get##Name(), (value).emplace()))
#define LIST(Name, values) WAITLINE_SEQUENCE(Name, values, carry_list, WAITLINE_CARRY)
#define NUMBERS(Name, values) WAITLINE_SEQUENCE(Name, values, carry_numbers)
#define KEYED(Name, map) WAITLINE_SEQUENCE(Name, map, carry_keyed, WAITLINE_CARRY)
