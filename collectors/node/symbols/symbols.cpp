#include "collectors/node/symbols/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>
#include <span>
#include <unordered_map>

#include "collectors/node/symbols/symbol_table.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"

namespace waitline {
namespace {

/// libdw's standard search would ask the network, and knows no container.
int find_debug_file(Dwfl_Module* module, void** files, const char* name, Dwarf_Addr base, const char* file,
                    const char* link, GElf_Word checksum, char** found) {
  // It asks again for the file that several debug files share.
  if (link != nullptr && checksum == 0)
    return dwfl_build_id_find_debuginfo(module, files, name, base, file, link, checksum, found);
  return static_cast<const DebugFiles*>(*files)->find(module, link, checksum).release();
}

const Dwfl_Callbacks kCallbacks{.find_debuginfo = find_debug_file};

constexpr std::size_t kMaxCachedAddresses = 1U << 16U;

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* linkage = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  std::string name = linkage != nullptr && std::string_view(linkage).starts_with("_Z") ? readable_name(linkage) : "";
  // The demangler gives up on a very long name.
  if (!name.empty() && !name.starts_with("_Z")) return name;
  return dwarf_diename(&function) == nullptr ? name : readable_name(dwarf_diename(&function));
}

Dwarf_Word number(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

/// The table that unwinders search lists every function, even in a stripped file.
std::vector<std::uint64_t> read_function_starts(Elf* elf) {
  constexpr std::size_t kHeaderBytes = 12;
  constexpr std::string_view kUsualEncodings = "\x01\x1b\x03\x3b";
  std::size_t size = 0;
  std::size_t segments = 0;
  const char* image = elf_rawfile(elf, &size);
  std::vector<std::uint64_t> starts;
  if (image == nullptr || elf_getphdrnum(elf, &segments) != 0) return starts;
  for (int index = 0; index < static_cast<int>(segments); ++index) {
    GElf_Phdr segment{};
    if (gelf_getphdr(elf, index, &segment) == nullptr || segment.p_type != PT_GNU_EH_FRAME || segment.p_offset > size)
      continue;
    const std::string_view table = std::string_view(image, size).substr(segment.p_offset, segment.p_filesz);
    if (!table.starts_with(kUsualEncodings)) continue;
    for (std::size_t at = kHeaderBytes; at + 8 <= table.size(); at += 8) {
      std::int32_t start = 0;
      std::memcpy(&start, &table[at], sizeof start);
      starts.push_back(segment.p_vaddr + static_cast<std::uint64_t>(start));
    }
  }
  std::ranges::sort(starts);
  return starts;
}

/// Where an inlined function was called.
/// A source's name may be relative to where it was compiled.
std::string source_path(Dwarf_Die& unit, const char* file) {
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  return printable(folder != nullptr && *folder == '/' ? (std::filesystem::path(folder) / file).string() : file);
}

CodePlace call_place(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Files* files = nullptr;
  const char* file = dwarf_getsrcfiles(&unit, &files, nullptr) == 0
                         ? dwarf_filesrc(files, number(inlined, DW_AT_call_file), nullptr, nullptr)
                         : nullptr;
  return {"", file == nullptr ? "" : source_path(unit, file),
          static_cast<std::uint32_t>(number(inlined, DW_AT_call_line))};
}

bool find_unit(Dwfl_Module* module, std::uint64_t address, Dwarf_Addr& bias, Dwarf_Die& unit) {
  Dwarf* debug = dwfl_module_getdwarf(module, &bias);
  if (debug == nullptr) return false;
  if (dwarf_addrdie(debug, address - bias, &unit) != nullptr) return true;
  // Clang writes no table of address ranges.
  for (Dwarf_CU* next = nullptr; dwarf_get_units(debug, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (dwarf_haspc(&unit, address - bias) > 0) return true;
  }
  return false;
}

void read_line(Dwfl_Module* module, std::uint64_t address, std::vector<CodePlace>& places) {
  Dwarf_Addr bias = 0;
  Dwarf_Die unit;
  if (!find_unit(module, address, bias, unit)) return;
  Dwarf_Line* line = dwarf_getsrc_die(&unit, address - bias);
  const char* file = line == nullptr ? nullptr : dwarf_linesrc(line, nullptr, nullptr);
  int number = 0;
  if (file == nullptr || dwarf_lineno(line, &number) != 0) return;
  places.back() = {"", source_path(unit, file), static_cast<std::uint32_t>(number)};

  // The first search ends at the innermost inlined function; the second gives all that contain it.
  Dwarf_Die* found = nullptr;
  int count = dwarf_getscopes(&unit, address - bias, &found);
  const std::unique_ptr<Dwarf_Die, Free> innermost(std::exchange(found, nullptr));
  count = count > 0 ? dwarf_getscopes_die(innermost.get(), &found) : 0;
  const std::unique_ptr<Dwarf_Die, Free> scopes(found);
  for (Dwarf_Die& scope : std::span(scopes.get(), static_cast<std::size_t>(std::max(count, 0)))) {
    const int tag = dwarf_tag(&scope);
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) continue;
    places.back().function = name_of(scope);
    if (tag == DW_TAG_subprogram) break;
    places.push_back(call_place(unit, scope));
  }
}

}  // namespace

std::string readable_name(const std::string& symbol) {
  std::string name = symbol.substr(0, symbol.find('@'));
  if (const std::size_t module_end = name.find("_MOD_"); name.starts_with("__") && module_end != std::string::npos) {
    name = name.substr(2, module_end - 2) + "::" + name.substr(module_end + 5);
  }
  // The compiler's copies of a function are still that function.
  for (const char* suffix : {".constprop.", ".isra.", ".part.", ".cold", ".lto_priv."})
    name = name.substr(0, name.find(suffix));
  const std::unique_ptr<char, Free> demangled(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr);
  if (!demangled) return short_name(name);
  name = demangled.get();
  // Rust ends each name with a hash.
  constexpr std::size_t kRustHashBytes = sizeof "::h0123456789abcdef" - 1;
  if (const std::size_t hash = name.rfind("::h"); hash != std::string::npos && hash + kRustHashBytes == name.size())
    name.resize(hash);
  int depth = 0;
  for (std::size_t end = name.rfind(')'); end < name.size(); --end) {
    depth += static_cast<int>(name[end] == ')') - static_cast<int>(name[end] == '(');
    if (depth == 0) return short_name(name.substr(0, end));
  }
  return short_name(name);
}

Symbols::Symbols(const std::string& path, const FileDescriptor& file, const UserFiles& files)
    : name_(printable(base_name(path))), debug_files_{path, 0, files}, session_(dwfl_begin(&kCallbacks), dwfl_end) {
  FileDescriptor own(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  struct stat status{};
  if (!session_ || fstat(own.get(), &status) != 0) return;
  debug_files_.owner = status.st_uid;
  module_ = dwfl_report_elf(session_.get(), name_.c_str(), path.c_str(), own.get(), 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  if (module_ == nullptr) return;
  own.release();
  void** for_callback = nullptr;
  dwfl_module_info(module_, &for_callback, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  *for_callback = &debug_files_;
  GElf_Addr bias = 0;
  if (Elf* elf = dwfl_module_getelf(module_, &bias)) starts_ = read_function_starts(elf);
}

Symbols::~Symbols() = default;

std::uint64_t Symbols::function_start(std::uint64_t address) const {
  const auto next = std::ranges::upper_bound(starts_, address);
  return next == starts_.begin() ? address : *std::prev(next);
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> Symbols::find(const std::string& name) {
  const auto [entry, is_new] = found_.try_emplace(name);
  for (int index = is_new && module_ != nullptr ? dwfl_module_getsymtab(module_) : 0; --index > 0 && !entry->second;) {
    GElf_Sym symbol{};
    GElf_Addr start = 0;
    const char* one = dwfl_module_getsym_info(module_, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (one != nullptr && symbol.st_shndx != SHN_UNDEF && name == one) entry->second = {start, start + symbol.st_size};
  }
  return entry->second;
}

const std::vector<CodePlace>& Symbols::resolve(std::uint64_t address) {
  if (known_.size() == kMaxCachedAddresses) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(address);
  if (is_new) entry->second = look_up(address);
  return entry->second;
}

const std::string& Symbols::function_at(std::uint64_t address) {
  if (functions_.size() == kMaxCachedAddresses) functions_.clear();
  const auto [entry, is_new] = functions_.try_emplace(address);
  std::string& name = entry->second;
  if (is_new && module_ != nullptr) name = symbol_at(address);
  if (is_new && (name.empty() || name.starts_with("_Z"))) name = resolve(address).back().function;
  return name;
}

std::string Symbols::symbol_at(std::uint64_t address) {
  if (!table_) table_ = std::make_unique<SymbolTable>(module_);
  const char* symbol = table_->name_at(address);
  return symbol != nullptr ? readable_name(symbol) : "";
}

std::string Symbols::offset(std::uint64_t address) const {
  return fmt::format("{}+{:#x}", name_.empty() ? "?" : name_, address);
}

std::vector<CodePlace> Symbols::look_up(std::uint64_t address) {
  std::vector<CodePlace> places{{"", offset(address), 0}};
  if (module_ != nullptr) {
    read_line(module_, address, places);
    if (std::string name = symbol_at(address);
        !name.empty() && (!name.starts_with("_Z") || places.back().function.empty()))
      places.back().function = std::move(name);
  }
  for (CodePlace& place : places) {
    if (place.function.empty()) place.function = offset(function_start(address));
  }
  return places;
}

}  // namespace waitline
