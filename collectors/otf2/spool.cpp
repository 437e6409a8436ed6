#include "collectors/otf2/spool.hpp"

#include <fcntl.h>

#include <system_error>

#include "core/text.hpp"

namespace waitline::otf2 {

Spool::Spool() {
  const char* folder = std::getenv("TMPDIR");
  folder_ = folder != nullptr && *folder != '\0' ? folder : "/tmp";
  std::string name = folder_ / "waitline-spool-XXXXXX";
  file_ = FileDescriptor(mkostemp(name.data(), O_CLOEXEC));
  if (!file_ || unlink(name.c_str()) != 0) fail();
}

void Spool::fail() const {
  throw std::system_error(
      errno, std::generic_category(),
      "this archive needs a temporary file; set TMPDIR to another folder than " + printable(folder_.string()));
}

void Spool::append(std::span<const Event> events) {
  for (auto bytes = std::as_bytes(events); !bytes.empty();) {
    const ssize_t written = write(file_.get(), bytes.data(), bytes.size());
    if (written <= 0) fail();
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
  size_ += events.size();
}

void Spool::read(std::uint64_t position, std::span<Event> events) const {
  const ssize_t count =
      pread(file_.get(), events.data(), events.size_bytes(), static_cast<off_t>(position * sizeof(Event)));
  if (count != static_cast<ssize_t>(events.size_bytes())) fail();
}

}  // namespace waitline::otf2
