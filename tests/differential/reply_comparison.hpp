#pragma once

#include "support/test_client.hpp"

#include <string>

namespace troupe {

/// Returns true if two replies to `command` are equal, including types and error texts. Ignores the
/// order of unordered items, clock skew between the servers, final digits that parse to the same
/// score, and the sign of a zero score, which Redis keeps in only one of its encodings.
bool replies_match(const test_command& command, test_reply expected, test_reply actual);

/// Whether two replies have the same types and lengths throughout, whatever their texts.
bool have_same_shape(const test_reply& left, const test_reply& right);

/// Whether the command's name is among the space-separated `names`.
bool has_name_in(const test_command& command, std::string_view names);

bool has_argument(const test_command& command, std::string_view arg);

} // namespace troupe
