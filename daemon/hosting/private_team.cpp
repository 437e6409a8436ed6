#include "daemon/hosting/private_team.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <thread>

#include "core/text.hpp"
#include "daemon/hosting/settings_file.hpp"
#include "os/mpi_installation.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

constexpr Duration kLookForAnswer = 5ms;
constexpr Duration kTimeToEnd = 3s;

/// The team stays on this node, and has nothing to do with the user's allocation or MPI settings.
Environment team_environment(const std::filesystem::path& folder) {
  Environment environment = own_environment();
  std::erase_if(environment, [](const auto& variable) {
    constexpr std::array kForeign{"OMPI_", "OPAL_", "PRTE_",  "PMI",  "SLURM_",    "PBS_",
                                  "LSB_",  "PE_",   "HYDRA_", "SGE_", "LD_PRELOAD"};
    return std::ranges::any_of(kForeign, [&](const char* prefix) { return variable.first.starts_with(prefix); });
  });
  environment.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                      {"OMPI_MCA_pml", "ob1"},
                      {"OMPI_MCA_btl", "self,vader"},
                      {"OMPI_MCA_oob_tcp_if_include", "lo"},
                      {"OMPI_MCA_mpi_yield_when_idle", "0"},
                      {"OMPI_MCA_orte_tmpdir_base", folder}});
  return environment;
}

std::vector<std::string> launcher() {
  const std::optional<MpiInstallation> mpi = MpiInstallation::find();
  if (!mpi) throw std::runtime_error("several aggregators need the launcher of Open MPI or MPICH on the PATH");
  if (mpi->family == "openmpi") return {mpi->launcher, "--oversubscribe", "--bind-to", "none"};
  return {mpi->launcher, "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"};
}

/// Waitline's own complaint if there is one, and otherwise the launcher's first words.
std::string cause_in(const std::string& log) {
  constexpr std::string_view kOurs = "waitline: ";
  std::istringstream lines(log);
  std::string first_words;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kOurs)) return printable(line.substr(kOurs.size()));
    if (!line.starts_with("---") && !line.empty()) first_words += " " + line;
  }
  return "the aggregators have ended:" + printable(first_words, 300);
}

}  // namespace

PrivateTeam::Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "waitline-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make " + printable(name));
  path = name;
}

PrivateTeam::Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

PrivateTeam::PrivateTeam(Settings settings, const std::optional<LinkKey>& key, const Signals& signals) {
  if (key) key->write(settings.key_file = folder_.path / "key");
  create_file(folder_.path / "settings", pack_settings(settings), S_IRUSR);
  const FileDescriptor log_file(
      open((folder_.path / "log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!log_file) fail_on_file("write", folder_.path / "log", errno);
  const int log = settings.is_service() ? STDERR_FILENO : log_file.get();
  std::vector<std::string> command = launcher();
  command.insert(command.end(),
                 {"-n", std::to_string(settings.team.aggregators), own_executable(), kTeamMemberCommand, folder_.path});

  Pipe input;
  launcher_.emplace(command, team_environment(folder_.path), [&] {
    signals.restore();
    setpgid(0, 0);  // Ctrl-C is for the user's job, whose report is still wanted
    dup2(input.reading.get(), STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
  });
  lifeline_ = std::move(input.writing);
}

PrivateTeam::~PrivateTeam() {
  ask_to_stop();
  launcher_->end(kTimeToEnd);
}

std::optional<std::string> PrivateTeam::peek(const std::string& name) const {
  const std::ifstream file(folder_.path / name, std::ios::binary);
  if (!file) return std::nullopt;
  return (std::ostringstream() << file.rdbuf()).str();
}

std::optional<std::string> PrivateTeam::take(const std::string& name) const {
  std::optional<std::string> answer = peek(name);
  if (answer) std::filesystem::remove(folder_.path / name);
  return answer;
}

std::string PrivateTeam::await(const std::string& name, const std::function<void()>& meanwhile) {
  for (;; std::this_thread::sleep_for(kLookForAnswer)) {
    const bool ended = launcher_->status().has_value();
    if (auto answer = peek(name)) return *answer;
    if (ended) throw std::runtime_error(cause_in(peek("log").value_or("")));
    meanwhile();
  }
}

Settings ParentLink::settings() const { return unpack_settings(read_file(folder_ / "settings")); }

void ParentLink::answer(const std::string& name, const std::string& contents) const {
  replace_file(folder_ / name, contents, Flush::kLater);
}

}  // namespace waitline
