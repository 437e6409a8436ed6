// `waitline doctor`: checks a node, and says how to mend what it finds.
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <sstream>

#include "collectors/node/node_check.hpp"
#include "collectors/node/sampling/cpu_sampler.hpp"
#include "core/text.hpp"
#include "daemon/api/ask.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/hosting/service_keys.hpp"
#include "daemon/launch/job_environment.hpp"
#include "exporters/text/text_layout.hpp"
#include "os/proc_files.hpp"
#include "wire/link/doorbell.hpp"
#include "wire/ring/ring.hpp"

namespace waitline {
namespace {

struct Verdict {
  std::string found;
  std::string remedy;  // empty if all is well
};

Verdict check_mpi() {
  find_probe();
  const std::string families = WAITLINE_MPI_NAMES;
  if (families.empty()) return {"The probe has no back end for any MPI.", "Build Waitline where an MPI's headers are."};
  std::istringstream folders(own_environment()["PATH"]);
  for (std::string folder; std::getline(folders, folder, ':');) {
    for (const char* launcher : {"/mpirun", "/mpiexec", "/srun"}) {
      if (access((folder + launcher).c_str(), X_OK) == 0)
        return {"The probe knows " + families + ". The launcher is " + printable(folder + launcher) + "."};
    }
  }
  return {"No mpirun, mpiexec or srun is on the PATH.", "Load your MPI's module, or install openmpi-bin."};
}

class Doctor {
 public:
  explicit Doctor(const CollectorOptions& options) : options_(options) {}

  /// Whatever the check throws is what it has found.
  template <class Check>
  void examine(std::string_view name, Check check, const std::string& remedy = "") {
    Verdict verdict;
    try {
      verdict = std::invoke(check, *this);
    } catch (const std::exception& error) {
      verdict = {std::string(error.what()) + ".", remedy.empty() ? "Install Waitline again." : remedy};
    }
    healthy = healthy && verdict.remedy.empty();
    fmt::print("{}", wrap(fmt::format("{:<5}{:<15}", verdict.remedy.empty() ? "ok" : "FAIL", name), verdict.found));
    if (!verdict.remedy.empty()) fmt::print("{}", wrap(std::string(20, ' '), "To mend: " + verdict.remedy));
  }

  [[nodiscard]] bool lacks_services() const {
    return options_.socket_name == ring::kDefaultSocket && options_.key_file.empty() &&
           options_.aggregator.is_loopback() && !ask_collector(options_.socket_name, std::string("GET ") + kNodePath);
  }

  Verdict collector() {
    const std::optional<Response> answer = ask_collector(options_.socket_name, std::string("GET ") + kNodePath);
    if (!answer)
      return {"None listens on the socket '" + printable(options_.socket_name) +
                  "'. 'waitline run' and 'attach' need none.",
              "Run 'systemctl enable --now waitline-collector', or 'waitline collector'."};
    node_ = NodeCheck::parse(body_of(*answer));
    return {node_->may_inspect_others
                ? "It runs, and may look into every user's jobs."
                : "It runs. It names functions, and finds jobs after a restart, only for its own user."};
  }

  [[nodiscard]] Verdict aggregator() const {
    const Address address = node_ ? Address::parse(node_->aggregator, 0) : options_.aggregator;
    if (node_ && node_->aggregator_answers) return {"It answers the collector, at " + address.text() + "."};
    if (!accepts_connections(address, 2s))
      return {"Nothing accepts connections at " + address.text() + ".",
              "Run 'systemctl enable --now waitline-aggregator' there, with a 'link' that this node can reach, and "
              "open that port."};
    if (!node_) return {"It accepts connections at " + address.text() + "."};
    return {"It accepts connections at " + address.text() + ", but does not answer the collector.",
            "Put this node's public key into the aggregator's 'allow' folder, and the aggregator's into this node's "
            "'aggregator-key'. Use one release on both."};
  }

  [[nodiscard]] Verdict keys() const {
    if (options_.key_file.empty() && !options_.aggregator.is_loopback())
      return {"The aggregator is on another host, and no key is set.",
              "Run 'waitline keygen FILE', and set 'key' for the collector."};
    if (access(options_.key_file.c_str(), R_OK) != 0 && errno == EACCES)
      return {"The key is out of your reach, as it should be. Root can check it."};
    return {keys_of(options_) ? "The key is sound, and others cannot read it." : "None is needed on loopback."};
  }

  [[nodiscard]] Verdict clock() const {
    const bool has_counter = read_short("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc\n";
    const std::string source =
        has_counter ? "The probe reads the cycle counter."
                    : "The probe reads the monotonic clock, which costs a little more than the cycle counter.";
    if (!node_ || !node_->aggregator_answers) return {source};
    return {source + " It is aligned with the aggregator's to within " + format_time(node_->clock_uncertainty) + ".",
            node_->clock_uncertainty > 5ms ? "Shorter waits between nodes are lost in that. Give the link a faster "
                                             "network, or the aggregator a core of its own."
                                           : ""};
  }

  [[nodiscard]] Verdict sampling() const {
    const std::string problem =
        node_ && !node_->sampling_problem.empty() ? node_->sampling_problem : CpuSampler::problem();
    if (problem.empty()) return {"Stacks can be sampled, so findings name functions."};
    return {"Stacks cannot be sampled: " + problem + ".",
            "Run 'sysctl kernel.perf_event_paranoid=2', and keep it in /etc/sysctl.d/. In a container, allow "
            "perf_event_open."};
  }

  bool healthy = true;

 private:
  const CollectorOptions& options_;
  std::optional<NodeCheck> node_;
};

Verdict check_python() {
  const pid_t child = fork();
  if (child == 0) _exit(pause());
  pid_t copy = 0;
  const iovec place{&copy, sizeof copy};
  const bool can_read = child > 0 && process_vm_readv(child, &place, 1, &place, 1, 0) > 0;
  if (child > 0 && kill(child, SIGKILL) == 0) waitpid(child, nullptr, 0);
  if (can_read) return {"Its stacks can be read, so findings name Python's lines."};
  return {"process_vm_readv is forbidden, so Python's functions and lines cannot be shown.",
          "Run 'sysctl kernel.yama.ptrace_scope=1', or less. In a container, allow ptrace."};
}

/// One child tries it on another, since a parent may often trace where nobody else may.
Verdict check_attach() {
  const pid_t target = fork();
  if (target == 0) _exit(pause());
  const pid_t tracer = target < 0 ? -1 : fork();
  if (tracer == 0) _exit(ptrace(PTRACE_SEIZE, target, nullptr, nullptr) == 0 ? 0 : 1);
  int status = 1;
  if (tracer > 0) waitpid(tracer, &status, 0);
  if (target > 0 && kill(target, SIGKILL) == 0) waitpid(target, nullptr, 0);
  if (status == 0) return {"ptrace is allowed, so 'waitline attach' works on any of your jobs."};
  return {"ptrace is forbidden, so 'waitline attach' works only on jobs that have the preload.",
          "Run 'sysctl kernel.yama.ptrace_scope=0'. In a container, allow ptrace."};
}

}  // namespace

int check_node(const CollectorOptions& options, const std::string& configuration_file,
               const std::string& configuration_problem) {
  Doctor doctor(options);
  doctor.examine("configuration", [&](Doctor&) -> Verdict {
    if (!configuration_problem.empty()) return {configuration_problem, "Correct that, and restart the services."};
    return {configuration_file.empty() ? "There is no file, so the defaults hold."
                                       : printable(configuration_file) + " is sound."};
  });
  if (configuration_file.empty() && configuration_problem.empty() && doctor.lacks_services()) {
    doctor.examine("services", [](Doctor&) -> Verdict {
      return {"None is set up, and 'waitline run' and 'attach' need none. To watch every job, see cluster.md."};
    });
  } else {
    doctor.examine("collector", &Doctor::collector, "Run 'systemctl restart waitline-collector'.");
    doctor.examine("aggregator", &Doctor::aggregator);
    doctor.examine("keys", &Doctor::keys, "Do as that says, or make a new key with 'waitline keygen FILE'.");
  }
  doctor.examine("clock", &Doctor::clock);
  doctor.examine("MPI", [](Doctor&) { return check_mpi(); });
  doctor.examine("sampling", &Doctor::sampling);
  doctor.examine("Python", [](Doctor&) { return check_python(); });
  doctor.examine("attach", [](Doctor&) { return check_attach(); });
  return doctor.healthy ? 0 : 1;
}

}  // namespace waitline
