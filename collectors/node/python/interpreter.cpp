#include "collectors/node/python/interpreter.hpp"

#include <fmt/core.h>
#include <sys/uio.h>

#include "collectors/node/symbols/libraries.hpp"
#include "core/kernel.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostCodeBytes = 1U << 19U;
constexpr std::size_t kMostTableBytes = 1U << 18U;
constexpr std::size_t kMostThreadStates = 4096;

}  // namespace

bool is_interpreter_file(std::string_view file) { return is_one_of(file, {"python", "libpython", "platform-python"}); }

bool Interpreter::Memory::read(python::Address address, void* target, std::size_t bytes) const {
  const iovec own{target, bytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
  const iovec other{reinterpret_cast<void*>(address), bytes};
  return process_vm_readv(process_, &own, 1, &other, 1, 0) == static_cast<ssize_t>(bytes);
}

std::optional<Interpreter> Interpreter::find(pid_t process, Modules& modules) {
  for (const MappedFile& file : mapped_files(process)) {
    if (!file.is_code || !is_interpreter_file(file.name)) continue;
    Module& module = modules.mapped_by(process, file);
    Symbols& symbols = module.symbols();
    if (!symbols.find("Py_Initialize")) continue;
    const auto version_at = symbols.find("Py_Version");
    const auto runtime = symbols.find("_PyRuntime");
    const auto code_type = symbols.find("PyCode_Type");
    if (!version_at || !runtime || !code_type) throw std::runtime_error("the sampler knows no Python before 3.11");
    if (symbols.find(python::kMarkOfFreeThreading))
      throw std::runtime_error("the sampler knows no Python without the GIL");

    const python::Address base = file.begin - module.rules().address_at(file.offset);
    Interpreter found(process);
    std::uint64_t version = 0;
    if (!found.memory_.read(base + version_at->first, &version, sizeof version)) {
      if (errno == ESRCH || errno == EFAULT) return std::nullopt;
      throw std::runtime_error("the system forbids process_vm_readv; see kernel.yama.ptrace_scope");
    }
    found.layout_ = python::layout_of(version);
    if (found.layout_ == nullptr)
      throw std::runtime_error(
          fmt::format("the sampler does not know Python {}.{}", version >> 24U, version >> 16U & 255U));
    found.module_ = &module;
    found.runtime_ = base + runtime->first;
    found.runtime_end_ = base + runtime->second;
    found.code_type_ = base + code_type->first;
    return found;
  }
  return std::nullopt;
}

std::map<pid_t, python::Address> Interpreter::threads() {
  std::map<pid_t, python::Address> states;
  const python::Address interpreter = reader().word_at(runtime_ + layout_->main_interpreter);
  python::Address thread = reader().word_at(interpreter + layout_->first_thread);
  for (std::size_t count = 0; thread != 0 && count < kMostThreadStates; ++count) {
    std::array<python::Address, 21> words{};
    const auto word = [&](std::size_t offset) { return words.at(offset / sizeof(python::Address)); };
    if (!memory_.read(thread, words.data(), sizeof words) || word(python::kThreadInterpreter) != interpreter) break;
    // The list ends with the oldest. A newer state of the same thread is one that it has made for another.
    states[static_cast<pid_t>(word(layout_->thread_id))] = thread;
    thread = word(python::kNextThread);
  }
  return states;
}

const Interpreter::Code* Interpreter::code_at(python::Address address) {
  if (code_bytes_ > kMostCodeBytes) {
    codes_.clear();
    code_bytes_ = 0;
  }
  const auto known = codes_.find(address);
  if (known != codes_.end() && known->second.checked == readings_) return &known->second;
  const python::CodeHead head = reader().code_at(address);
  if (head.type != code_type_) return nullptr;
  Code& code = codes_[address];
  // Each statement of a cell is compiled on its own, often into the very memory of the one before.
  if (code.head != head || code.function == "<module>") {
    std::array<char, 512> room;
    code = {.function = printable(reader().text_at(head.name, room))};
    code.file = printable(reader().text_at(head.file, room));
    code.line_table.resize(std::min(reader().word_at(head.lines + python::kObjectLength), kMostTableBytes));
    code_bytes_ += known != codes_.end() && code.function == "<module>"
                       ? 1
                       : sizeof code + code.file.size() + code.line_table.size();
    if (code.function.empty() ||
        !memory_.read(head.lines + python::kBytesContents, code.line_table.data(), code.line_table.size()))
      return nullptr;
  }
  code.head = head;
  code.checked = readings_;
  return &code;
}

bool Interpreter::read_stack(python::Address thread, std::vector<CodePlace>& stack) {
  ++readings_;
  stack.clear();
  // The frames first, since they change within microseconds.
  std::vector<std::pair<python::Address, std::int64_t>> frames;
  const bool is_whole = reader().walk(thread, 2 * kMaxPythonDepth, [&](python::Address code, std::int64_t instruction) {
    frames.emplace_back(code, instruction);
    return frames.size() < kMaxPythonDepth - 1;
  });
  for (const auto& [address, instruction] : frames) {
    const Code* code = code_at(address);
    if (code == nullptr) return false;
    stack.push_back(
        {code->function, code->file, python::line_of(code->line_table, code->head.first_line, instruction)});
  }
  return is_whole;
}

}  // namespace waitline
