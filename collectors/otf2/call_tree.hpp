// The call paths met so far in an archive, shared by all its locations.
#pragma once

#include <vector>

#include "collectors/otf2/archive.hpp"
#include "core/containers/flat_map.hpp"
#include "core/site.hpp"

namespace waitline::otf2 {

class CallTree {
 public:
  struct Node {
    SiteId site = kNoSite;
    std::uint32_t index = 0;  // 0 is the root, which is in no region
    std::uint32_t region = 0xffffffff;
    Role role = Role::kTimed;
    bool in_mpi = false;
  };

  explicit CallTree(const Archive& archive) : archive_(archive) {}

  /// A site for the time that is in no region.
  SiteId root(const std::string& name) {
    return new_.emplace_back(Site::make(kNoSite, name, "", 0, SiteKind::kRegion)).id;
  }

  /// Valid until the next call.
  const Node& child(const Node& parent, std::uint32_t region) {
    const std::uint64_t key = std::uint64_t{parent.index} << 32U | region;
    if (const Node* known = nodes_.find(key)) [[likely]]
      return *known;
    return add(key, parent, region);
  }

  /// The sites that are new since the last call.
  std::vector<Site> take_new() { return std::exchange(new_, {}); }

 private:
  [[gnu::noinline]] const Node& add(std::uint64_t key, const Node& parent, std::uint32_t region_id) {
    const auto found = archive_.regions.find(region_id);
    const Region region = found != archive_.regions.end() ? found->second : Region{"(undefined region)"};
    new_.push_back(Site::make(parent.site, region.name, "", 0, region.in_mpi ? SiteKind::kMpiCall : SiteKind::kRegion));
    const Node node{new_.back().id, nodes_.size() + 1, region_id, region.role, region.in_mpi};
    return nodes_[key] = node;
  }

  const Archive& archive_;
  FlatMap<Node> nodes_;
  std::vector<Site> new_;
};

}  // namespace waitline::otf2
