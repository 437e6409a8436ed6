// Collectors on all nodes of a Slurm allocation, as a step beside the job's own.
//
// They read the link's key from their standard input, and end when that does, so they never outlive `waitline run`.
#pragma once

#include "daemon/launch/child.hpp"
#include "daemon/launch/signals.hpp"
#include "daemon/settings.hpp"
#include "wire/link/link_key.hpp"

namespace waitline {

class Sidecar {
 public:
  /// Returns once all are ready, or with a warning. Throws if there is no srun.
  Sidecar(const SidecarOptions& options, const LinkKey& key, const Signals& signals);
  Sidecar(const Sidecar&) = delete;
  Sidecar& operator=(const Sidecar&) = delete;
  ~Sidecar() { finish(); }

  [[nodiscard]] bool is_everywhere() const { return is_everywhere_; }

  /// Lets them deliver what they have.
  void finish();

 private:
  Pipe input_;
  Pipe output_;
  std::optional<Child> step_;
  bool is_everywhere_ = false;
};

/// What each task of that step runs.
int serve_as_sidecar(const SidecarOptions& options);

}  // namespace waitline
