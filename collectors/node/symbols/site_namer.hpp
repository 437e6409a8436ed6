// Turns the probes' call paths, and sampled stacks, into one job's tree of sites.
#pragma once

#include <functional>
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
  /// The same for a job with many programs. Without a stack, it is the program itself.
  SiteId name_in_program(const std::optional<Unwound>& stack, const std::string& program, bool is_asleep);
  /// With all the compiled frames that Python has called.
  SiteId name_below_python(std::span<const CodeAddress> native, std::span<const CodePlace> python);
  /// For a call of MPI that compiled code has made, the line of Python that has called that code, or an empty place.
  [[nodiscard]] const CodePlace* python_above(SiteId call) const {
    const auto found = native_calls_.find(call);
    return found != native_calls_.end() ? &found->second : nullptr;
  }
  /// A call that compiled code makes outside MPI, as to a GPU's driver.
  SiteId name_call(std::span<const CodeAddress> callers, const std::string& call);
  /// An OpenMP barrier or lock, which counts as a call.
  SiteId name_construct(const std::string& name, const std::optional<CodeAddress>& place);
  [[nodiscard]] SiteId parent_of(SiteId site) const {
    const SiteId* parent = defined_.find(raw(site));
    return parent != nullptr ? *parent : kNoSite;
  }
  /// Those of MPI's calls that are on files.
  [[nodiscard]] const std::unordered_set<SiteId>& file_calls() const { return file_calls_; }
  /// The sites that are new since the last call.
  std::vector<Site> take_new() { return std::exchange(new_, {}); }

  /// The innermost first, without the frames that start a program or thread.
  static std::vector<CodePlace> resolve(std::span<const CodeAddress> stack);

  Modules modules;

 private:
  /// Gives a sample's compiled frames the callers that `add_callers` appends. `key` tells those callers apart.
  SiteId name_frames(std::span<const CodeAddress> stack, std::uint64_t key,
                     const std::function<void(std::vector<CodePlace>&)>& add_callers);
  SiteId name_native_call(const std::string& call, std::span<const CodeAddress> stack,
                          std::span<const CodePlace> python, bool is_whole);
  SiteId remember(std::uint64_t stack, SiteId site);
  SiteId define_path(std::span<const CodePlace> places, const std::string& last_name, SiteKind last_kind);
  SiteId define(SiteId parent, const std::string& name, const CodePlace& caller, SiteKind kind);
  /// Keeps a cut stack's last function from passing for a root.
  void root(std::vector<CodePlace>& places, bool is_whole, bool is_of_main_thread);

  FlatMap<SiteId> defined_;  // with their parents
  std::unordered_set<SiteId> file_calls_;
  std::unordered_map<SiteId, CodePlace> native_calls_;
  FlatMap<SiteId> known_stacks_;  // by their hashes
  std::vector<Site> new_;
  std::string main_function_;
};

}  // namespace waitline
