"""Work for Debian's own programs, which are built without frame pointers."""

from dataclasses import dataclass

ROWS = """
    cat >rows.sql <<'END'
        create table t(id integer primary key, name text, size real);
        create index by_name on t(name);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 12000)
            insert into t select i, printf('row %x', i * 7919 % 4093), i / 7.0 from n;
        select name, count(*), avg(size) from t group by name order by 3;
        update t set name = upper(name) where id % 3 = 0;
        select a.id, b.size from t a join t b on a.name = b.name where a.id < 3000;
END"""
PREPARE = r"""
    test ! -d site || exit 0
    mkdir site; cp /usr/lib/python3*/[a-e]*.py site; cat site/* >text
    git init -q site; cd site
    for edit in s/self/this/ s/if/when/ s/return/give/; do
        git add .; git -c user.name=test -c user.email=test commit -qm "$edit"; sed -i $edit *.py
    done
    cd ..""" + ROWS + r"""
    cat >words.py <<'END'
import collections, re
counts = collections.Counter()
for number, line in enumerate(open("text").readlines()[:4000]):
    counts.update(word.lower() for word in re.findall(r"\w+", line))
    if number % 100 == 0:
        print(sorted(counts.items(), key=lambda pair: -pair[1])[:3], flush=True)
END
    cat >calls.js <<'END'
const descend = depth => depth ? [depth].map(next => descend(next - 1) + 1)[0] : process.umask(18);
for (let round = 0; round < 3000; round++) descend(4);
END
    cat >nginx.conf <<'END'
        daemon off; user root root; pid /tmp/nginx.pid; error_log stderr;
        events {}
        http {
            client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp;
            uwsgi_temp_path /tmp; scgi_temp_path /tmp; access_log /tmp/access.log;
            server { listen 127.0.0.1:8080; root /tmp/site; gzip on; gzip_types *; }
        }
END"""
NGINX = "nginx -e stderr -c /tmp/nginx.conf"
BROWSE = r"""
    until test -s nginx.pid; do sleep 0.2; done
    for file in $(ls site) absent; do for coding in identity gzip; do
        printf 'GET /%s HTTP/1.1\r\nHost: test\r\nAccept-Encoding: %s\r\n\r\n' $file $coding
    done; done >requests
    printf 'GET /absent HTTP/1.0\r\n\r\n' >>requests
    for round in 1 2 3; do
        exec 4<>/dev/tcp/127.0.0.1/8080; cat requests >&4; cat <&4 >/dev/null
    done
    kill $(<nginx.pid)"""


@dataclass
class Program:
    command: str
    # The system calls between two windows of the single-step oracle.
    stride: int = 1
    client: str = "true"
    # The options with which it works in its first process.
    unforked: str = ""

    def under(self, tool, options=""):
        return f"({self.client}\n) & {tool} {self.command} {options}; wait $!"

    def stepped(self, steps):
        return self.under(f"PYTHONHASHSEED=0 window-oracle {self.stride} {steps}", self.unforked)


PROGRAMS = {
    "sqlite3": Program("sqlite3 -init rows.sql :memory: .quit", 2),
    "python3": Program("python3 -B words.py", 6),
    "git": Program("git -C site --no-pager log -p --stat -M", 40),
    "xz": Program("xz -T1 -3 -c text", 3),
    "nginx": Program(NGINX, 12, BROWSE, "-g 'master_process off;'"),
}
NODE = Program("node --predictable --random-seed=1 --hash-seed=1 calls.js", 300)
ENDLESS = Program("endless", 1)

# After PREPARE, for the programs in TIMED. Each of them runs for a few seconds under emulation.
PREPARE_TIMED = r"""
    for number in $(seq 12); do cat <<END
        struct row$number { long key; double size; struct row$number *next; };
        double sum$number(struct row$number *row, long limit) {
            double sum = 0;
            for (; row; row = row->next)
                for (long i = 0; i < limit; i++)
                    sum += row->key % $number ? row->size * i : row->key >> i;
            return sum;
        }
END
    done >rows.c
    cat >short.sh <<'END'
        for file in site/a*.py site/b*.py; do
            name=$(basename $file .py); grep -c def $file; sed 5q $file | sort | tr a-z A-Z | wc -l
        done
END"""
REDIS_CLIENT = """
    until redis-cli ping; do sleep 0.2; done 2>&1
    redis-benchmark -q -t set,get,lpush,zadd -r 1000 -P 16 -c 4 -n 8000; redis-cli shutdown"""
TIMED = {
    **{name: PROGRAMS[name] for name in ("nginx", "python3", "sqlite3", "git")},
    "redis": Program("redis-server --save ''", client=REDIS_CLIENT),
    "cc1": Program("/usr/libexec/gcc/*/*/cc1 -quiet -nostdinc -O2 rows.c -o rows.s"),
    "shell": Program("sh short.sh"),
    "openssl": Program("openssl speed -seconds 1 -bytes 8192 sha1 sha256 aes-128-cbc rsa2048"),
}
