// The keys with which collectors and aggregators know each other, and encrypt their links.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace waitline {

/// A CURVE key pair in Z85.
class LinkKey {
 public:
  static LinkKey generate();
  /// These throw, with the cause.
  static LinkKey from_secret(const std::string& secret);
  static LinkKey read(const std::filesystem::path& file);
  /// Writes FILE for its owner only, and FILE.pub for anyone. It never overwrites a file.
  void write(const std::filesystem::path& file) const;

  [[nodiscard]] const std::string& secret() const { return secret_; }
  [[nodiscard]] const std::string& public_key() const { return public_; }

 private:
  LinkKey() = default;
  std::string secret_;
  std::string public_;
};

/// Those in a file, or in a folder's *.pub files. Throws, with the cause.
std::vector<std::string> read_public_keys(const std::filesystem::path& place);

struct LinkKeys {
  LinkKey own;
  /// The aggregators' public key, if they do not share `own`.
  std::optional<std::string> aggregator;
  /// Where an aggregator finds the public keys that it takes beside its own. It looks at each connection.
  std::filesystem::path allowed;
};

}  // namespace waitline
