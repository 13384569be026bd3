#pragma once

#include <cstdint>

namespace troupe {

/// The properties of a command, as bits. Code tests these, never a command's name.
struct flag {
  enum : std::uint64_t {
    // Effects on the data.

    /// May change keys.
    write = 1ULL << 0,
    /// Reads keys and changes none.
    read = 1ULL << 1,
    /// A write that may use more memory.
    grows = 1ULL << 2,
    /// Only deletes whole keys, so a suspended key accepts it.
    deletes = 1ULL << 3,
    /// Runs other commands, which may write, so write backpressure applies to it.
    may_write = 1ULL << 4,
    /// Rejected while the data is loading, like all commands that read or write.
    needs_data = 1ULL << 5,
    /// A write whose keys may be job queues. Any other write fails with WRONGTYPE on a queue,
    /// unless it `deletes`.
    accepts_queue_keys = 1ULL << 6,
    /// Drops or truncates a large argument instead of failing, so its size needs no disk space.
    truncates_data = 1ULL << 7,
    /// It `grows` only in some cases, so its handler calls `resource_limits::check_space` itself.
    checks_own_space = 1ULL << 8,

    // Timing.

    /// Takes constant or logarithmic time.
    fast = 1ULL << 9,
    blocking = 1ULL << 10,
    /// After a timeout, the reply is an empty array instead of nil.
    empty_at_timeout = 1ULL << 11,
    /// Its reply may wait without limit for the disk or for other nodes.
    long_running = 1ULL << 12,

    // Where it is allowed.

    /// For operators. MONITOR does not show it, and scripts cannot call it.
    admin = 1ULL << 13,
    /// Needs a connection and its server, so neither actors nor scripts can call it.
    connection = 1ULL << 14,
    /// Scripts can call it despite `connection`.
    allow_in_script = 1ULL << 15,
    /// Allowed before authentication, for every user, and while a script is busy.
    before_auth = 1ULL << 16,
    /// Allowed for every authenticated user.
    no_acl = 1ULL << 17,
    /// Allowed while a script is busy.
    allow_busy = 1ULL << 18,
    /// Allowed while a RESP2 connection has subscriptions.
    while_subscribed = 1ULL << 19,
    /// Changes the replies to later requests, so the native protocol rejects it.
    resp_only = 1ULL << 20,
    /// Sent between servers, so CLIENT PAUSE does not apply.
    internal = 1ULL << 21,

    // Transactions and scripts.

    /// Runs immediately inside MULTI, instead of being queued.
    never_queued = 1ULL << 22,
    /// Rejected inside MULTI.
    no_multi = 1ULL << 23,
    begins_transaction = 1ULL << 24,
    runs_transaction = 1ULL << 25,
    /// Set by `command_spec::running_script`.
    runs_script = 1ULL << 26,

    // Pub/sub.

    pubsub = 1ULL << 27,
    /// Its first argument is a channel, to which it sends a message.
    publishes = 1ULL << 28,
    /// Subscribes to all its arguments.
    subscribes = 1ULL << 29,
    /// Its arguments are channel patterns.
    takes_patterns = 1ULL << 30,

    // For clients, through COMMAND PROPERTIES.

    /// Can be sent again after a lost reply, as every `read` can.
    idempotent = 1ULL << 31,
    /// Acts on one shard's data or scripts, as every `read` or `write` without keys does.
    shard_scoped = 1ULL << 32,

    /// Its caller is listed among a queue's workers while it blocks.
    takes_jobs = 1ULL << 33,
    /// Does not reset CLIENT CACHING. Subcommands inherit it.
    keeps_caching_choice = 1ULL << 34,
  };
};

} // namespace troupe
