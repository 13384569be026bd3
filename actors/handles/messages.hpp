#pragma once

#include "store/command/reply_value.hpp"

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>

#include <string>
#include <vector>

// The messages that CAF actors on any thread can send to the keyspace. See docs/embedding.md.

namespace troupe {

using key_atom = caf::atom_constant<caf::atom("key")>;
using channel_atom = caf::atom_constant<caf::atom("channel")>;
using subscribe_atom = caf::atom_constant<caf::atom("subscribe")>;
using unsubscribe_atom = caf::atom_constant<caf::atom("unsub")>;
using message_atom = caf::atom_constant<caf::atom("message")>;
using command_words = std::vector<std::string>;

} // namespace troupe

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::reply_value)
