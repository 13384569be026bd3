#include "scripting/script_cache.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <openssl/sha.h>

namespace troupe {

namespace {

std::expected<script_flags, error> parse_script_flags(const shebang& line) {
  if (line.engine != "lua")
    return make_error("Unexpected engine in script shebang: #!{}", line.engine);
  constexpr std::string_view prefix = "flags=";
  script_flags flags;
  for (const std::string_view option : line.options) {
    if (!option.starts_with(prefix))
      return make_error("Unknown lua shebang option: {}", option);
    const std::vector<std::string> names =
        absl::StrSplit(std::string{option.substr(prefix.size())}, ',', absl::SkipEmpty{});
    for (const std::string& name : names)
      if (!flags.set(name))
        return make_error("Unexpected flag in script shebang: {}", name);
  }
  return flags;
}

} // namespace

std::string sha1_hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest;
  SHA1(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::expected<const callable*, error> script_cache::add(std::string_view source, retention policy) {
  const auto existing = by_source_.find(source);
  const entry_iterator found =
      existing != by_source_.end() ? existing->second : TRY(compile(source));
  if (policy == retention::pinned && std::exchange(found->evictable, false)) {
    evictable_bytes_ -= source.size();
    pinned_.splice(pinned_.end(), evictable_, found);
  }
  const callable* script = mark_used(found);
  while (evictable_.size() > max_evictable_scripts ||
         (evictable_.size() > 1 && evictable_bytes_ > max_evictable_bytes))
    evict_oldest();
  return script;
}

std::expected<script_cache::entry_iterator, error> script_cache::compile(std::string_view source) {
  callable script{.name = sha1_hex(source), .flags = {.declared = false}};
  // SHA-1 collisions can be constructed deliberately.
  if (by_sha1_.contains(script.name))
    return error{"another script has the same SHA-1"};
  std::string_view body = source;
  if (source.starts_with("#!")) {
    const shebang line = TRY(shebang::parse(source));
    script.flags = TRY(parse_script_flags(line));
    body = line.body;
  }
  script.code = TRY(lua_.compile(body));
  const auto added = evictable_.insert(evictable_.end(), {std::string{source}, std::move(script)});
  evictable_bytes_ += source.size();
  by_sha1_.emplace(added->script.name, added);
  by_source_.emplace(added->source, added);
  return added;
}

const callable* script_cache::find(std::string_view sha1) {
  auto found = by_sha1_.find(sha1);
  if (found == by_sha1_.end())
    found = by_sha1_.find(absl::AsciiStrToLower({sha1.data(), sha1.size()}));
  return found != by_sha1_.end() ? mark_used(found->second) : nullptr;
}

const callable* script_cache::mark_used(entry_iterator found) {
  if (found->evictable)
    evictable_.splice(evictable_.end(), evictable_, found);
  return &found->script;
}

void script_cache::evict_oldest() {
  const cache_entry& oldest = evictable_.front();
  by_sha1_.erase(oldest.script.name);
  by_source_.erase(oldest.source);
  evictable_bytes_ -= oldest.source.size();
  evictable_.pop_front();
  ++evictions_;
}

void script_cache::clear() {
  by_sha1_.clear();
  by_source_.clear();
  evictable_.clear();
  pinned_.clear();
  evictable_bytes_ = 0;
  lua_.collect_garbage();
}

} // namespace troupe
