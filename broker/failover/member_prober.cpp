#include "broker/failover/member_prober.hpp"

#include "broker/protocol/resp_request.hpp"
#include "broker/replication/frames.hpp"
#include "broker/replication/peer_link.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

std::set<node_id> member_prober::start_round(std::uint64_t round,
                                             const std::map<node_id, node_record>& nodes,
                                             const node_id& self) {
  sockets_.clear();
  round_ = round;
  std::set<node_id> probed;
  auto tls = make_replication_tls(settings_);
  for (const auto& [id, node] : nodes) {
    if (id == self || !tls)
      continue;
    probed.insert(id);
    const auto [added, is_new] = sockets_.try_emplace(
        id, loop_, node.address, tls.value(), [this, id = id] { on_input(id); },
        [this, id = id](const error&) { finish_probe(id, std::nullopt); });
    added->second.send(encode_auth_command(settings_) +
                       encode_command(std::to_array<std::string>({"REPL.PROBE"})));
  }
  return probed;
}

void member_prober::on_input(const node_id& id) {
  auto line = take_frame(sockets_.at(id).input());
  if (line && line.value() && line.value()->payload == "OK") // The reply to AUTH.
    line = take_frame(sockets_.at(id).input());
  if (line && !line.value())
    return;
  const std::string_view text = line ? line.value()->payload : line.error().message();
  const std::optional<node_report> report = parse_report(text);
  if (!report && !text.starts_with("LOADING") && std::exchange(last_error_, text) != text)
    spdlog::warn("REPL.PROBE to node {} failed: {}", id, text);
  finish_probe(id, report);
}

void member_prober::finish_probe(const node_id& id, const std::optional<node_report>& report) {
  sockets_.erase(id);
  on_report_(round_, id, report);
}

} // namespace troupe
