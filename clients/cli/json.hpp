#pragma once

// All JSON handling, so that only one source file compiles the JSON library.

#include <troupe/queue.hpp>

namespace troupe::cli {

/// Returns one line of ASCII. Bytes that are not UTF-8 become {"hex": "..."}.
std::string to_json(const sdk::value& item);

// These throw `std::invalid_argument`.

void check_json(std::string_view text);
/// Parses an object with a "payload" and job options. Sets `options` and returns the payload.
std::string parse_job_record(std::string_view text, sdk::job_options& options);

} // namespace troupe::cli
