#include <unistd.h>

#include "collectors/otf2/archive_source.hpp"
#include "exporters/otf2/archive_writer.hpp"
#include "tests/fuzz/targets.hpp"

namespace waitline::test {
namespace {

constexpr std::array kRegionNames{
    "main",     "MPI_Init",      "MPI_Finalize", "MPI_Send",     "MPI_Recv", "MPI_Waitall",
    "MPI_Test", "MPI_Allreduce", "MPI_Comm_dup", "MPI_Win_wait", ""};
/// Two ranks, and a second thread of the first.
constexpr std::uint32_t kLocations = 3;

/// Mostly small, as in a real archive.
std::uint64_t take_number(std::string_view& input) {
  const auto small = take<std::uint8_t>(input);
  return small == 255 ? take<std::uint64_t>(input) : small < 128 ? small % 4 : small % 32;
}

void write_record(OTF2_EvtWriter* out, std::uint64_t time, std::string_view& input) {
  const std::uint64_t kind = take<std::uint8_t>(input) % 13;
  std::array<std::uint64_t, 5> fields{};
  for (std::uint64_t& field : std::span(fields).first(kind < 7 ? 1 : kind == 7 ? 2 : 5)) field = take_number(input);
  const auto [a, b, c, d, e] = fields;
  if (kind == 0) OTF2_EvtWriter_Enter(out, nullptr, time, a);
  if (kind == 1) OTF2_EvtWriter_Leave(out, nullptr, time, a);
  if (kind == 2) OTF2_EvtWriter_MpiIsendComplete(out, nullptr, time, a);
  if (kind == 3) OTF2_EvtWriter_MpiIrecvRequest(out, nullptr, time, a);
  if (kind == 4) OTF2_EvtWriter_MpiRequestCancelled(out, nullptr, time, a);
  if (kind == 5) OTF2_EvtWriter_MpiCollectiveBegin(out, nullptr, time);
  if (kind == 6) OTF2_EvtWriter_ProgramBegin(out, nullptr, time, a, 0, nullptr);
  if (kind == 7) OTF2_EvtWriter_ParameterUnsignedInt(out, nullptr, time, a, b);
  if (kind == 8) OTF2_EvtWriter_MpiSend(out, nullptr, time, a, b, c, d);
  if (kind == 9) OTF2_EvtWriter_MpiRecv(out, nullptr, time, a, b, c, d);
  if (kind == 10) OTF2_EvtWriter_MpiIsend(out, nullptr, time, a, b, c, d, e);
  if (kind == 11) OTF2_EvtWriter_MpiIrecv(out, nullptr, time, a, b, c, d, e);
  if (kind == 12) OTF2_EvtWriter_MpiCollectiveEnd(out, nullptr, time, a, b, c, d, e);
}

/// Group 0 and communicator 0 are sound; the input makes the others.
void write_definitions(ArchiveWriter& archive, std::string_view input) {
  OTF2_GlobalDefWriter* out = archive.begin_definitions(take_number(input), 0);
  const OTF2_StringRef none = archive.string("");
  for (std::uint32_t id = 0; id < kRegionNames.size(); ++id)
    OTF2_GlobalDefWriter_WriteRegion(out, id, archive.string(kRegionNames.at(id)), none, none, 0, OTF2_PARADIGM_USER, 0,
                                     none, 0, 0);
  for (std::uint32_t id = 0; id < kExtraNames.size(); ++id)
    OTF2_GlobalDefWriter_WriteParameter(out, id, archive.string(kExtraNames.at(id)), OTF2_PARAMETER_TYPE_UINT64);
  for (std::uint32_t id = 0; id < kLocations; ++id)
    OTF2_GlobalDefWriter_WriteLocation(out, id, none, OTF2_LOCATION_TYPE_CPU_THREAD, 1, id % 2);
  const std::array<std::uint64_t, 2> all{0, 1};
  OTF2_GlobalDefWriter_WriteGroup(out, 9, none, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, 2, all.data());
  OTF2_GlobalDefWriter_WriteGroup(out, 0, none, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 2, all.data());
  OTF2_GlobalDefWriter_WriteComm(out, 0, none, 0, 0, 0);
  for (std::uint32_t id = 1; id < 3; ++id) {
    const std::array members{take_number(input), take_number(input), take_number(input)};
    const std::array shape{take_number(input), take_number(input), take_number(input)};
    OTF2_GlobalDefWriter_WriteGroup(out, id, none, OTF2_GROUP_TYPE_COMM_LOCATIONS + shape[0], OTF2_PARADIGM_MPI,
                                    shape[1], shape[2] % 4, members.data());
    OTF2_GlobalDefWriter_WriteComm(out, id, none, id, 0, 0);
  }
  OTF2_GlobalDefWriter_WriteInterComm(out, 3, none, 1, 2, 0, 0);
}

void write_fuzzed_archive(const std::filesystem::path& folder, std::string_view input) {
  constexpr std::size_t kDefinitionBytes = 24;
  const std::string_view definitions = input.substr(0, kDefinitionBytes);
  input.remove_prefix(definitions.size());
  ArchiveWriter archive(folder);
  for (std::uint64_t time = 0; !input.empty();) {
    time = std::max(time, time + take_number(input));
    OTF2_EvtWriter* out = archive.open_location(take<std::uint8_t>(input) % kLocations);
    write_record(out, time, input);
  }
  for (std::uint32_t location = 0; location < kLocations; ++location) archive.close_location(location);
  write_definitions(archive, definitions);
  archive.finish();
}

}  // namespace

void fuzz_records(std::string_view input) {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("waitline-fuzz-" + std::to_string(getpid()));
  write_fuzzed_archive(folder, input);
  try {
    const otf2::Archive archive(folder);
    std::vector<WorldRank> ranks;
    while (ranks.size() < archive.ranks.size()) ranks.push_back(static_cast<WorldRank>(ranks.size()));
    Cluster cluster({.is_archive = true});
    cluster.packs_mail = false;
    cluster.open(static_cast<std::uint32_t>(ranks.size()));
    for (otf2::ArchiveSource source(archive, ranks); !source.done();) {
      Chunk chunk = source.read();
      cluster.aggregators.front().shard(kJob)->read(chunk);
    }
    finish_and_export(cluster, input.size());
  } catch (const otf2::ArchiveError&) {  // NOLINT(bugprone-empty-catch): refusing it is right
  }
  std::filesystem::remove_all(folder);
}

}  // namespace waitline::test
