#include "clients/cli/subprocess.hpp"

#include "clients/cli/file_descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <sstream>

namespace troupe::cli {
namespace {

using clock = std::chrono::steady_clock;

/// Bounds the delay in detecting a stop request, or an exit that leaves the pipes open.
constexpr int max_poll_interval_ms = 50;
constexpr std::size_t block_bytes = std::size_t{64} << 10;
/// The maximum capacity of a pipe, in blocks.
constexpr std::size_t max_pipe_blocks = 16;

struct pipe_ends {
  file_descriptor parent_end;
  file_descriptor child_end;
};

pipe_ends make_pipe(bool is_parent_writer) {
  std::array<int, 2> ends{};
  check_syscall(::pipe2(ends.data(), O_CLOEXEC), "cannot create a pipe");
  ::fcntl(ends[is_parent_writer ? 1 : 0], F_SETFL, O_NONBLOCK);
  return {file_descriptor{ends[is_parent_writer ? 1 : 0]},
          file_descriptor{ends[is_parent_writer ? 0 : 1]}};
}

std::vector<char*> make_pointer_array(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

std::vector<std::string> merge_environment(const std::vector<std::string>& overrides) {
  std::vector<std::string> merged = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    if (std::ranges::none_of(
            overrides, [&](const std::string& variable) { return variable.starts_with(name); }))
      merged.emplace_back(inherited);
  }
  return merged;
}

pid_t spawn_child(const subprocess& process, std::array<pipe_ends, 3>& pipes) {
  const std::vector<std::string> environment = merge_environment(process.variables);
  const std::vector<char*> arguments = make_pointer_array(process.arguments);
  const std::vector<char*> variables = make_pointer_array(environment);
  const pid_t child = check_syscall(::fork(), "cannot start " + process.program);
  if (child == 0) { // Other threads may have held locks, so nothing here allocates.
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int signal_number : {SIGPIPE, SIGTERM, SIGINT})
      ::signal(signal_number, SIG_DFL);
    for (int stream = 0; stream < 3; ++stream)
      ::dup2(pipes[stream].child_end.get(), stream);
    ::close_range(3, ~0U, 0);
    ::execvpe(process.program.c_str(), arguments.data(), variables.data());
    constexpr std::string_view error_message = "the command could not be started\n";
    [[maybe_unused]] const auto ignored =
        ::write(STDERR_FILENO, error_message.data(), error_message.size());
    ::_exit(127);
  }
  ::setpgid(child, child); // Both processes call it, since either may run first.
  for (pipe_ends& pipe : pipes)
    pipe.child_end.close();
  return child;
}

void write_to_pipe(file_descriptor& pipe, std::string_view& input) {
  const ssize_t written = ::write(pipe.get(), input.data(), input.size());
  if (written > 0)
    input.remove_prefix(written);
  if (input.empty() || (written < 0 && errno != EAGAIN))
    pipe.close();
}

void drain_pipe(file_descriptor& pipe, const std::function<void(std::string_view)>& on_bytes) {
  std::array<char, block_bytes> block;
  for (std::size_t count = 0; count < max_pipe_blocks && pipe.is_open(); ++count) {
    const ssize_t size = ::read(pipe.get(), block.data(), block.size());
    if (size < 0)
      return;
    size == 0 ? pipe.close() : on_bytes({block.data(), static_cast<std::size_t>(size)});
  }
}

/// Does not reap the child, so that its process group id cannot be reused.
bool has_exited(pid_t child) {
  siginfo_t info{};
  check_syscall(::waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT),
                "cannot wait for a command");
  return info.si_pid != 0;
}

} // namespace

std::string find_program(const std::string& name) {
  const auto is_executable = [](const std::string& path) {
    struct stat file_status{};
    return ::stat(path.c_str(), &file_status) == 0 && S_ISREG(file_status.st_mode) &&
           ::access(path.c_str(), X_OK) == 0;
  };
  if (name.contains('/')) {
    if (!is_executable(name))
      throw std::invalid_argument{name + " is not an executable file"};
    return name;
  }
  const char* search_path = std::getenv("PATH");
  std::istringstream directories{search_path != nullptr ? search_path : "/bin:/usr/bin"};
  for (std::string path; std::getline(directories, path, ':');)
    if (is_executable(path.append(path.empty() ? "./" : "/").append(name)))
      return path;
  throw std::invalid_argument{
      "command \"" + name +
      "\" was not found on PATH (for a shell command line, use: -- sh -c '...')"};
}

subprocess::exit_info subprocess::run() const {
  std::array pipes{make_pipe(true), make_pipe(false), make_pipe(false)};
  auto& [stdin_pipe, stdout_pipe, stderr_pipe] = pipes;
  const pid_t child = spawn_child(*this, pipes);
  std::string_view unwritten = input;
  std::optional<clock::time_point> kill_at;
  exit_info result;
  for (int poll_interval_ms = 1;;) {
    // Checking before the reads ensures that all output written before the exit is read.
    const bool is_exited = has_exited(child);
    if (stdin_pipe.parent_end.is_open())
      write_to_pipe(stdin_pipe.parent_end, unwritten);
    drain_pipe(stdout_pipe.parent_end, on_stdout);
    drain_pipe(stderr_pipe.parent_end, on_stderr);
    const bool is_output_closed =
        !stdout_pipe.parent_end.is_open() && !stderr_pipe.parent_end.is_open();
    if (stop_token.stop_requested() && !kill_at) {
      result.was_stopped = !is_exited;
      ::kill(-child, SIGTERM);
      kill_at = clock::now() + kill_after;
    }
    // After a stop request, the child's descendants also have until `kill_at`.
    if (kill_at && (clock::now() >= *kill_at || (is_exited && is_output_closed))) {
      ::kill(-child, SIGKILL);
      break;
    }
    if (is_exited && !kill_at)
      break;
    std::array poll_entries{pollfd{stdin_pipe.parent_end.get(), POLLOUT, 0},
                            pollfd{stdout_pipe.parent_end.get(), POLLIN, 0},
                            pollfd{stderr_pipe.parent_end.get(), POLLIN, 0}};
    ::poll(poll_entries.data(), poll_entries.size(),
           is_output_closed ? poll_interval_ms : max_poll_interval_ms);
    if (is_output_closed)
      poll_interval_ms = std::min(poll_interval_ms * 2, max_poll_interval_ms);
  }
  check_syscall(::waitpid(child, &result.status, 0), "cannot wait for a command");
  return result;
}

} // namespace troupe::cli
