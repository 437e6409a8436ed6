// Turns the probes' call paths into one job's tree of sites.
#pragma once

#include <unordered_set>
#include <vector>

#include "collectors/node/symbols.hpp"
#include "core/site.hpp"
#include "wire/ring_reader.hpp"

namespace waitline {

class SiteNamer {
 public:
  SiteId name(const ring::Reader& ring, const ring::Path& path);
  /// The sites that are new since the last call.
  std::vector<Site> take_new() { return std::exchange(new_, {}); }

 private:
  SiteId define(Site site);

  Symbols symbols_;  // a job's own, since a file may be rebuilt between jobs
  std::unordered_set<SiteId> defined_;
  std::vector<Site> new_;
};

}  // namespace waitline
