#include "broker/app/service.hpp"

#include <spdlog/spdlog.h>

#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace troupe {

namespace {

/// The protocol of sd_notify: one datagram. A leading `@` stands for the abstract namespace.
bool notify(std::string_view path, std::string_view state) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = path.copy(address.sun_path, sizeof address.sun_path);
  if (path.starts_with('@'))
    address.sun_path[0] = '\0';
  const int descriptor = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const ssize_t sent =
      ::sendto(descriptor, state.data(), state.size(), MSG_NOSIGNAL,
               reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + size);
  ::close(descriptor);
  return sent == std::ssize(state);
}

void detach_from_terminal() {
  const int null_device = ::open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::dup2(null_device, standard);
  if (null_device > STDERR_FILENO)
    ::close(null_device);
}

} // namespace

service::~service() {
  if (owns_pid_file_)
    ::unlink(settings_.pid_file.c_str());
}

const char* service::supervisor_socket() const {
  return settings_.supervised == "no" ? nullptr : std::getenv("NOTIFY_SOCKET");
}

std::expected<void, error> service::detach() {
  if (settings_.supervised == "systemd" && supervisor_socket() == nullptr)
    spdlog::warn("supervised is systemd, but NOTIFY_SOCKET is not set; the unit needs Type=notify");
  if (!settings_.daemonize || supervisor_socket() != nullptr)
    return {};
  if (settings_.log_file.empty() && !settings_.syslog)
    spdlog::warn(
        "daemonize is on and there is no logfile, so the log ends once the server is ready");
  std::array<int, 2> ends{};
  const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (child < 0)
    return make_error("cannot daemonize: {}", std::generic_category().message(errno));
  if (child > 0) {
    ::close(ends[1]);
    char ready = 0;
    ::_exit(::read(ends[0], &ready, 1) == 1 ? 0 : 1);
  }
  ::close(ends[0]);
  ::setsid();
  pipe_to_parent_ = ends[1];
  return {};
}

void service::write_pid_file() {
  if (settings_.pid_file.empty())
    return;
  owns_pid_file_ = (std::ofstream{settings_.pid_file} << ::getpid() << '\n').flush().good();
  // Not an error, since Redis's stock file names a directory that only root may write to.
  if (!owns_pid_file_)
    spdlog::warn("cannot write the pidfile {}: {}", settings_.pid_file,
                 std::generic_category().message(errno));
}

void service::report_ready() {
  if (const char* path = supervisor_socket(); path != nullptr && !notify(path, "READY=1"))
    spdlog::warn("cannot tell systemd at {} that the server is ready", path);
  if (pipe_to_parent_ < 0)
    return;
  detach_from_terminal();
  [[maybe_unused]] const ssize_t reported = ::write(pipe_to_parent_, "!", 1);
  ::close(std::exchange(pipe_to_parent_, -1));
}

} // namespace troupe
