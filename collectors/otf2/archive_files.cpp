#include "collectors/otf2/archive_files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <vector>

#include "core/text.hpp"

namespace waitline::otf2 {
namespace {

namespace fs = std::filesystem;

/// A negative offset counts from the end.
std::string bytes_at(const fs::path& file, std::streamoff offset, std::size_t count) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (status.type() == fs::file_type::not_found) throw ArchiveError(file, "does not exist");
  if (!error && !fs::is_regular_file(status)) throw ArchiveError(file, "is not a regular file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw ArchiveError(file, std::string("cannot be opened: ") + std::strerror(errno));
  std::string bytes(count, '\0');
  stream.seekg(offset, offset < 0 ? std::ios::end : std::ios::beg)
      .read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(static_cast<std::size_t>(stream.gcount()));
  return bytes;
}

/// The recorder, and a service, give each archive a folder.
std::vector<fs::path> anchors_below(const fs::path& folder) {
  std::vector<fs::path> anchors;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (fs::exists(entry.path() / "traces.otf2", ignored)) anchors.push_back(entry.path() / "traces.otf2");
  }
  return anchors;
}

fs::path anchor_in(const fs::path& folder) {
  std::vector<fs::path> anchors;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    // macOS leaves a "._" twin beside each file that it packs.
    if (entry.path().extension() == ".otf2" && !entry.path().filename().string().starts_with("._"))
      anchors.push_back(entry);
  }
  if (error) throw ArchiveError(folder, "cannot be read: " + error.message());
  if (fs::path beside = (folder / "").parent_path() += ".otf2"; anchors.empty() && fs::exists(beside, error))
    return beside;
  if (anchors.empty()) anchors = anchors_below(folder);
  if (anchors.empty()) throw ArchiveError(folder, "holds no OTF2 anchor file (*.otf2)");
  if (anchors.size() == 1) return anchors.front();
  std::ranges::sort(anchors);
  throw ArchiveError(folder, "holds several anchor files, such as " +
                                 printable(anchors[0].lexically_relative(folder).string()) + " and " +
                                 printable(anchors[1].lexically_relative(folder).string()) + "; name one");
}

}  // namespace

ArchiveError::ArchiveError(const fs::path& file, const std::string& problem)
    : std::runtime_error(printable(file.string()) + " " + problem) {}

ArchiveFiles::ArchiveFiles(const fs::path& given) : anchor_(given) {
  if (std::error_code ignored; fs::is_directory(given, ignored)) anchor_ = anchor_in(given);
  if (bytes_at(anchor_, 2, 4) != "OTF2") throw ArchiveError(anchor_, "is not an OTF2 anchor file, or is cut short");
  if (fs::is_symlink(anchor_) && !fs::exists(fs::path(anchor_).replace_extension(".def")))
    anchor_ = fs::canonical(anchor_);
  if (anchor_.extension() != ".otf2")
    throw ArchiveError(anchor_, "needs a name that ends in .otf2, for libotf2 to open it");
  base_ = fs::path(anchor_).replace_extension();
}

fs::path ArchiveFiles::definitions(std::uint64_t location) const { return base_ / (std::to_string(location) + ".def"); }
fs::path ArchiveFiles::events(std::uint64_t location) const { return base_ / (std::to_string(location) + ".evt"); }

void ArchiveFiles::require_whole(const fs::path& file) {
  const std::string start = bytes_at(file, 0, 2);
  if (start.size() == 2 && start != "\x03\x42" && start != "\x03\x23") throw ArchiveError(file, "is not an OTF2 file");
  std::string end = bytes_at(file, -3, 3);
  if (end.ends_with('\n')) end.pop_back();  // some public archives have been through a text editor
  if (!end.ends_with("\x02\x01")) throw ArchiveError(file, "is cut short");
}

}  // namespace waitline::otf2
