// Reads the keys that the services' options name. Both throw, with the cause.
#pragma once

#include "daemon/settings.hpp"
#include "wire/link/link_key.hpp"

namespace waitline {

inline std::optional<LinkKeys> keys_of(const CollectorOptions& options) {
  if (options.key_file.empty() && !options.aggregator_key_file.empty())
    throw std::invalid_argument("--aggregator-key needs --key, for this collector's own");
  if (options.key_file.empty()) return std::nullopt;
  LinkKeys keys{LinkKey::read(options.key_file)};
  if (options.aggregator_key_file.empty()) return keys;
  const std::vector<std::string> found = read_public_keys(options.aggregator_key_file);
  if (found.size() != 1) throw std::invalid_argument("--aggregator-key needs a file with exactly one public key");
  keys.aggregator = found.front();
  return keys;
}

inline std::optional<LinkKeys> keys_of(const Settings& options) {
  if (options.key_file.empty() && !options.allowed_keys.empty())
    throw std::invalid_argument("--allow needs --key, for the aggregators' own");
  if (options.key_file.empty()) return std::nullopt;
  if (!options.allowed_keys.empty()) read_public_keys(options.allowed_keys);
  return LinkKeys{LinkKey::read(options.key_file), std::nullopt, options.allowed_keys};
}

}  // namespace waitline
