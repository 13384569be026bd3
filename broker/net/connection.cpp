#include "broker/net/connection.hpp"

#include "broker/net/listener.hpp"
#include "broker/net/socket_stream.hpp"

#include <utility>

#include <spdlog/spdlog.h>

#include <poll.h>

namespace troupe {

namespace {

constexpr std::size_t max_read_ahead_bytes_before_auth = std::size_t{192} * 1024;
/// Bounds one read or write call, so that other connections are not starved.
constexpr std::size_t max_bytes_per_io_call = std::size_t{1} << 20;

} // namespace

/// The state of a connection on its I/O thread.
class connection::stream : public std::enable_shared_from_this<stream> {
public:
  stream(io_thread& thread, const command_table& table, connection_listener& owner)
      : owner(&owner), thread_(thread), socket_(thread.loop.io()), reader_(table) {}

  void open(int descriptor, std::shared_ptr<tls_transport> tls, input_rules rules) {
    rules_ = rules;
    if (!socket_.open(descriptor, std::move(tls)))
      return fail();
    await_input();
  }

  void close() {
    has_failed_ = true;
    socket_.send_close_notify();
    socket_.close();
  }

  void send(output_buffer output) {
    unsent_.append(std::move(output));
    if (!awaiting_writable_)
      write();
  }

  void release_batch(input_rules rules) {
    rules_ = rules;
    is_batch_in_use_ = false;
    reader_.clear(batch_);
    input_.trim();
    if (!is_dispatching_batch_)
      schedule_advance();
  }

  void report_when_drained() {
    report_drained_ = true;
    if (!awaiting_writable_)
      write();
  }

  /// Null once the client is destroyed. Used only on the keyspace thread.
  connection_listener* owner;
  std::atomic<std::size_t> unsent_bytes{0};
  std::atomic<std::size_t> unparsed_bytes{0};
  std::atomic<std::size_t> input_capacity{0};

private:
  template <class Event>
  void notify_listener(Event event) {
    thread_.inbound.send([self = shared_from_this(), event] {
      if (self->owner != nullptr)
        event(*self->owner);
    });
  }

  void fail() {
    if (!std::exchange(has_failed_, true))
      notify_listener([](connection_listener& peer) { peer.on_socket_error(); });
  }

  /// The read-ahead limit does not apply to an incomplete request, which the parser limits.
  std::size_t get_read_allowance() const {
    const std::size_t limit =
        rules_.authenticated ? max_read_ahead_bytes : max_read_ahead_bytes_before_auth;
    const bool needs_input = parser_needs_input_ && !is_batch_in_use_;
    return needs_input ? SIZE_MAX : limit - std::min(limit, input_.size());
  }
  bool should_read() const { return !has_failed_ && !input_ended_ && get_read_allowance() > 0; }

  void await_input() {
    if (awaiting_input_ || !should_read())
      return;
    awaiting_input_ = true;
    auto resume = [self = shared_from_this()](const auto&...) {
      self->awaiting_input_ = false;
      self->run_step(&stream::read);
    };
    if (socket_.has_buffered_input())
      return thread_.loop.post_io_task(std::move(resume));
    socket_.async_wait(socket_.get_read_condition(), std::move(resume));
  }

  /// Runs `step`. An allocation failure in it closes only this connection.
  void run_step(void (stream::*step)()) {
    try {
      if (!has_failed_)
        (this->*step)();
    } catch (const std::bad_alloc&) {
      spdlog::warn("closing a connection: out of memory for its buffers");
      fail();
    }
  }

  void read() {
    if (!should_read()) [[unlikely]]
      return;
    const std::span<char> buffer =
        input_.prepare(rules_.authenticated ? reader_.awaited() : awaited_value{});
    const std::size_t max_bytes =
        std::min({buffer.size(), max_bytes_per_io_call, get_read_allowance()});
    const ssize_t count = socket_.read(buffer.first(max_bytes));
    if (count > 0) {
      input_.commit(count);
      thread_.bytes_read.fetch_add(count, std::memory_order_relaxed);
      parser_needs_input_ = false;
      read_filled_buffer_ = std::cmp_equal(count, max_bytes) && max_bytes < max_bytes_per_io_call;
    } else if (count == 0) {
      input_ended_ = true;
      notify_listener([](connection_listener& peer) { peer.on_input_ended(); });
    } else if (!socket_stream::would_block()) {
      return fail();
    }
    advance();
  }

  /// Parses the next batch and passes it to the client, then schedules the next read.
  void advance() {
    if (!is_batch_in_use_) {
      parser_needs_input_ = reader_.fill(batch_, input_, rules_);
      if (!batch_.requests.empty() || batch_.protocol_error) {
        is_batch_in_use_ = is_dispatching_batch_ = true;
        batch_.block = input_.block();
        notify_listener([this](connection_listener& peer) { peer.on_batch(batch_); });
        is_dispatching_batch_ = false;
        if (!is_batch_in_use_)
          return schedule_advance();
      } else if (input_ended_) {
        notify_listener([](connection_listener& peer) { peer.on_input_exhausted(); });
      } else {
        input_.trim();
        if (std::exchange(read_filled_buffer_, false) && reader_.awaited().size > 0 &&
            should_read())
          return read();
      }
    }
    publish_input_stats();
    await_input();
  }

  void publish_input_stats() {
    unparsed_bytes.store(input_.size(), std::memory_order_relaxed);
    input_capacity.store(input_.block().capacity() + batch_.memory.get_bytes(),
                         std::memory_order_relaxed);
  }

  void schedule_advance() {
    publish_input_stats();
    if (parser_needs_input_ && !input_ended_)
      return await_input();
    thread_.loop.post_io_task([self = shared_from_this()] { self->run_step(&stream::advance); });
  }

  void write() {
    for (std::size_t written = 0;
         !unsent_.empty() && !has_failed_ && written < max_bytes_per_io_call;) {
      const ssize_t count = socket_.write(unsent_);
      if (count < 0 && !socket_stream::would_block())
        return fail();
      if (count <= 0)
        break;
      written += count;
      unsent_.consume(count);
      unsent_bytes.fetch_sub(count, std::memory_order_relaxed);
      thread_.bytes_written.fetch_add(count, std::memory_order_relaxed);
    }
    if (has_failed_)
      return;
    if (!unsent_.empty()) {
      awaiting_writable_ = true;
      socket_.async_wait(socket_stream::condition::writable,
                         [self = shared_from_this()](const auto&) {
                           self->awaiting_writable_ = false;
                           self->run_step(&stream::write);
                         });
    } else if (std::exchange(report_drained_, false)) {
      notify_listener([](connection_listener& peer) { peer.on_drained(); });
    }
  }

  io_thread& thread_;
  socket_stream socket_;
  input_rules rules_;
  input_buffer input_;
  request_reader reader_;
  request_batch batch_;
  output_buffer unsent_;
  bool is_batch_in_use_ = false;
  bool is_dispatching_batch_ = false; // `finish_batch` may be called before `advance` resumes.
  bool parser_needs_input_ = true;    // The input holds no complete request.
  bool read_filled_buffer_ = false;   // More of the request is probably readable.
  bool input_ended_ = false;
  bool awaiting_input_ = false;
  bool awaiting_writable_ = false;
  bool report_drained_ = false;
  bool has_failed_ = false;
};

connection::connection(io_thread& thread, const accepted_socket& socket, const command_table& table,
                       connection_listener& owner, input_rules rules)
    : thread_(thread), descriptor_(socket.descriptor),
      stream_(std::make_shared<stream>(thread, table, owner)) {
  thread_.outbound.send([io = stream_, descriptor = descriptor_, tls = socket.tls, rules] {
    io->open(descriptor, tls, rules);
  });
}

connection::~connection() {
  stream_->owner = nullptr;
  thread_.outbound.send([io = std::move(stream_)] { io->close(); });
}

void connection::send(output_buffer output) {
  stream_->unsent_bytes.fetch_add(output.size(), std::memory_order_relaxed);
  thread_.outbound.send(
      [io = stream_.get(), bytes = std::move(output)]() mutable { io->send(std::move(bytes)); });
}

void connection::finish_batch(input_rules rules) {
  thread_.outbound.send([io = stream_.get(), rules] { io->release_batch(rules); });
}

void connection::report_when_drained() {
  thread_.outbound.send([io = stream_.get()] { io->report_when_drained(); });
}

std::size_t connection::unsent_bytes() const {
  return stream_->unsent_bytes.load(std::memory_order_relaxed);
}

std::size_t connection::unparsed_bytes() const {
  return stream_->unparsed_bytes.load(std::memory_order_relaxed);
}

std::size_t connection::input_capacity() const {
  return stream_->input_capacity.load(std::memory_order_relaxed);
}

bool connection::is_peer_closed() const {
  pollfd socket{.fd = descriptor_, .events = POLLRDHUP};
  return ::poll(&socket, 1, 0) > 0;
}

} // namespace troupe
