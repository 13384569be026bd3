"""Rows for Lua scripts, which are called by their SHA-1."""

from hashlib import sha1

from bench.catalog.in_memory import TARGET_2X, make_command_row
from bench.harness.rows import ServerSetup

RATE_LIMIT_SCRIPT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
if count > tonumber(ARGV[2]) then return 0 end
return 1
"""

# Adds a job and finishes it, so that the data does not grow.
JOB_SCRIPT = """
local id = redis.call('INCR', KEYS[1])
local key = KEYS[1] .. ':' .. id
local options = cjson.encode({attempts = 3, delay = 0, name = ARGV[1]})
redis.call('HSET', key, 'data', ARGV[2], 'opts', options)
redis.call('LPUSH', KEYS[2], id)
local taken = redis.call('RPOPLPUSH', KEYS[2], KEYS[3])
local stored = cjson.decode(redis.call('HGET', key, 'opts'))
redis.call('LREM', KEYS[3], -1, taken)
return stored.attempts + redis.call('DEL', key)
"""

SCRIPTS = ServerSetup(scripts=(RATE_LIMIT_SCRIPT, JOB_SCRIPT))


def make_evalsha(script: str, arguments: str) -> str:
    return f"EVALSHA {sha1(script.encode()).hexdigest()} {arguments}"


ROWS = [
    make_command_row(
        "script-limit",
        "Rate-limit script, depth 16",
        SCRIPTS,
        make_evalsha(RATE_LIMIT_SCRIPT, "1 limit:{key} 3600 100 -> :"),
        target=TARGET_2X,
        depth=16,
        keys=100_000,
    ),
    make_command_row(
        "script-job",
        "Job script of seven calls with cjson, depth 16",
        SCRIPTS,
        make_evalsha(
            JOB_SCRIPT, "3 id:{key} wait:{key} active:{key} mail {value} -> :4"
        ),
        target=TARGET_2X,
        depth=16,
        keys=8,
    ),
]
