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
constexpr std::size_t kMostInterpreters = 256;
/// Where glibc has a thread's id in what `pthread_self` points at. Debuggers rely on it, so it has never moved.
#if defined(__aarch64__)
constexpr python::Address kIdInPthread = 0xd0;
#else
constexpr python::Address kIdInPthread = 0x2d0;
#endif

bool runs_loop(const CodePlace& frame) {
  return frame.function.ends_with("run_until_complete") && frame.file.ends_with("/asyncio/base_events.py");
}

}  // namespace

bool is_interpreter_file(std::string_view file) { return is_one_of(file, {"python", "libpython", "platform-python"}); }

bool Interpreter::Memory::read(python::Address address, void* target, std::size_t bytes) const {
  const iovec own{target, bytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
  const iovec other{reinterpret_cast<void*>(address), bytes};
  return process_vm_readv(process_, &own, 1, &other, 1, 0) == static_cast<ssize_t>(bytes);
}

std::optional<Interpreter> Interpreter::find(pid_t process, std::span<const MappedFile> files, Modules& modules) {
  for (const MappedFile& file : files) {
    if (!file.is_code || !is_interpreter_file(file.name)) continue;
    Module& module = modules.mapped_by(process, file);
    Symbols& symbols = module.symbols();
    if (!symbols.find("Py_Initialize")) continue;
    const python::Address base = file.begin - module.rules().address_at(file.offset);
    const auto address_of = [&](const char* name) {
      const auto place = symbols.find(name);
      return place ? base + place->first : 0;
    };
    Interpreter found(process);
    const auto runtime = symbols.find("_PyRuntime");
    found.code_type_ = address_of("PyCode_Type");
    std::optional<python::Release> release;
    if (python::Address type = 0; found.memory_.read(found.code_type_, &type, sizeof type))
      release = python::release_of(found.memory_, address_of);
    if (!release && (errno == ESRCH || errno == EFAULT)) return std::nullopt;
    if (!release) throw std::runtime_error("the system forbids process_vm_readv; see kernel.yama.ptrace_scope");
    if (release->minor_version == 0 || !runtime) throw std::runtime_error("the sampler knows no Python before 3.8");
    if (!release->layout)
      throw std::runtime_error(fmt::format("the sampler does not know Python 3.{}", release->minor_version));
    found.layout_ = *release->layout;
    found.module_ = &module;
    found.runtime_ = base + runtime->first;
    found.runtime_end_ = base + runtime->second;
    found.coroutine_type_ = address_of("PyCoro_Type");
    found.integer_type_ = address_of("PyLong_Type");
    return found;
  }
  return std::nullopt;
}

pid_t Interpreter::id_of(python::Address thread) const {
  const python::Address id = reader().word_at(thread + layout_.thread_id);
  return static_cast<pid_t>(layout_.has_frame_objects() ? reader().word_at(id + kIdInPthread) : id);
}

std::map<pid_t, Interpreter::ThreadStates> Interpreter::threads() {
  std::map<pid_t, ThreadStates> all;
  std::size_t count = 0;
  python::Address interpreter = reader().word_at(runtime_ + layout_.first_interpreter);
  for (std::size_t number = 0; interpreter != 0 && number < kMostInterpreters; ++number) {
    std::map<pid_t, python::Address> states;
    for (python::Address thread = reader().word_at(interpreter + layout_.first_thread);
         thread != 0 && count < kMostThreadStates; ++count) {
      std::array<python::Address, 3> links{};
      const auto link = [&](std::size_t offset) { return links.at(offset / sizeof(python::Address)); };
      if (!memory_.read(thread, links.data(), sizeof links) || link(python::kThreadInterpreter) != interpreter) break;
      // The list ends with the oldest. A newer state of the same thread is one that it has made for another.
      states[id_of(thread)] = thread;
      thread = link(python::kNextThread);
    }
    for (const auto& [id, state] : states) all[id].push_back(state);
    interpreter = reader().word_at(interpreter + layout_.next_interpreter);
  }
  return all;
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
    code.line_table.resize(std::min(reader().word_at(head.lines + layout_.object_length()), kMostTableBytes));
    code_bytes_ += known != codes_.end() && code.function == "<module>"
                       ? 1
                       : sizeof code + code.file.size() + code.line_table.size();
    if (code.function.empty() ||
        !memory_.read(head.lines + layout_.bytes_contents(), code.line_table.data(), code.line_table.size()))
      return nullptr;
  }
  code.head = head;
  code.checked = readings_;
  return &code;
}

bool Interpreter::add_places(std::span<const python::Frame> frames, std::vector<CodePlace>& stack) {
  for (const python::Frame& frame : frames) {
    const Code* code = code_at(frame.code);
    if (code == nullptr) return false;
    stack.push_back({code->function, code->file,
                     python::line_of(layout_, code->line_table, code->head.first_line, frame.instruction)});
  }
  return true;
}

std::vector<python::Frame> Interpreter::coroutines_of(python::Address task) const {
  const auto is_coroutine = [&](python::Address object) {
    return object != 0 && reader().word_at(object + layout_.object_type()) == coroutine_type_;
  };
  // No header has a task's fields. Its coroutine is the only one among them.
  std::array<python::Address, 24> fields{};
  if (!memory_.read(task, fields.data(), sizeof fields)) return {};
  const auto* own = std::ranges::find_if(fields, is_coroutine);
  std::vector<python::Frame> frames;
  for (python::Address next = own != fields.end() ? *own : 0;
       is_coroutine(next) && frames.size() < kMaxPythonDepth / 2;) {
    const std::optional<python::Frame> frame = reader().frame_of(next);
    if (!frame || frame->code == 0) break;
    frames.insert(frames.begin(), *frame);
    next = reader().awaited_by(*frame);
  }
  return frames;
}

bool Interpreter::read_stack(const ThreadStates& thread, std::vector<CodePlace>& stack) {
  ++readings_;
  stack.clear();
  // The frames first, since they change within microseconds.
  std::vector<python::Frame>& frames = frames_;
  frames.clear();
  const auto keep = [&](const python::Frame& frame) {
    if (frames.size() < kMaxPythonDepth - 1) frames.push_back(frame);
    return frames.size() < kMaxPythonDepth - 1;
  };
  const bool is_whole = std::ranges::all_of(
      thread, [&](python::Address state) { return reader().walk(state, 2 * kMaxPythonDepth, keep); });
  if (!add_places(frames, stack)) return false;

  const auto loop = !stack.empty() && stack.front().file.ends_with("/selectors.py")
                        ? std::ranges::find_if(stack, runs_loop)
                        : stack.end();
  if (loop == stack.end()) return is_whole;
  // Its locals begin with the loop and the task.
  const python::Address task = locals_at(static_cast<std::size_t>(loop - stack.begin()))[1];
  if (std::vector<CodePlace> awaiting; add_places(coroutines_of(task), awaiting) && !awaiting.empty()) {
    frames.clear();
    stack.insert(stack.erase(stack.begin(), loop + 1), awaiting.begin(), awaiting.end());
    stack.resize(std::min<std::size_t>(stack.size(), kMaxPythonDepth - 1));
  }
  return is_whole;
}

Interpreter::Locals Interpreter::locals_at(std::size_t level) const {
  Locals locals{};
  if (level >= frames_.size() ||
      !memory_.read(frames_[level].address + layout_.frame_locals, locals.data(), sizeof locals))
    return {};
  for (python::Address& object : locals) object &= ~python::kReferenceMarks;
  return locals;
}

std::uint32_t Interpreter::count_in(python::Address object) const {
  if (object == 0 || reader().word_at(object + layout_.object_type()) != integer_type_) return 0;
  // From 3.12 on, the number of digits stands above three bits for the sign.
  const bool has_one_digit =
      reader().word_at(object + layout_.object_length()) == (layout_.minor_version < 12 ? 1 : 8) ||
      (layout_.minor_version >= 14 && reader().word_at(object + layout_.object_length()) == 12);
  return has_one_digit ? static_cast<std::uint32_t>(reader().word_at(object + layout_.object_length() + 8)) : 0;
}

python::Address Interpreter::find_collecting_flag() const {
  const python::Address interpreter = reader().word_at(runtime_ + layout_.first_interpreter);
  if (layout_.is_collecting != 0) return interpreter + layout_.is_collecting;
  // Its place varies even between builds. But the collector's state has three generations, and then a pointer to the
  // first; the flag follows a fourth generation and the statistics of three.
  constexpr std::size_t kGeneration = 24;
  constexpr std::size_t kStatistics = 24;
  const python::Address start = layout_.minor_version == 8 ? runtime_ : interpreter;
  std::array<python::Address, 160> words{};
  if (!memory_.read(start, words.data(), sizeof words)) return 0;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const python::Address place = start + index * sizeof(python::Address);
    if (words.at(index) == place - 3 * kGeneration)
      return place + sizeof(python::Address) + kGeneration + 3 * kStatistics;
  }
  return 0;
}

bool Interpreter::is_collecting_garbage() {
  if (!collecting_) collecting_ = find_collecting_flag();
  return *collecting_ != 0 && static_cast<std::uint32_t>(reader().word_at(*collecting_)) == 1;
}

}  // namespace waitline
