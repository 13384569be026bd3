#include "support/child_process.hpp"

#include "support/test_files.hpp"
#include "support/test_settings.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <system_error>

namespace troupe {
namespace {

/// Runs in the forked child, where other threads' locks may be held, so it must not allocate.
[[noreturn]] void exec_child(char* const* args, const char* directory) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::chdir(directory) == 0) {
    ::dup2(::open("input", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(::open("output", O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDOUT_FILENO);
    ::dup2(STDOUT_FILENO, STDERR_FILENO);
    ::execvp(args[0], args);
  }
  std::perror(args[0]);
  ::_exit(127);
}

} // namespace

child_process::child_process(std::vector<std::string> args, std::string_view input) {
  std::ofstream{directory_.path() / "input"} << input;
  std::vector<char*> argv(args.size() + 1);
  for (std::size_t i = 0; i < args.size(); ++i)
    argv[i] = args[i].data();
  pid_ = ::fork();
  if (pid_ < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start " + args[0]);
  if (pid_ == 0)
    exec_child(argv.data(), directory_.path().c_str());
}

child_process::~child_process() {
  if (is_running()) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
}

bool child_process::is_running() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return !status_;
}

void child_process::signal(int number) {
  if (is_running())
    ::kill(pid_, number);
}

int child_process::wait() {
  wait_until("the child process to exit", [this] { return !is_running(); });
  return status_.value();
}

std::string child_process::output() const {
  return read_file_contents(directory_.path() / "output");
}

} // namespace troupe
