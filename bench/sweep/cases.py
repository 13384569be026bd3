"""The sweep's cases. Each line is a command cycle that preserves the data set's size.

Steps are separated by " ; ". In addition to the load generator's placeholders, <size>
and <half> are the collection's size and half of it, <script> runs its arguments as a
command, and <restore> copies a key with DUMP and RESTORE. data.py defines the keys.
"""

STRINGS = """
GET key:{key}
SET key:{key} {value}
SET key:{key} {value} XX GET
SET key:{key} {value} IFEQ {value}
SET new:{key} {value} NX PX 60000 ; DEL new:{key}
SETNX new:{key} {value} ; UNLINK new:{key}
SETEX timed:{key} 3600 {value}
PSETEX timed:{key} 3600000 {value}
GETSET key:{key} {value}
GETDEL key:{key} ; SET key:{key} {value}
DELIFEQ key:{key} {value} ; SET key:{key} {value}
GETEX timed:{key} EX 3600
MGET key:{any} key:{any} key:{any} key:{any}
MSET key:{any} {value} key:{any} {value} key:{any} {value} key:{any} {value}
MSETNX new:{key} {value} newer:{key} {value} ; DEL new:{key} newer:{key}
APPEND new:{key} {value} ; APPEND new:{key} tail ; DEL new:{key}
SETRANGE key:{key} 8 xxxxxxxx
GETRANGE key:{key} 8 39
SUBSTR key:{key} 8 39
STRLEN key:{key}
RENAME key:{key} new:{key} ; RENAME new:{key} key:{key}
RENAMENX key:{key} new:{key} ; RENAMENX new:{key} key:{key}
COPY key:{key} new:{key} ; DEL new:{key}
MOVE key:{key} 1 ; SELECT 1 ; MOVE key:{key} 0 ; SELECT 0
DUMP key:{key}
EVAL <restore> 1 key:{key}
EXPIRE key:{key} 3600 ; PERSIST key:{key}
ECHO {value}
PUBLISH news {value}
SPUBLISH news {value}
LPUSH queue {value} ; RPOP queue
HSET record:{key} field {value} ; HGET record:{key} field ; HDEL record:{key} field
XADD events MAXLEN ~ 1000 * field {value}
"""

KEYSPACE = """
INCR count:{key}
DECR count:{key}
INCRBY count:{key} 7
DECRBY count:{key} 7
INCRBYFLOAT amount:{key} 0.25
EXISTS key:{key}
TOUCH key:{key}
TYPE key:{key}
PEXPIRE timed:{key} 3600000
EXPIREAT timed:{key} 4000000000
PEXPIREAT timed:{key} 4000000000000
TTL timed:{key}
PTTL timed:{key}
EXPIRETIME timed:{key}
PEXPIRETIME timed:{key}
OBJECT ENCODING key:{key}
OBJECT IDLETIME key:{key}
OBJECT REFCOUNT key:{key}
MEMORY USAGE key:{key}
LCS key:{key} key:{any} LEN
GET a/long/prefix/that/all/of/these/keys/share/with/each/other/{key}
RANDOMKEY
SCAN 0 COUNT 100
SCAN 0 COUNT 1000 MATCH *ey:*9999*
KEYS *ey:*99999*
KEYS key:0000001?
DBSIZE
SWAPDB 2 3
SELECT 1 ; SET new 1 ; FLUSHDB ; SELECT 0
MULTI ; INCR count:{key} ; GET key:{key} ; EXEC
MULTI ; DISCARD
WATCH key:{key} ; UNWATCH
EVAL return(redis.call('GET',KEYS[1])) 1 key:{key}
EVAL_RO return(redis.call('GET',KEYS[1])) 1 key:{key}
EVALSHA <script> 0 GET key:{key}
EVALSHA_RO <script> 0 GET key:{key}
SCRIPT EXISTS <script>
SCRIPT LOAD return(1)
FCALL fetch 1 key:{key}
FCALL_RO fetch 1 key:{key}
FUNCTION LIST
SUBSCRIBE news:{key} ; UNSUBSCRIBE news:{key}
SSUBSCRIBE news:{key} ; SUNSUBSCRIBE news:{key}
PSUBSCRIBE *.news:{key} ; PUNSUBSCRIBE *.news:{key}
PUBSUB NUMSUB news
PUBSUB SHARDNUMSUB news
PUBSUB NUMPAT
PUBSUB CHANNELS
PUBSUB SHARDCHANNELS
PING
TIME
CLIENT ID
CLIENT SETNAME worker ; CLIENT GETNAME
CLIENT SETINFO LIB-NAME sweep
CLIENT INFO
HELLO 2
RESET
ACL WHOAMI
COMMAND COUNT
COMMAND GETKEYS SET key value
INFO clients
COMMAND PROPERTIES
COMMAND INFO get
COMMAND DOCS get
COMMAND LIST FILTERBY ACLCAT geo
COMMAND GETKEYSANDFLAGS SET key value
CLIENT TRACKING ON OPTIN ; CLIENT CACHING YES ; GET key:{key} ; CLIENT TRACKING OFF
CLIENT TRACKINGINFO
CLIENT GETREDIR
CLIENT NO-TOUCH OFF
CLIENT REPLY ON
CLIENT LIST ID 1
ACL CAT
ACL GENPASS
CONFIG GET maxmemory
SLOWLOG LEN
FUNCTION STATS
FUNCTION DUMP
WAIT 0 0
"""

LISTS = """
LPUSH list new ; LPOP list
RPUSH list new ; RPOP list
LPUSHX list new ; BLPOP list 1
RPUSHX list new ; BRPOP list 1
LMPOP 1 list LEFT ; LPUSH list m:{key}
BLMPOP 1 1 list RIGHT ; RPUSH list m:{key}
LMOVE list list LEFT RIGHT
BLMOVE list list LEFT RIGHT 1
RPOPLPUSH list list
BRPOPLPUSH list list 1
LLEN list
LINDEX list <half>
LSET list <half> m:{key}
LRANGE list <half> <half+9>
LRANGE list 0 -1
LTRIM list 1 -1 ; RPUSH list m:{key}
LINSERT marked BEFORE middle new ; LREM marked 1 new
LREM list 0 absent
LPOS marked middle
LPOS marked middle RANK -1 COUNT 0
SORT numbers
SORT_RO list ALPHA LIMIT 0 10
COPY list copy ; DEL copy
DUMP list
EVAL <restore> 1 list
"""

HASHES = """
HSET hash m:{key} 1
HMSET hash m:{key} 1 m:{any} 1
HSETNX hash new:{key} 1 ; HDEL hash new:{key}
HGET hash m:{key}
HMGET hash m:{key} m:{any} m:{any} m:{any}
HLEN hash
HEXISTS hash m:{key}
HSTRLEN hash m:{key}
HINCRBY hash m:{key} 1 ; HINCRBY hash m:{key} -1
HINCRBYFLOAT hash m:{key} 0.5 ; HINCRBYFLOAT hash m:{key} -0.5
HRANDFIELD hash
HRANDFIELD hash 5 WITHVALUES
HSCAN hash 0 COUNT 100
HGETALL hash
HKEYS hash
HVALS hash
HEXPIRE timed 3600 FIELDS 1 m:{key}
HPEXPIRE timed 3600000 FIELDS 1 m:{key}
HEXPIREAT timed 4000000000 FIELDS 1 m:{key}
HPERSIST timed FIELDS 1 m:{key} ; HPEXPIREAT timed 4000000000000 FIELDS 1 m:{key}
HTTL timed FIELDS 1 m:{key}
HPTTL timed FIELDS 1 m:{key}
HEXPIRETIME timed FIELDS 1 m:{key}
HPEXPIRETIME timed FIELDS 1 m:{key}
COPY hash copy ; DEL copy
DUMP hash
EVAL <restore> 1 hash
"""

SETS = """
SADD set new:{key} ; SREM set new:{key}
SADD ints 2{key} ; SREM ints 2{key}
SISMEMBER set m:{key}
SISMEMBER ints 1{key}
SMISMEMBER set m:{key} m:{any} m:{any} m:{any}
SCARD set
SPOP pool ; SADD pool {serial}x
SRANDMEMBER set
SRANDMEMBER set 5
SMOVE set moved m:{key} ; SMOVE moved set m:{key}
SSCAN set 0 COUNT 100
SMEMBERS set
SINTER set set2
SUNION set set2
SDIFF set set2
SINTERSTORE out set set2
SUNIONSTORE out set set2
SDIFFSTORE out set set2 ; DEL out
SINTERCARD 2 set set2
COPY set copy ; DEL copy
DUMP set
EVAL <restore> 1 set
"""

SORTED_SETS = """
ZADD zset 1{key} new:{key} ; ZREM zset new:{key}
ZADD lex 0 m:{key}x ; ZREM lex m:{key}x
ZINCRBY zset 3 m:{key} ; ZINCRBY zset -3 m:{key}
ZCARD zset
ZSCORE zset m:{key}
ZMSCORE zset m:{key} m:{any} m:{any} m:{any}
ZRANK zset m:{key}
ZRANK lex m:{key}
ZREVRANK zset m:{key}
ZRANDMEMBER zset
ZRANDMEMBER zset 5 WITHSCORES
ZSCAN zset 0 COUNT 100
ZRANGE zset <half> <half+9> WITHSCORES
ZRANGE zset 0 -1
ZREVRANGE zset <half> <half+9>
ZRANGEBYSCORE zset 1{key} +inf LIMIT 0 10
ZREVRANGEBYSCORE zset 1{key} -inf LIMIT 0 10
ZRANGEBYLEX lex [m:{key} + LIMIT 0 10
ZREVRANGEBYLEX lex [m:{key} - LIMIT 0 10
ZRANGESTORE out zset <half> <half+9>
ZCOUNT zset 1{key} +inf
ZLEXCOUNT lex [m:{key} +
ZADD zset 0 low ; ZREMRANGEBYRANK zset 0 0
ZREMRANGEBYSCORE zset 1{key} 1{key} ; ZADD zset 1{key} m:{key}
ZREMRANGEBYLEX lex [m:{key} [m:{key} ; ZADD lex 0 m:{key}
ZADD zset 0 low ; ZPOPMIN zset
ZADD zset 1e12 high ; ZPOPMAX zset
ZADD zset 0 low ; BZPOPMIN zset 1
ZADD zset 1e12 high ; BZPOPMAX zset 1
ZADD zset 0 low ; ZMPOP 1 zset MIN
ZADD zset 0 low ; BZMPOP 1 1 zset MIN
ZADD zset 0 low ; ZPOPDUE zset
ZADD zset 0 low ; BZPOPDUE zset 1
ZUNION 2 zset zset2
ZINTER 2 zset zset2
ZDIFF 2 zset zset2
ZUNIONSTORE out 2 zset zset2
ZINTERSTORE out 2 zset zset2
ZDIFFSTORE out 2 zset zset2 ; DEL out
ZINTERCARD 2 zset zset2
COPY zset copy ; DEL copy
DUMP zset
EVAL <restore> 1 zset
"""

STREAMS = """
XLEN stream
XRANGE stream 10000{key} + COUNT 10
XREVRANGE stream 10000{key} - COUNT 10
XRANGE stream - +
XREAD COUNT 10 STREAMS stream 10000{key}
XREADGROUP GROUP all ada COUNT 10 STREAMS stream 10000{key}
XPENDING stream all
XPENDING stream all 10000{key} + 10
XCLAIM stream all ada 0 10000{key}
XAUTOCLAIM stream all ada 0 10000{key} COUNT 10
XACK stream all 10000{key} ; XCLAIM stream all ada 0 10000{key} FORCE JUSTID
XGROUP CREATE stream new $ ; XGROUP DESTROY stream new
XGROUP CREATECONSUMER stream all new ; XGROUP DELCONSUMER stream all new
XGROUP SETID stream all $
XINFO STREAM stream
XINFO GROUPS stream
XINFO CONSUMERS stream all
XSETID stream 2000000000000
XADD log * field value ; XTRIM log MAXLEN <size>
XADD holes 1{serial}-1 field value ; XDEL holes 1{serial}-1
COPY stream copy ; DEL copy
DUMP stream
EVAL <restore> 1 log
"""

BITMAPS_HYPERLOGLOG_GEO = """
SETBIT bits <half> 1 ; SETBIT bits <half> 0
GETBIT bits <half>
BITCOUNT bits
BITPOS ones 0
BITOP AND out bits ones
BITFIELD bits INCRBY u8 <half> 1
BITFIELD_RO bits GET u8 <half>
PFADD sketch m:{key}
PFCOUNT sketch
PFCOUNT sketch sketch2
PFMERGE union sketch sketch2
GEOADD map 13.5{digit} 38.5{digit} new ; ZREM map new
GEOPOS map m:{key}
GEOHASH map m:{key}
GEODIST map m:{key} m:{any}
GEOSEARCH map FROMMEMBER m:{key} BYRADIUS 500 m COUNT 10
GEOSEARCHSTORE near map FROMMEMBER m:{key} BYBOX 1 1 km
GEORADIUS map 13.5{digit} 38.5{digit} 500 m WITHDIST
GEORADIUS_RO map 13.5{digit} 38.5{digit} 500 m
GEORADIUSBYMEMBER map m:{key} 500 m WITHCOORD
GEORADIUSBYMEMBER_RO map m:{key} 500 m
"""

# The peers lack these commands, so the cases have no ratio.
JOBS = """
JOB.ADD jobs {value} ID new:{serial} ; JOB.DEL jobs new:{serial}
JOB.CANCEL jobs m:{key} ; JOB.WAIT jobs m:{key} 1 ; JOB.RETRY jobs m:{key}
JOB.GET jobs m:{key}
JOB.UPDATE jobs m:{key} PRIORITY {digit}
JOB.LIST jobs ready COUNT 10
QUEUE.STATS jobs
QUEUE.CONFIG jobs MAXLEN 0
QUEUE.SETTINGS jobs
QUEUE.PAUSE jobs ; QUEUE.WATCH jobs 1 ; QUEUE.RESUME jobs
QUEUE.PURGE jobs dead
QUEUE.REDRIVE jobs
QUEUE.LIST
QUEUE.SCAN 0
QUEUE.GROUPS jobs
ACTOR INFO jobs
ACTOR PEEK jobs
ACTOR SCAN CHANNEL 0
CRON.SET jobs nightly @daily {value} ; CRON.LIST jobs ; CRON.DEL jobs nightly
"""
