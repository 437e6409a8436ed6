// Turns the probes' call paths, and sampled stacks, into one job's tree of sites.
#pragma once

#include <unordered_set>
#include <vector>

#include "collectors/node/symbols/address_space.hpp"
#include "wire/ring/reader.hpp"

namespace waitline {

class SiteNamer {
 public:
  explicit SiteNamer(UserFiles files) : modules(files) {}

  SiteId name(const ring::Reader& ring, const ring::Path& path, AddressSpace& space);
  /// The line in the user's own code that a stack is at. kNoSite for an empty stack, and beyond a limit.
  SiteId name_sample(std::span<const CodeAddress> stack, bool is_whole, bool is_of_main_thread);
  /// The line that a Python stack is at or, with the name of a wait, the call that it makes there.
  SiteId name_python(std::span<const CodePlace> stack, const std::string& call = "");
  /// Whether it is a call of MPI that compiled code has made.
  [[nodiscard]] bool is_native_call(SiteId site) const { return native_calls_.contains(site); }
  /// An OpenMP barrier or lock, which counts as a call.
  SiteId name_construct(std::string name, const std::optional<CodeAddress>& place);
  /// The sites that are new since the last call.
  std::vector<Site> take_new() { return std::exchange(new_, {}); }

  Modules modules;

 private:
  /// The innermost first, without the frames that start a program or thread.
  static std::vector<CodePlace> resolve(std::span<const CodeAddress> stack);
  SiteId define_path(std::span<const CodePlace> places, std::string last_name, SiteKind last_kind);
  SiteId define(Site site);
  /// Keeps a cut stack's last function from passing for a root.
  void root(std::vector<CodePlace>& places, bool is_whole, bool is_of_main_thread);

  std::unordered_set<SiteId> defined_;
  std::unordered_set<SiteId> native_calls_;
  FlatMap<SiteId> samples_;  // by a hash of the stack
  std::vector<Site> new_;
  std::string main_function_;
};

}  // namespace waitline
