#include "agg/site_table.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/python_files.hpp"

namespace waitline {

void SiteTable::define(const std::vector<Site>& sites) {
  for (const Site& site : sites) {
    if (sites_.size() >= kMaxSitesPerJob || site.id == kNoSite || !sites_.try_emplace(site.id, site).second) continue;
    may_have_python_ = may_have_python_ || is_users_python(site.file);
  }
}

void SiteTable::add(const Ledger& ledger) {
  for (const Stretch& stretch : ledger.stretches) {
    if (stretches_.size() < kMaxSitesPerJob) stretches_.try_emplace(stretch.id(), stretch);
  }
  ledger.by_site.for_each([&](std::uint64_t id, const SiteTotals& totals) {
    const bool has_room = totals_.size() < kMaxSitesPerJob || totals_.contains(SiteId{id});
    totals_[has_room ? SiteId{id} : kNoSite] += totals;
  });
}

const Site* SiteTable::find(SiteId id) const {
  const auto found = sites_.find(id);
  return found == sites_.end() ? nullptr : &found->second;
}

SiteId SiteTable::origin_of(SiteId path) const {
  const auto stretch = stretches_.find(path);
  return stretch == stretches_.end() ? path : after(stretch->second.from);
}

SiteId SiteTable::whole_call(SiteId call) const {
  const Site* site = find(call);
  const Site* above = site != nullptr && site->kind == SiteKind::kMpiCall ? find(site->parent) : nullptr;
  return above != nullptr && is_compound_call(above->name) ? above->id : call;
}

std::string SiteTable::name_of(SiteId id) const {
  const Site* site = find(whole_call(id));
  return site != nullptr ? site->name : "(unknown)";
}

CodePlace SiteTable::place_of(SiteId call) const {
  const Site* site = find(whole_call(call));
  if (site == nullptr) return {};
  if (may_have_python_) site = python_above(site, [this](SiteId id) { return find(id); });
  return {site->parent == kNoSite ? "" : name_of(site->parent), site->file, site->line};
}

CodePlace SiteTable::users_place_of(SiteId id) const {
  const Site* with_line = nullptr;
  const Site* site = find(id);
  for (std::size_t depth = 0; site != nullptr && !is_users_python(site->file); ++depth) {
    if (with_line == nullptr && site->line > 0) with_line = site;
    site = depth < kMaxSiteDepth ? find(site->parent) : nullptr;
  }
  return place_of(site != nullptr ? site->id : with_line != nullptr ? with_line->id : id);
}

CodePlace SiteTable::landmark(SiteId id) const {
  const CodePlace place = place_of(id);
  return {name_of(id), place.file, place.line};
}

SiteId SiteTable::common_ancestor(Stretch stretch) const {
  // Both climb in turn, since the calls around a stretch mostly meet long before the root.
  std::array<const Site*, 2> sites{find(stretch.from), find(stretch.to)};
  std::array<std::array<SiteId, kMaxSiteDepth>, 2> ancestors{};
  std::array<std::size_t, 2> counts{};
  for (std::size_t turn = 0; turn < 2 * kMaxSiteDepth && (sites[0] != nullptr || sites[1] != nullptr); ++turn) {
    const std::size_t own = turn % 2;
    if (sites.at(own) == nullptr) continue;
    const SiteId parent = ancestors.at(own).at(counts.at(own)++) = sites.at(own)->parent;
    if (std::ranges::count(std::span(ancestors.at(1 - own)).first(counts.at(1 - own)), parent) > 0) return parent;
    sites.at(own) = find(parent);
  }
  return kNoSite;
}

Site SiteTable::describe_stretch(SiteId stretch_or_origin) const {
  const auto known = stretches_.find(stretch_or_origin);
  const SiteId from = known != stretches_.end() ? known->second.from : after(stretch_or_origin);
  const CodePlace start = landmark(from);
  Site site{stretch_or_origin, kNoSite, stretch_name(start, nullptr), start.file, start.line, SiteKind::kStretch};
  if (known == stretches_.end()) return site;
  site.parent = common_ancestor(known->second);
  const CodePlace end = landmark(known->second.to);
  site.name = stretch_name(start, &end);
  return site;
}

std::map<SiteId, SiteReport> SiteTable::report(const std::unordered_map<SiteId, SiteTotals>& more) const {
  std::map<SiteId, SiteReport> sites;
  const auto add = [&](SiteId id, const SiteTotals& totals) {
    if (totals == SiteTotals{}) return;
    const Site* known = find(id);
    SiteReport& entry = sites[id];
    entry.site = known != nullptr          ? *known
                 : stretches_.contains(id) ? describe_stretch(id)
                                           : Site{.id = id, .name = name_of(id)};
    entry.totals += totals;
    const Site* above = find(entry.site.parent);
    while (above != nullptr && sites.try_emplace(above->id, SiteReport{*above}).second) above = find(above->parent);
  };
  for (const auto& [id, totals] : totals_) add(id, totals);
  for (const auto& [id, totals] : more) add(id, totals);
  return sites;
}

}  // namespace waitline
