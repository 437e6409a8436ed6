#include "os/whole_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <system_error>

#include "core/text.hpp"
#include "os/system.hpp"

namespace waitline {

void fail_on_file(const std::string& verb, const std::filesystem::path& file, int error) {
  throw std::system_error(error, std::generic_category(), "cannot " + verb + " " + printable(file.string()));
}

std::string read_file(const std::filesystem::path& file) {
  const FileDescriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) fail_on_file("read", file, errno);
  std::string bytes;
  std::array<char, 1U << 16U> buffer;
  while (const ssize_t size = read(input.get(), buffer.data(), buffer.size())) {
    if (size < 0) fail_on_file("read", file, errno);
    bytes.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return bytes;
}

std::string read_secret(const std::filesystem::path& file) {
  using std::filesystem::perms;
  if (std::error_code missing; std::filesystem::is_regular_file(file, missing) &&
                               (std::filesystem::status(file).permissions() & perms::others_read) != perms::none) {
    throw std::invalid_argument("cannot use " + printable(file.string()) + ": anyone may read it; run chmod o= on it");
  }
  return read_file(file);
}

void make_folder(const std::filesystem::path& folder, mode_t mode) {
  std::error_code error;
  if (folder.has_parent_path()) std::filesystem::create_directories(folder.parent_path(), error);
  if (error) fail_on_file("make", folder, error.value());
  if (mkdir(folder.c_str(), mode) != 0 && errno != EEXIST) fail_on_file("make", folder, errno);
  if (access((folder / ".").c_str(), W_OK | X_OK) != 0) fail_on_file("write to", folder, errno);
}

bool write_all(const FileDescriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

void create_file(const std::filesystem::path& file, std::string_view bytes, mode_t mode) {
  const FileDescriptor output(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!output || !write_all(output, bytes)) fail_on_file("write", file, errno);
}

void replace_file(const std::filesystem::path& file, std::string_view bytes, Flush flush, mode_t mode) {
  const std::string draft = file.string() + ".part-" + std::to_string(random_id() % 1'000'000'000);
  FileDescriptor output(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!output) fail_on_file("write", file, errno);
  if (struct stat old{}; stat(file.c_str(), &old) == 0) fchmod(output.get(), old.st_mode & mode);
  // A network file system may report a full disk only on closing.
  if (!write_all(output, bytes) || (flush == Flush::kToDisk && fdatasync(output.get()) != 0) ||
      close(output.release()) != 0 || std::rename(draft.c_str(), file.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    fail_on_file("write", file, error);
  }
  if (flush == Flush::kToDisk) fsync(FileDescriptor(open(file.parent_path().c_str(), O_RDONLY | O_CLOEXEC)).get());
}

}  // namespace waitline
