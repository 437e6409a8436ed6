// One job's sites, with their totals.
#pragma once

#include <unordered_map>

#include "agg/ledger.hpp"

namespace waitline {

class SiteTable {
 public:
  void define(const std::vector<Site>& sites);
  void add(const Ledger& ledger);

  [[nodiscard]] const std::unordered_map<SiteId, Site>& all() const { return sites_; }
  /// Null until the site is defined, and for a stretch.
  [[nodiscard]] const Site* find(SiteId id) const;
  /// The origin, as Whereabouts has it, of a call path. A call is its own.
  [[nodiscard]] SiteId origin_of(SiteId path) const;
  /// The call itself, unless it is only a part of one of mpi4py's. The next two go by that too.
  [[nodiscard]] SiteId whole_call(SiteId call) const;
  /// The innermost line of the user's Python above a site; without one, the innermost that has a line at all.
  [[nodiscard]] CodePlace users_place_of(SiteId id) const;
  /// Where a call is made.
  [[nodiscard]] CodePlace place_of(SiteId call) const;
  [[nodiscard]] std::string name_of(SiteId id) const;
  [[nodiscard]] Site describe_stretch(SiteId stretch_or_origin) const;

  /// The sites that have totals, here or in `more`, and their ancestors.
  [[nodiscard]] std::map<SiteId, SiteReport> report(const std::unordered_map<SiteId, SiteTotals>& more = {}) const;

 private:
  friend struct StateMap;

  [[nodiscard]] CodePlace landmark(SiteId id) const;
  [[nodiscard]] SiteId common_ancestor(Stretch stretch) const;

  std::unordered_map<SiteId, Site> sites_;
  std::unordered_map<SiteId, Stretch> stretches_;
  std::unordered_map<SiteId, SiteTotals> totals_;
  bool may_have_python_ = false;  // of the user's; otherwise, no call's many callers need to be searched for it
};

}  // namespace waitline
