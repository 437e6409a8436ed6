// The secret that lets a collector and the aggregators trust each other, and encrypts their link.
#pragma once

#include <filesystem>
#include <string>

namespace waitline {

/// A CURVE key pair in Z85. Both ends of a link hold the same one.
class LinkKey {
 public:
  static LinkKey generate();
  /// These throw, with the cause.
  static LinkKey from_secret(const std::string& secret);
  static LinkKey read(const std::filesystem::path& file);
  /// For its owner only. It never overwrites a file.
  void write(const std::filesystem::path& file) const;

  [[nodiscard]] const std::string& secret() const { return secret_; }
  [[nodiscard]] const std::string& public_key() const { return public_; }

 private:
  LinkKey() = default;

  std::string secret_;
  std::string public_;
};

}  // namespace waitline
