#include "collectors/node/symbols/modules.hpp"

#include <fmt/core.h>
#include <gelf.h>

#include <cstring>

#include "core/text.hpp"
#include "wire/ring/build_id.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxModules = 4096;
constexpr const char* kReplaced = "it was deleted or replaced";

std::uint64_t build_of(const FileDescriptor& file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr), elf_end);
  GElf_Phdr segment{};
  for (int index = 0; elf && gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_NOTE) continue;
    std::array<char, 1024> notes;
    const ssize_t size = pread(file.get(), notes.data(), std::min<std::size_t>(notes.size(), segment.p_filesz),
                               static_cast<off_t>(segment.p_offset));
    const std::uint64_t build =
        ring::hash_of_build({notes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))}, segment.p_align);
    if (build != 0) return build;
  }
  return 0;
}

FileDescriptor open_mapped(pid_t process, const MappedFile& mapping, std::string& problem) {
  const std::string folder = fmt::format("/proc/{}/", process);
  // The kernel's own link is always right, but is for root alone.
  if (FileDescriptor file = open_regular_file(fmt::format("{}map_files/{:x}-{:x}", folder, mapping.begin, mapping.end)))
    return file;
  problem = kReplaced;
  for (const std::string& name : {folder + "root" + mapping.name, folder + "exe", mapping.name}) {
    errno = 0;
    FileDescriptor file = open_regular_file(name);
    if (!file && errno != 0 && errno != ENOENT && name.ends_with(mapping.name)) problem = std::strerror(errno);
    struct stat status{};
    if (fstat(file.get(), &status) != 0 || status.st_ino != mapping.inode) continue;
    // Overlays and Btrfs give their files other device numbers than the list of mappings has.
    std::error_code ignored;
    const bool is_its_own = name == folder + "exe"
                                ? std::filesystem::read_symlink(name, ignored).native().starts_with(mapping.name)
                                : name != mapping.name && !mapping.is_deleted;
    if (status.st_dev == mapping.device || is_its_own) return file;
  }
  return {};
}

}  // namespace

Module::Module(std::string path, FileDescriptor file, std::string problem, const UserFiles& files)
    : path_(std::move(path)), file_(std::move(file)), problem_(file_ ? "" : std::move(problem)), files_(files) {
  fstat(file_.get(), &opened_as_);
}

bool Module::is_overwritten() const {
  struct stat now{};
  return fstat(file_.get(), &now) == 0 &&
         (now.st_size != opened_as_.st_size || now.st_mtim.tv_sec != opened_as_.st_mtim.tv_sec ||
          now.st_mtim.tv_nsec != opened_as_.st_mtim.tv_nsec);
}

const FileDescriptor& Module::unchanged_file() {
  // A mere change of its time, as by touch, leaves the build id.
  if (is_overwritten() && (build_.value_or(0) == 0 || build_of(file_) != build_)) {
    file_ = FileDescriptor();
    problem_ = kReplaced;
  }
  return file_;
}

std::uint64_t Module::build() {
  if (!build_) build_ = build_of(unchanged_file());
  return *build_;
}

FrameRules& Module::rules() {
  if (!rules_) path_ == FrameRules::kKernelLibrary ? rules_.emplace() : rules_.emplace(unchanged_file());
  return *rules_;
}

Symbols& Module::symbols() {
  if (!symbols_) symbols_ = std::make_unique<Symbols>(path_, unchanged_file(), files_);
  return *symbols_;
}

Module& Modules::add(const std::string& path, FileDescriptor file, std::string problem) {
  return all_.size() < kMaxModules ? all_.emplace_back(path, std::move(file), std::move(problem), files_) : unknown_;
}

Module& Modules::mapped_by(pid_t process, const MappedFile& mapping) {
  const std::tuple key(mapping.device, mapping.inode, mapping.name);
  if (const auto known = by_inode_.find(key); known != by_inode_.end() && !known->second->is_overwritten())
    return *known->second;
  std::string problem;
  // Code that was made at run time is in no file.
  const bool has_file =
      mapping.name.starts_with('/') && !mapping.name.starts_with("/memfd:") && !mapping.name.starts_with("/dev/zero");
  FileDescriptor file = has_file ? open_mapped(process, mapping, problem) : FileDescriptor();
  Module& module = add(mapping.name, std::move(file), problem);
  if (&module != &unknown_) by_inode_[key] = &module;
  return module;
}

Module& Modules::named(const std::string& path, std::uint64_t build) {
  if (path.empty() || all_.size() == kMaxModules) return unknown_;
  Module*& known = by_name_[{path, build}];
  if (known != nullptr) return *known;
  for (Module& module : all_) {
    if (build != 0 && module.build() == build) return *(known = &module);
  }
  // Without a build id, its name tells it if the job has mapped only one such file.
  const auto has_its_name = [&](const Module& module) { return module.path() == path; };
  if (build == 0 && std::ranges::count_if(all_, has_its_name) == 1)
    return *(known = &*std::ranges::find_if(all_, has_its_name));
  std::string problem = kReplaced;
  for (const std::string& root : files_.roots()) {
    // Without a build id, nothing would show that a file outside the job's root is the same.
    if (build == 0 && root.empty()) break;
    errno = 0;
    FileDescriptor file = files_.open(root + path);
    if (file && build_of(file) == build) return *(known = &add(path, std::move(file), ""));
    if (!file && errno != ENOENT) problem = std::strerror(errno != 0 ? errno : EACCES);
  }
  return *(known = &add(path, {}, problem));
}

std::vector<std::string> Modules::unreadable() const {
  std::vector<std::string> files;
  for (const Module& module : all_) {
    if (!module.problem().empty())
      files.push_back(fmt::format("{} ({})", printable(module.path(), 200), module.problem()));
  }
  return files;
}

}  // namespace waitline
