#include "exporters/otf2/archive_writer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace waitline {
namespace {

constexpr OTF2_FlushCallbacks kFlushWhenFull{[](auto...) { return OTF2_FlushType{OTF2_FLUSH}; }, nullptr};

/// Refusing a second chunk makes the library write the first. By itself it would gather 128 MiB for each location.
constexpr OTF2_MemoryCallbacks kOneChunkAtATime{
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, std::uint64_t bytes) {
      return *chunk != nullptr ? nullptr : *chunk = std::malloc(bytes);
    },
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) { std::free(std::exchange(*chunk, nullptr)); }};

}  // namespace

bool ArchiveWriter::holds_archive(const std::filesystem::path& folder) {
  return std::ranges::any_of(std::array{"traces.otf2", "traces.def", "traces"}, [&](const char* name) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::symlink_status(folder / name, ignored));
  });
}

void ArchiveWriter::check_folder(const std::filesystem::path& folder) {
  if (holds_archive(folder))
    throw std::runtime_error(printable(folder.string()) + " holds an archive already; name another folder");
}

ArchiveWriter::ArchiveWriter(const std::filesystem::path& folder, std::uint64_t ranks) : folder_(folder) {
  check_folder(folder);
  otf2::keep_errors();
  // A group of all ranks must fit into one chunk.
  const std::uint64_t definition_bytes =
      std::clamp<std::uint64_t>(10 * ranks + 4096, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
  archive_ = OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN, definition_bytes,
                               OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
  if (archive_ == nullptr) fail(OTF2_ERROR_FILE_CAN_NOT_OPEN);
  check(OTF2_Archive_SetFlushCallbacks(archive_, &kFlushWhenFull, nullptr));
  check(OTF2_Archive_SetMemoryCallbacks(archive_, &kOneChunkAtATime, nullptr));
  check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_));
  check(OTF2_Archive_SetCreator(archive_, "Waitline"));
  check(OTF2_Archive_OpenEvtFiles(archive_));
  check(OTF2_Archive_OpenDefFiles(archive_));
}

ArchiveWriter::~ArchiveWriter() {
  if (is_finished_) return;
  // After a failed write, the library frees a buffer that it goes on to use, so it is not called again.
  if (archive_ != nullptr && otf2::first_error == OTF2_SUCCESS) OTF2_Archive_Close(archive_);
  std::error_code ignored;
  // Removing alone would not free the room of files that stay open.
  for (const auto& file : std::filesystem::directory_iterator(folder_ / "traces", ignored))
    std::filesystem::resize_file(file, 0, ignored);
  // Without its anchor, no tool takes what is there for a whole archive.
  std::filesystem::remove(folder_ / "traces.otf2", ignored);
}

void ArchiveWriter::fail(OTF2_ErrorCode code) const {
  throw std::runtime_error("cannot write the archive in " + printable(folder_.string()) + ": " +
                           OTF2_Error_GetDescription(otf2::first_error != OTF2_SUCCESS ? otf2::first_error : code));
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
  std::vector<const std::string*> early(strings_.size());
  for (const auto& [text, id] : strings_) early[id] = &text;
  for (OTF2_StringRef id = 0; id < early.size(); ++id)
    check(OTF2_GlobalDefWriter_WriteString(definitions_, id, early[id]->c_str()));
  return definitions_;
}

OTF2_StringRef ArchiveWriter::string(const std::string& text) {
  const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
  if (is_new && definitions_ != nullptr)
    check(OTF2_GlobalDefWriter_WriteString(definitions_, entry->second, text.c_str()));
  return entry->second;
}

void ArchiveWriter::describe(const char* text) { check(OTF2_Archive_SetDescription(archive_, text)); }

void ArchiveWriter::finish() {
  check(OTF2_Archive_CloseGlobalDefWriter(archive_, definitions_));
  check(OTF2_Archive_Close(std::exchange(archive_, nullptr)));
  is_finished_ = true;
}

}  // namespace waitline
