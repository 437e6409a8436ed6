#include "exporters/otf2/archive_writer.hpp"

#include <utility>

#include "core/text.hpp"

namespace waitline {
namespace {

constexpr OTF2_FlushCallbacks kFlushWhenFull{[](auto...) { return OTF2_FlushType{OTF2_FLUSH}; }, nullptr};

}  // namespace

void ArchiveWriter::check_folder(const std::filesystem::path& folder) {
  for (const char* name : {"traces.otf2", "traces.def", "traces"}) {
    if (std::error_code ignored; std::filesystem::exists(std::filesystem::symlink_status(folder / name, ignored)))
      throw std::runtime_error(printable(folder.string()) + " holds an archive already; name another folder");
  }
}

ArchiveWriter::ArchiveWriter(const std::filesystem::path& folder) : folder_(folder) {
  check_folder(folder);
  OTF2_Error_RegisterCallback(
      [](void*, const char*, std::uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) { return code; },
      nullptr);
  archive_ = OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX,
                               OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
  if (archive_ == nullptr) fail(OTF2_ERROR_FILE_CAN_NOT_OPEN);
  check(OTF2_Archive_SetFlushCallbacks(archive_, &kFlushWhenFull, nullptr));
  check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_));
  check(OTF2_Archive_SetCreator(archive_, "Waitline"));
  check(OTF2_Archive_OpenEvtFiles(archive_));
  check(OTF2_Archive_OpenDefFiles(archive_));
}

ArchiveWriter::~ArchiveWriter() {
  if (archive_ == nullptr) return;
  // Without its anchor, no tool takes what is there for a whole archive.
  OTF2_Archive_Close(archive_);
  std::error_code ignored;
  std::filesystem::remove(folder_ / "traces.otf2", ignored);
}

void ArchiveWriter::fail(OTF2_ErrorCode code) const {
  throw std::runtime_error("cannot write the archive in " + printable(folder_.string()) + ": " +
                           OTF2_Error_GetDescription(code));
}

OTF2_EvtWriter* ArchiveWriter::open_location(OTF2_LocationRef location) {
  OTF2_EvtWriter* writer = OTF2_Archive_GetEvtWriter(archive_, location);
  if (writer == nullptr) fail(OTF2_ERROR_FILE_CAN_NOT_OPEN);
  return writer;
}

std::uint64_t ArchiveWriter::close_location(OTF2_LocationRef location) {
  OTF2_EvtWriter* writer = open_location(location);
  std::uint64_t events = 0;
  check(OTF2_EvtWriter_GetNumberOfEvents(writer, &events));
  check(OTF2_Archive_CloseEvtWriter(archive_, writer));
  check(OTF2_Archive_CloseDefWriter(archive_, OTF2_Archive_GetDefWriter(archive_, location)));
  return events;
}

OTF2_GlobalDefWriter* ArchiveWriter::begin_definitions(std::uint64_t first_time, std::uint64_t last_time) {
  check(OTF2_Archive_CloseEvtFiles(archive_));
  check(OTF2_Archive_CloseDefFiles(archive_));
  definitions_ = OTF2_Archive_GetGlobalDefWriter(archive_);
  if (definitions_ == nullptr) fail(OTF2_ERROR_FILE_CAN_NOT_OPEN);
  check(OTF2_GlobalDefWriter_WriteClockProperties(definitions_, 1'000'000'000, first_time, last_time - first_time + 1,
                                                  OTF2_UNDEFINED_TIMESTAMP));
  return definitions_;
}

OTF2_StringRef ArchiveWriter::string(const std::string& text) {
  const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
  if (is_new) check(OTF2_GlobalDefWriter_WriteString(definitions_, entry->second, text.c_str()));
  return entry->second;
}

void ArchiveWriter::finish() {
  check(OTF2_Archive_CloseGlobalDefWriter(archive_, definitions_));
  check(OTF2_Archive_Close(std::exchange(archive_, nullptr)));
}

}  // namespace waitline
