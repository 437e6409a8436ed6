// Ownership and errors for libotf2's handles.
#pragma once

#include <otf2/otf2.h>

#include <memory>

#include "collectors/otf2/archive_files.hpp"

namespace waitline::otf2 {

template <class Handle, auto kClose>
using Owned = std::unique_ptr<Handle, decltype([](Handle* handle) { kClose(handle); })>;

struct CloseReader {
  void operator()(OTF2_Reader* reader) const { OTF2_Reader_Close(reader); }
};
using Reader = std::unique_ptr<OTF2_Reader, CloseReader>;

inline void check(OTF2_ErrorCode code, const std::filesystem::path& file) {
  if (code != OTF2_SUCCESS) throw ArchiveError(file, std::string("is damaged: ") + OTF2_Error_GetDescription(code));
}

inline Reader open_reader(const ArchiveFiles& files) {
  // The library would print a trace of its own source files.
  OTF2_Error_RegisterCallback(
      [](void*, const char*, std::uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) { return code; },
      nullptr);
  Reader reader(OTF2_Reader_Open(files.anchor().c_str()));
  if (!reader) throw ArchiveError(files.anchor(), "is damaged, or of a kind that libotf2 " OTF2_VERSION " cannot read");
  check(OTF2_Reader_SetSerialCollectiveCallbacks(reader.get()), files.anchor());
  return reader;
}

}  // namespace waitline::otf2
