// write_archive FOLDER RANKS STEPS [listener]
//
// Writes an archive shaped like Score-P's of LAMMPS: each step, a rank exchanges with its neighbours on a shuffled
// ring by Irecv, Send and Wait, and every tenth step all reduce. Each exchange has a sender that is 3 us late for
// every odd position of the ring. With "listener", each rank first posts a receive that never completes.
#include <otf2/otf2.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

enum Region : std::uint8_t { kMain, kInit, kFinalize, kIrecv, kSend, kWait, kAllreduce };
constexpr std::array kNames{"main", "MPI_Init", "MPI_Finalize", "MPI_Irecv", "MPI_Send", "MPI_Wait", "MPI_Allreduce"};
constexpr std::uint64_t kExchange = 20'000;

struct Shape {
  std::vector<std::uint32_t> ring;
  std::uint64_t steps = 0;
  bool listener = false;
};

std::uint64_t write_rank(OTF2_EvtWriter* out, const Shape& shape, std::size_t position) {
  const auto call = [&](Region region, std::uint64_t enter, std::uint64_t exit, auto records) {
    OTF2_EvtWriter_Enter(out, nullptr, enter, region);
    records();
    OTF2_EvtWriter_Leave(out, nullptr, exit, region);
  };
  const std::size_t size = shape.ring.size();
  const std::array neighbours{shape.ring[(position + 1) % size], shape.ring[(position + size - 1) % size]};
  OTF2_EvtWriter_Enter(out, nullptr, 0, kMain);
  call(kInit, 1, 10, [] {});
  if (shape.listener) call(kIrecv, 11, 13, [&] { OTF2_EvtWriter_MpiIrecvRequest(out, nullptr, 12, 0); });
  std::uint64_t now = kExchange;
  std::uint64_t request = 0;
  for (std::uint64_t step = 0; step < shape.steps; ++step) {
    for (std::size_t way = 0; way < 2; ++way, now += kExchange) {
      const std::uint64_t start = now + (position % 2 == 0 ? 3'400 : 0);
      call(kIrecv, start, start + 100, [&] { OTF2_EvtWriter_MpiIrecvRequest(out, nullptr, start + 50, ++request); });
      call(kSend, start + 200, start + 500,
           [&] { OTF2_EvtWriter_MpiSend(out, nullptr, start + 250, neighbours.at(way), 0, 0, 4096); });
      call(kWait, start + 600, now + 5'000,
           [&] { OTF2_EvtWriter_MpiIrecv(out, nullptr, now + 4'950, neighbours.at(1 - way), 0, 0, 4096, request); });
    }
    if (step % 10 != 9) continue;
    call(kAllreduce, now - 9'000, now - 7'000, [&] {
      OTF2_EvtWriter_MpiCollectiveBegin(out, nullptr, now - 8'950);
      OTF2_EvtWriter_MpiCollectiveEnd(out, nullptr, now - 7'050, OTF2_COLLECTIVE_OP_ALLREDUCE, 0, OTF2_UNDEFINED_UINT32,
                                      8, 8);
    });
  }
  call(kFinalize, now, now + 10, [] {});
  OTF2_EvtWriter_Leave(out, nullptr, now + 20, kMain);
  std::uint64_t events = 0;
  OTF2_EvtWriter_GetNumberOfEvents(out, &events);
  return events;
}

void write_definitions(OTF2_GlobalDefWriter* out, const std::vector<std::uint64_t>& events, std::uint64_t length) {
  const auto ranks = static_cast<std::uint32_t>(events.size());
  OTF2_GlobalDefWriter_WriteClockProperties(out, 1'000'000'000, 0, length, OTF2_UNDEFINED_TIMESTAMP);
  for (std::uint32_t region = 0; region < kNames.size(); ++region) {
    OTF2_GlobalDefWriter_WriteString(out, region, kNames.at(region));
    OTF2_GlobalDefWriter_WriteRegion(out, region, region, region, region, OTF2_REGION_ROLE_FUNCTION,
                                     region == kMain ? OTF2_PARADIGM_USER : OTF2_PARADIGM_MPI, OTF2_REGION_FLAG_NONE,
                                     region, 0, 0);
  }
  OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, 0, 0, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
  std::vector<std::uint64_t> all(ranks);
  std::iota(all.begin(), all.end(), 0);
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, 0, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                            OTF2_UNDEFINED_LOCATION_GROUP);
    OTF2_GlobalDefWriter_WriteLocation(out, rank, 0, OTF2_LOCATION_TYPE_CPU_THREAD, events[rank], rank);
  }
  OTF2_GlobalDefWriter_WriteGroup(out, 0, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                  ranks, all.data());
  OTF2_GlobalDefWriter_WriteGroup(out, 1, 0, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, ranks,
                                  all.data());
  OTF2_GlobalDefWriter_WriteComm(out, 0, 0, 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  Shape shape{std::vector<std::uint32_t>(std::stoul(argv[2])), std::stoull(argv[3]), argc > 4};
  std::iota(shape.ring.begin(), shape.ring.end(), 0);
  std::ranges::shuffle(shape.ring, std::mt19937(1));
  // Score-P's chunk size, except where clearing a megabyte for each of many short ranks would take minutes.
  const std::uint64_t chunk = shape.ring.size() > 1000 ? OTF2_CHUNK_SIZE_MIN : OTF2_CHUNK_SIZE_EVENTS_DEFAULT;
  OTF2_Archive* archive = OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, chunk, OTF2_CHUNK_SIZE_MIN,
                                            OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
  const OTF2_FlushCallbacks flush{[](auto...) { return OTF2_FlushType{OTF2_FLUSH}; }, nullptr};
  OTF2_Archive_SetFlushCallbacks(archive, &flush, nullptr);
  if (OTF2_Archive_SetSerialCollectiveCallbacks(archive) != OTF2_SUCCESS) return 1;
  OTF2_Archive_OpenEvtFiles(archive);
  OTF2_Archive_OpenDefFiles(archive);
  std::vector<std::uint64_t> events(shape.ring.size());
  for (std::size_t position = 0; position < shape.ring.size(); ++position) {
    const std::uint32_t rank = shape.ring[position];
    OTF2_EvtWriter* writer = OTF2_Archive_GetEvtWriter(archive, rank);
    events[rank] = write_rank(writer, shape, position);
    OTF2_Archive_CloseEvtWriter(archive, writer);
    OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
  }
  OTF2_Archive_CloseEvtFiles(archive);
  OTF2_Archive_CloseDefFiles(archive);
  write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), events, (2 * shape.steps + 2) * kExchange);
  return OTF2_Archive_Close(archive) == OTF2_SUCCESS ? 0 : 1;
}
