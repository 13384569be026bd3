#include "cluster/process_group.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

namespace troupe {

namespace {

std::string get_etcd_binary() {
  return get_env_or("TROUPE_TEST_ETCD", get_source_path(".cache/peers/etcd/bin/etcd"));
}

} // namespace

std::string read_reply_or_closed(test_client& client) {
  return client.was_closed() ? "closed" : client.read();
}

std::string make_loopback_url(std::string_view scheme) {
  return fmt::format("{}://127.0.0.1:{}", scheme, find_free_port());
}

etcd_process::etcd_process(std::filesystem::path certificates)
    : certificates_(std::move(certificates)),
      url_(make_loopback_url(certificates_.empty() ? "http" : "https")),
      peer_urls_{make_loopback_url()} {
  start();
}

etcd_process::etcd_process(std::vector<std::string> peer_urls, std::size_t index)
    : url_(make_loopback_url()), peer_urls_(std::move(peer_urls)), index_(index) {
  launch();
}

void etcd_process::launch() {
  std::vector<std::string> members;
  members.reserve(peer_urls_.size());
  for (const std::string& url : peer_urls_)
    members.push_back(fmt::format("m{}={}", members.size(), url));
  std::vector<std::string> args{get_etcd_binary(),
                                fmt::format("--name=m{}", index_),
                                "--data-dir=" + get_data_directory().string(),
                                "--listen-client-urls=" + url_,
                                "--advertise-client-urls=" + url_,
                                "--listen-peer-urls=" + peer_urls_[index_],
                                "--initial-advertise-peer-urls=" + peer_urls_[index_],
                                fmt::format("--initial-cluster={}", fmt::join(members, ",")),
                                "--quota-backend-bytes=4000000"};
  if (!certificates_.empty())
    args.insert(args.end(),
                {"--cert-file=" + (certificates_ / "etcd.crt").string(),
                 "--key-file=" + (certificates_ / "etcd.key").string(),
                 "--trusted-ca-file=" + (certificates_ / "ca.crt").string(), "--client-cert-auth"});
  process_.emplace(args);
}

void etcd_process::start() {
  launch();
  wait_until_ready();
}

void etcd_process::wait_until_ready() {
  wait_until("etcd", [this] {
    if (!process_->is_running())
      throw std::runtime_error{"etcd exited: " + process_->output()};
    return process_->output().contains("ready to serve client requests");
  });
}

std::string etcd_process::run_etcdctl(const std::vector<std::string>& args) const {
  std::vector<std::string> command_line{get_etcd_binary() + "ctl", "--endpoints=" + url_,
                                        "--dial-timeout=20s", "--command-timeout=20s"};
  if (!certificates_.empty())
    command_line.insert(command_line.end(), {"--cacert=" + (certificates_ / "ca.crt").string(),
                                             "--cert=" + (certificates_ / "etcd.crt").string(),
                                             "--key=" + (certificates_ / "etcd.key").string()});
  command_line.append_range(args);
  child_process etcdctl{command_line};
  if (etcdctl.wait() != 0)
    throw std::runtime_error{"etcdctl failed: " + etcdctl.output()};
  return etcdctl.output();
}

member_process::member_process(std::vector<std::string> flags) : flags_(std::move(flags)) {
  flags_.insert(flags_.end(), {"--appendonly", "yes", "--dir", data_directory.path().string()});
  start();
}

void member_process::start() {
  process.emplace(flags_, get_troupe_binary(), port);
}

void member_process::set_paused(bool paused) {
  process->signal(paused ? SIGSTOP : SIGCONT);
  is_paused_ = paused;
}

std::string member_process::info(std::string_view field) const {
  try {
    return process && !is_paused_ ? connect().get_info(field) : "";
  } catch (const std::exception&) {
    return "";
  }
}

process_group::process_group(const std::string& etcd_urls, std::size_t size,
                             std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"--etcd", etcd_urls, "--shard", "main"});
  while (members.size() < size)
    members.emplace_back(flags);
  wait_until_in_sync(size);
}

process_group::~process_group() {
  for (const member_process& member : members)
    if (member.process && std::uncaught_exceptions() > 0)
      fmt::print("The server on port {}:\n{}\n", member.port, member.process->output());
}

member_process& process_group::wait_for_leader() {
  auto found = members.end();
  wait_until("a leader", [&] {
    found = std::ranges::find_if(members, [](const member_process& member) {
      return member.info("role") == "master" && member.info("group_status") == "up";
    });
    return found != members.end();
  });
  return *found;
}

member_process& process_group::get_replica(std::size_t index) {
  const member_process* current_leader = &wait_for_leader();
  for (member_process& member : members)
    if (&member != current_leader && index-- == 0)
      return member;
  throw std::out_of_range{
      fmt::format("replica index is out of range for {} members", members.size())};
}

void process_group::wait_until_in_sync(std::size_t count) {
  wait_until(fmt::format("{} members in sync", count), [&] {
    const member_process& current_leader = wait_for_leader();
    return current_leader.info("group_in_sync") == std::to_string(count) &&
           current_leader.info("connected_slaves") == std::to_string(count - 1);
  });
}

} // namespace troupe
