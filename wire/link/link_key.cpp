#include "wire/link/link_key.hpp"

#include <spdlog/spdlog.h>
#include <zmq.h>

#include <array>
#include <sstream>

#include "core/text.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

constexpr std::size_t kKeyCharacters = 40;
using KeyText = std::array<char, kKeyCharacters + 1>;

[[noreturn]] void refuse_key(const std::filesystem::path& file, const std::string& cause) {
  throw std::invalid_argument("cannot use the key file " + printable(file.string()) + ": " + cause);
}

/// The values of the lines that say `name = "..."`.
std::vector<std::string> keys_in(const std::filesystem::path& file, const std::string& text, const std::string& name) {
  std::vector<std::string> keys;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t quote = line.find('"');
    const std::string lead = line.substr(0, quote);
    if (quote == std::string::npos || lead.find('#') != std::string::npos || lead.find(name) == std::string::npos)
      continue;
    keys.push_back(line.substr(quote + 1, line.find('"', quote + 1) - quote - 1));
    std::array<std::uint8_t, 32> bytes{};
    if (keys.back().size() != kKeyCharacters || zmq_z85_decode(bytes.data(), keys.back().c_str()) == nullptr)
      refuse_key(file, "its " + name + " is not 40 characters of Z85");
  }
  return keys;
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
  const std::vector<std::string> secrets = keys_in(file, read_secret(file), "secret");
  if (secrets.empty()) refuse_key(file, "it holds no secret from 'waitline keygen'");
  return from_secret(secrets.front());
}

void LinkKey::write(const std::filesystem::path& file) const {
  const std::filesystem::path public_file = file.string() + ".pub";
  if (std::filesystem::exists(public_file)) fail_on_file("write", public_file, EEXIST);
  create_file(file,
              "# Whoever has this key can send events to the aggregators that take it.\nsecret = \"" + secret_ + "\"\n",
              0600);
  create_file(public_file, "public = \"" + public_ + "\"\n", 0644);
}

std::vector<std::string> read_public_keys(const std::filesystem::path& place) {
  std::vector<std::string> keys;
  if (!std::filesystem::is_directory(place)) {
    keys = keys_in(place, read_file(place), "public");
    if (keys.empty()) refuse_key(place, "it holds no public key; 'waitline keygen FILE' writes one to FILE.pub");
    return keys;
  }
  for (const auto& entry : std::filesystem::directory_iterator(place)) {
    if (entry.path().extension() != ".pub") continue;
    // One bad file must not lock out the other nodes.
    try {
      for (std::string& key : read_public_keys(entry)) keys.push_back(std::move(key));
    } catch (const std::exception& error) {
      spdlog::warn("{}", error.what());
    }
  }
  return keys;
}

}  // namespace waitline
