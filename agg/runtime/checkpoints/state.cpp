#include "agg/runtime/checkpoints/state.hpp"

#include <capnp/serialize.h>

#include "agg/runtime/checkpoints/state_map.hpp"
#include "agg/runtime/checkpoints/version_1.hpp"
#include "agg/runtime/checkpoints/version_2.hpp"

namespace waitline {
namespace {

std::string bytes_of(capnp::MessageBuilder& message) {
  std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
  capnp::writeMessage(stream, message);
  return bytes;
}

template <class Load>
auto guarded(Load load) {
  try {
    return load();
  } catch (const kj::Exception& error) {
    throw std::runtime_error(error.getDescription().cStr());
  } catch (const std::out_of_range&) {
    throw std::runtime_error("a number in it is out of range");
  }
}

template <class Root, class Load>
auto read_message(std::string_view bytes, Load load) {
  return guarded([&] {
    const std::size_t words = bytes.size() / sizeof(capnp::word);
    capnp::FlatArrayMessageReader message({reinterpret_cast<const capnp::word*>(bytes.data()), words},
                                          {.traversalLimitInWords = 8 * words});
    return load(message.getRoot<Root>());
  });
}

SavedPart part_of(stored::Part::Reader node) {
  SavedPart part;
  StateMap::carry_part(node, part.jobs, part.shards);
  return part;
}

}  // namespace

std::string store_part(const JobRecords& jobs, Aggregator& aggregator) {
  capnp::MallocMessageBuilder message;
  StateMap::carry_part(message.initRoot<stored::Part>(), jobs, aggregator.shards());
  return bytes_of(message);
}

std::string store_rank(RankState& rank) {
  capnp::MallocMessageBuilder message;
  StateMap::carry(message.initRoot<stored::Rank>(), rank);
  return bytes_of(message);
}

SavedPart load_part(std::string_view bytes, std::uint32_t version) {
  if (version > 2) return read_message<stored::Part>(bytes, part_of);
  return guarded([&] {
    capnp::MallocMessageBuilder message;
    if (version == 1) {
      stored::read_version_1(bytes, message.initRoot<stored::Part>());
    } else {
      read_message<stored::Part>(bytes, [&](stored::Part::Reader part) { message.setRoot(part); });
    }
    stored::migrate_version_2(message.getRoot<stored::Part>());
    return part_of(message.getRoot<stored::Part>());
  });
}

MovedRank load_rank(std::string_view bytes) {
  return read_message<stored::Rank>(bytes, [](stored::Rank::Reader node) {
    MovedRank moved;
    StateMap::carry(node, moved);
    return moved;
  });
}

}  // namespace waitline
