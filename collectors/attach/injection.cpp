#include "collectors/attach/injection.hpp"

#include <stdexcept>

#if defined(__x86_64__)
#include <cpuid.h>
#include <dlfcn.h>
#include <gelf.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "collectors/attach/tracee.hpp"
#include "collectors/node/sampling/unwinder.hpp"
#include "collectors/node/symbols/libraries.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"

namespace waitline {
namespace {

using namespace std::string_view_literals;

// What the kernel leaves in rax for a system call that it would restart.
constexpr std::int64_t kRestart = -512;
constexpr std::int64_t kRestartFromBlock = -516;

std::uint64_t find_symbol(Elf* elf, std::string_view name) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(elf_getdata(section, nullptr), index, &symbol) != nullptr; ++index) {
      const char* found = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (found != nullptr && found == name && symbol.st_shndx != SHN_UNDEF) return symbol.st_value;
    }
  }
  return 0;
}

/// The C library ends its signal handlers with "mov $15, %rax; syscall".
std::uint64_t find_sigreturn(Elf* elf) {
  std::size_t size = 0;
  const char* image = elf_rawfile(elf, &size);
  GElf_Phdr segment{};
  for (int index = 0; image != nullptr && gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0 || segment.p_offset > size) continue;
    const std::string_view code = std::string_view(image, size).substr(segment.p_offset, segment.p_filesz);
    for (const std::string_view bytes : {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv, "\xb8\x0f\0\0\0\x0f\x05"sv}) {
      if (const std::size_t found = code.find(bytes); found != std::string_view::npos) return segment.p_vaddr + found;
    }
  }
  return 0;
}

/// Calls that hold no lock of the loader's or the allocator's, and that a stop does not make fail.
bool is_harmless(std::int64_t call) {
  return call == SYS_sched_yield || call == SYS_nanosleep || call == SYS_clock_nanosleep || call == SYS_wait4 ||
         call == SYS_restart_syscall;
}

/// Sets the registers up to make an interrupted call again. False if that would change what the call does.
bool rewind_call(pid_t process, user_regs_struct& registers) {
  const auto result = static_cast<std::int64_t>(registers.rax);
  if (result > kRestart || result < kRestartFromBlock) return true;
  if (registers.orig_rax == SYS_restart_syscall) return false;
  if (result == kRestartFromBlock) {
    // The kernel forgets how long is left. So either the call has said that, or it is short enough to sleep again.
    const bool is_plain = registers.orig_rax == SYS_nanosleep;
    unsigned long long& wanted = is_plain ? registers.rdi : registers.rdx;
    const unsigned long long left = is_plain ? registers.rsi : registers.r10;
    const std::vector<char> whole_seconds = read_memory(process, wanted, sizeof(time_t));
    if (left != wanted && whole_seconds != std::vector<char>(sizeof(time_t))) return false;
  }
  registers.rax = registers.orig_rax;
  registers.rip -= 2;
  return true;
}

/// Gives the state the marks and the size that a signal frame's has. Nothing while the thread uses AMX tiles.
std::optional<std::vector<char>> as_in_signal_frame(std::vector<char> state) {
  constexpr std::size_t kSoftwareBytes = 464;
  constexpr std::size_t kHeader = 512;
  constexpr std::uint64_t kTiles = 1ULL << 18U;
  struct Marks {
    std::uint32_t magic = 0x46505853;
    std::uint32_t extended_size = 0;
    std::uint64_t features = 0;
    std::uint32_t size = kHeader + 64;
  } marks;
  std::uint64_t in_use = 0;
  if (state.size() < marks.size) return std::nullopt;
  std::memcpy(&marks.features, &state[kSoftwareBytes], sizeof marks.features);
  std::memcpy(&in_use, &state[kHeader], sizeof in_use);
  if ((in_use & kTiles) != 0) return std::nullopt;
  marks.features &= ~kTiles;
  for (unsigned feature = 2, size = 0, offset = 0, unused = 0; feature < 64; ++feature) {
    if ((marks.features >> feature & 1U) != 0 && __get_cpuid_count(0xd, feature, &size, &offset, &unused, &unused) != 0)
      marks.size = std::max(marks.size, offset + size);
  }
  if (marks.size > state.size()) return std::nullopt;
  constexpr std::string_view kEndMark = "EXPF";
  marks.extended_size = marks.size + kEndMark.size();
  state.resize(marks.size);
  state.insert(state.end(), kEndMark.begin(), kEndMark.end());
  std::memcpy(&state[kSoftwareBytes], &marks, sizeof marks);
  return state;
}

ucontext_t context_of(const user_regs_struct& saved, std::uint64_t signal_mask, std::uint64_t vector_state) {
  constexpr unsigned long kHasVectorStateAndStackSegment = 7;
  // The kernel refuses these flags for an alternate stack, and so keeps the one that the thread has.
  ucontext_t context{.uc_flags = kHasVectorStateAndStackSegment, .uc_stack = {.ss_flags = 0x7777}};
  const std::array registers{saved.r8,
                             saved.r9,
                             saved.r10,
                             saved.r11,
                             saved.r12,
                             saved.r13,
                             saved.r14,
                             saved.r15,
                             saved.rdi,
                             saved.rsi,
                             saved.rbp,
                             saved.rbx,
                             saved.rdx,
                             saved.rax,
                             saved.rcx,
                             saved.rsp,
                             saved.rip,
                             saved.eflags,
                             saved.cs | saved.ss << 48U};
  std::ranges::copy(registers, context.uc_mcontext.gregs);
  std::memcpy(static_cast<void*>(&context.uc_mcontext.fpregs), &vector_state, sizeof vector_state);
  std::memcpy(&context.uc_sigmask, &signal_mask, sizeof signal_mask);
  return context;
}

}  // namespace

Injection::Injection(pid_t process, std::string library, Modules& modules)
    : process_(process), library_(std::move(library)), space_(process, modules) {
  const std::string folder = "/proc/" + std::to_string(process);
  const auto refuse = [&](const std::string& why) {
    return std::runtime_error("process " + std::to_string(process) + " " + why);
  };
  if (read_short(folder + "/status").find("features:\tshstk") != std::string::npos)
    throw refuse("has a shadow stack, so nothing can be loaded into it");
  if (access((folder + "/root" + library_).c_str(), R_OK) != 0)
    throw refuse("cannot see " + library_ + "; is it in a container?");
  std::optional<MappedFile> c_library;
  for (const MappedFile& file : mapped_files(process)) {
    const std::string_view name = base_name(file.name);
    const bool is_c = name.starts_with("libc.so") || name.starts_with("libc-");
    if (is_c && !c_library) c_library = file;
    if (is_c || name.starts_with("ld-") || name.starts_with("libpthread") || name.starts_with("libdl") ||
        name.starts_with("libucm") || name.find("alloc") != std::string_view::npos) {
      unsafe_.push_back(file);
    }
  }
  elf_version(EV_CURRENT);
  const FileDescriptor file = open_regular_file(folder + "/root" + (c_library ? c_library->name : "/"));
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  if (!elf) throw refuse("has a C library that cannot be read, or that was replaced since it started");
  // Before glibc 2.34 it is in another library, but libc has one for its own use.
  constexpr std::uint64_t kAsByDlopen = 0x80000000;
  const std::uint64_t usual = find_symbol(elf.get(), "dlopen");
  const std::uint64_t loader = usual != 0 ? usual : find_symbol(elf.get(), "__libc_dlopen_mode");
  const std::uint64_t sigreturn = find_sigreturn(elf.get());
  if (loader == 0 || sigreturn == 0) throw refuse("has a C library that is not glibc");
  dlopen_ = c_library->begin + loader;
  dlopen_flags_ = RTLD_NOW | (usual != 0 ? 0 : kAsByDlopen);
  sigreturn_ = c_library->begin + sigreturn;
}

bool Injection::is_below_loader(std::uint64_t instruction, std::uint64_t stack_pointer, std::uint64_t frame_pointer) {
  constexpr std::size_t kStackBytes = 1U << 17U;
  const std::vector<char> bytes = read_memory(process_, stack_pointer, kStackBytes);
  return std::ranges::any_of(unwind({instruction, stack_pointer, frame_pointer, bytes}, space_, {}).frames,
                             [](const CodeAddress& frame) { return is_one_of(frame.module->path(), {"ld-"}); });
}

bool Injection::attempt() {
  if (const SystemCall call = SystemCall::of(process_); !call.running && call.number >= 0 && !is_harmless(call.number))
    return false;
  const Tracee tracee(process_);
  if (!tracee.is_ours()) return false;
  user_regs_struct saved = tracee.registers();
  const auto call = static_cast<std::int64_t>(saved.orig_rax);
  const auto holds = [&](const MappedFile& file) { return saved.rip >= file.begin && saved.rip < file.end; };
  if (call >= 0 ? !is_harmless(call) || !rewind_call(process_, saved) : std::ranges::any_of(unsafe_, holds))
    return false;
  if (is_below_loader(saved.rip, saved.rsp, saved.rbp)) return false;
  const std::optional<std::vector<char>> vector_state = as_in_signal_frame(tracee.vector_state());
  if (!vector_state) return false;

  constexpr std::uint64_t kRedZone = 128;
  constexpr std::uint64_t kDirectionFlag = 0x400;
  const std::uint64_t name_at = saved.rsp - kRedZone - library_.size() - 1;
  const std::uint64_t state_at = (name_at - vector_state->size()) & ~std::uint64_t{63};
  const std::uint64_t context_at = (state_at - sizeof(ucontext_t)) & ~std::uint64_t{15};
  const ucontext_t context = context_of(saved, tracee.signal_mask(), state_at);
  user_regs_struct calling = saved;
  calling.rip = dlopen_;
  calling.rsp = context_at - sizeof sigreturn_;
  calling.rdi = name_at;
  calling.rsi = dlopen_flags_;
  calling.orig_rax = ~0ULL;
  calling.eflags &= ~kDirectionFlag;
  return write_memory(process_, name_at, {library_.c_str(), library_.size() + 1}) &&
         write_memory(process_, state_at, *vector_state) &&
         write_memory(process_, context_at, {reinterpret_cast<const char*>(&context), sizeof context}) &&
         write_memory(process_, calling.rsp, {reinterpret_cast<const char*>(&sigreturn_), sizeof sigreturn_}) &&
         tracee.set(calling);
}

}  // namespace waitline
#else
namespace waitline {

Injection::Injection(pid_t process, std::string /*library*/, Modules& modules)
    : process_(process), space_(process, modules) {
  throw std::runtime_error("the probe can be loaded into a running job only on x86-64");
}

bool Injection::attempt() { return false; }

}  // namespace waitline
#endif
