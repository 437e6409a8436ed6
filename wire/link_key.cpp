#include "wire/link_key.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <zmq.h>

#include <array>
#include <system_error>

#include "core/text.hpp"
#include "wire/file_descriptor.hpp"

namespace waitline {
namespace {

constexpr std::size_t kKeyCharacters = 40;
constexpr std::string_view kLead = "secret = \"";
using KeyText = std::array<char, kKeyCharacters + 1>;

[[noreturn]] void fail(const std::string& verb, const std::filesystem::path& file) {
  throw std::system_error(errno, std::generic_category(),
                          "cannot " + verb + " the key file " + printable(file.string()));
}

}  // namespace

LinkKey LinkKey::generate() {
  KeyText public_key{};
  KeyText secret{};
  if (zmq_curve_keypair(public_key.data(), secret.data()) != 0)
    throw std::runtime_error("this ZeroMQ was built without CURVE");
  return from_secret(secret.data());
}

LinkKey LinkKey::from_secret(const std::string& secret) {
  KeyText public_key{};
  if (secret.size() != kKeyCharacters || zmq_curve_public(public_key.data(), secret.c_str()) != 0) {
    throw std::invalid_argument("its secret is not 40 characters of Z85");
  }
  LinkKey key;
  key.secret_ = secret;
  key.public_ = public_key.data();
  return key;
}

LinkKey LinkKey::read(const std::filesystem::path& file) {
  const FileDescriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(4096, '\0');
  struct stat status {};
  if (!input || fstat(input.get(), &status) != 0 || ::read(input.get(), text.data(), text.size()) < 0)
    fail("read", file);
  try {
    if ((status.st_mode & S_IROTH) != 0) throw std::invalid_argument("anyone may read it; run chmod o= on it");
    const std::size_t lead = text.find(kLead);
    if (lead == std::string::npos) throw std::invalid_argument("it was not made by 'waitline keygen'");
    const std::size_t start = lead + kLead.size();
    return from_secret(text.substr(start, text.find('"', start) - start));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument("cannot use the key file " + printable(file.string()) + ": " + error.what());
  }
}

void LinkKey::write(const std::filesystem::path& file) const {
  const std::string text = "# Whoever has this key can send events to the aggregators that use it.\n" +
                           std::string(kLead) + secret_ + "\"\n";
  const FileDescriptor output(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!output || ::write(output.get(), text.data(), text.size()) != static_cast<ssize_t>(text.size()))
    fail("write", file);
}

}  // namespace waitline
