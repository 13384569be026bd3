#include "bench/load/job_protocol.hpp"

#include "bench/load/request_batch.hpp"

#include <fmt/compile.h>

#include <iterator>

namespace troupe {
namespace {

void append_bulk(std::string& out, std::string_view argument) {
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("${}\r\n{}\r\n"), argument.size(), argument);
}

std::string_view get_field_before_size(std::string_view header) {
  header = header.substr(0, header.rfind(' '));
  return header.substr(header.rfind(' ') + 1);
}

class troupe_protocol final : public job_protocol {
public:
  explicit troupe_protocol(const load_options& options) : job_protocol(options) {}

  [[nodiscard]] requests make_requests() const override {
    return {.add = encode_resp_request("JOB.ADD jobs {value} " + options().job_options,
                                       options().value_bytes),
            .take = encode_resp_request(
                fmt::format("JOB.TAKE COUNT {} BLOCK 10000 QUEUES jobs", options().depth), 0)};
  }

  std::size_t read_add_reply(reply_cursor& reply) const override {
    reply.read_scalar();
    return 1;
  }

  std::size_t read_take_reply(reply_cursor& reply, std::string& acks) const override {
    reply.expect_line(fmt::format("*{}", options().depth));
    for (std::size_t job = 0; job < options().depth; ++job) {
      reply.expect_line("*6");
      acks += "*4\r\n$7\r\nJOB.ACK\r\n";
      for (int field = 0; field < 3; ++field) // The queue, the id and the token.
        append_bulk(acks, reply.read_scalar());
      reply.read_scalar(); // The attempt.
      check_payload(reply, reply.read_scalar());
      reply.read_scalar(); // The lease.
    }
    return options().depth;
  }

  std::size_t read_ack_reply(reply_cursor& reply) const override {
    reply.expect_line("+OK");
    return 1;
  }
};

/// A consumer group that acknowledges each batch with one command: XACKDEL or, if `keeps_entries`,
/// XACK on a stream capped by XADD MAXLEN.
class streams_protocol final : public job_protocol {
public:
  streams_protocol(const load_options& options, std::size_t connection_index, bool keeps_entries)
      : job_protocol(options), connection_index_(connection_index), keeps_entries_(keeps_entries) {}

  [[nodiscard]] requests make_requests() const override {
    const auto depth = options().depth;
    requests result{
        .setup = {encode_resp_request("XGROUP CREATE work workers 0 MKSTREAM", 0)},
        .add = encode_resp_request(keeps_entries_ ? "XADD work MAXLEN ~ 100000 * p {value}"
                                                  : "XADD work * p {value}",
                                   options().value_bytes),
        .take =
            encode_resp_request(fmt::format("XREADGROUP GROUP workers w{} COUNT {} STREAMS work >",
                                            connection_index_, depth),
                                0)};
    using argument_list = std::vector<std::string>;
    const auto ack_prefix =
        keeps_entries_ ? argument_list{"XACK", "work", "workers"}
                       : argument_list{"XACKDEL", "work", "workers", "IDS", std::to_string(depth)};
    result.acks_header = fmt::format("*{}\r\n", ack_prefix.size() + depth);
    for (const auto& argument : ack_prefix)
      append_bulk(result.acks_header, argument);
    if (options().queue == "awaited-stream")
      result.barrier = encode_resp_request("WAITAOF 1 1 0", 0);
    return result;
  }

  std::size_t read_setup_reply(reply_cursor& reply) const override {
    const auto line = reply.read_line();
    reply.check(line == "+OK" || line.starts_with("-BUSYGROUP"), line);
    return 1;
  }

  std::size_t read_add_reply(reply_cursor& reply) const override {
    reply.read_scalar();
    return 1;
  }

  std::size_t read_take_reply(reply_cursor& reply, std::string& acks) const override {
    reply.expect_line("*1");
    reply.expect_line("*2");
    reply.read_scalar(); // The stream.
    reply.expect_line(fmt::format("*{}", options().depth));
    for (std::size_t job = 0; job < options().depth; ++job) {
      reply.expect_line("*2");
      append_bulk(acks, reply.read_scalar());
      reply.expect_line("*2");
      reply.read_scalar(); // The field.
      check_payload(reply, reply.read_scalar());
    }
    return options().depth;
  }

  std::size_t read_ack_reply(reply_cursor& reply) const override {
    reply.expect_line(fmt::format("{}{}", keeps_entries_ ? ':' : '*', options().depth));
    for (std::size_t job = 0; job < options().depth && !keeps_entries_; ++job)
      reply.expect_line(":1");
    return options().depth;
  }

private:
  std::size_t connection_index_;
  bool keeps_entries_;
};

/// beanstalkd has no batch commands, so each batch is pipelined.
class beanstalkd_protocol final : public job_protocol {
public:
  explicit beanstalkd_protocol(const load_options& options) : job_protocol(options) {}

  [[nodiscard]] requests make_requests() const override {
    requests result{.add = fmt::format("put 0 0 30 {}\r\n{{value}}\r\n", options().value_bytes)};
    for (std::size_t job = 0; job < options().depth; ++job)
      result.take += "reserve\r\n";
    return result;
  }

  std::size_t read_add_reply(reply_cursor& reply) const override {
    const auto line = reply.read_line();
    reply.check(line.starts_with("INSERTED "), line);
    return 1;
  }

  std::size_t read_take_reply(reply_cursor& reply, std::string& acks) const override {
    const auto line = reply.read_line(); // RESERVED id size
    reply.check(line.starts_with("RESERVED "), line);
    check_payload(reply, reply.read_payload_after(line));
    acks.append("delete ").append(get_field_before_size(line)).append("\r\n");
    return 1;
  }

  std::size_t read_ack_reply(reply_cursor& reply) const override {
    reply.expect_line("DELETED");
    return 1;
  }
};

/// A file-backed work-queue stream with one pull consumer. Acknowledgements are confirmed, as on
/// the other servers.
class jetstream_protocol final : public job_protocol {
public:
  jetstream_protocol(const load_options& options, std::size_t connection_index)
      : job_protocol(options), inbox_(fmt::format("inbox.{}", connection_index)) {}

  [[nodiscard]] requests make_requests() const override {
    const auto stream = encode_request(
        "$JS.API.STREAM.CREATE.jobs",
        R"({"name":"jobs","subjects":["jobs"],"retention":"workqueue","storage":"file"})");
    const auto consumer =
        encode_request("$JS.API.CONSUMER.DURABLE.CREATE.jobs.workers",
                       R"({"stream_name":"jobs","config":{"durable_name":"workers",)"
                       R"("ack_policy":"explicit","max_ack_pending":-1}})");
    // API requests may execute in any order, so each round trip creates one resource.
    return {.setup = {fmt::format("CONNECT {{\"verbose\":false}}\r\nSUB {} 1\r\n", inbox_) + stream,
                      consumer},
            .add = fmt::format("PUB jobs {} {}\r\n{{value}}\r\n", inbox_, options().value_bytes),
            .take = encode_request("$JS.API.CONSUMER.MSG.NEXT.jobs.workers",
                                   fmt::format(R"({{"batch":{}}})", options().depth))};
  }

  std::size_t read_add_reply(reply_cursor& reply) const override {
    const auto payload = reply.read_payload_after(read_message_header(reply));
    reply.check(!payload.contains(R"("error")"), payload);
    return 1;
  }

  std::size_t read_take_reply(reply_cursor& reply, std::string& acks) const override {
    const auto header = read_message_header(reply); // MSG subject subscription reply-to size
    check_payload(reply, reply.read_payload_after(header));
    acks += encode_request(get_field_before_size(header), "+ACK");
    return 1;
  }

  std::size_t read_ack_reply(reply_cursor& reply) const override {
    const auto payload = reply.read_payload_after(read_message_header(reply));
    reply.check(payload.empty(), payload);
    return 1;
  }

private:
  [[nodiscard]] std::string encode_request(std::string_view subject, std::string_view body) const {
    return fmt::format("PUB {} {} {}\r\n{}\r\n", subject, inbox_, body.size(), body);
  }

  static std::string_view read_message_header(reply_cursor& reply) {
    auto line = reply.read_line();
    while (is_nats_control_line(line))
      line = reply.read_line();
    reply.check(line.starts_with("MSG "), line);
    return line;
  }

  std::string inbox_;
};

} // namespace

std::unique_ptr<job_protocol> make_job_protocol(const load_options& options,
                                                std::size_t connection_index) {
  if (options.queue == "troupe")
    return std::make_unique<troupe_protocol>(options);
  if (!options.job_options.empty())
    throw std::invalid_argument("--options requires the queue type troupe, not " + options.queue);
  if (options.queue == "streams" || options.queue == "capped-stream" ||
      options.queue == "awaited-stream")
    return std::make_unique<streams_protocol>(options, connection_index,
                                              options.queue == "capped-stream");
  if (options.queue == "beanstalkd")
    return std::make_unique<beanstalkd_protocol>(options);
  if (options.queue == "jetstream")
    return std::make_unique<jetstream_protocol>(options, connection_index);
  throw std::invalid_argument("unknown queue type: " + options.queue);
}

} // namespace troupe
