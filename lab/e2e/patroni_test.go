//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
)

// morePackages are those of every test that needs any, so that they share an image.
var morePackages = []string{"postgresql", "patroni", "python3-etcd", "dnf", "rpm", "createrepo-c"}

// patroni is a cluster of three, a single member of etcd on n1, and a client on n4.
type patroni struct {
	Operator
	members []*lab.Host
	client  *lab.Host
}

// A layout is where the rules of pg_hba.conf come from, and what else differs.
type layout struct{ shared, own, bootstrap, listen, etcd, api string }

const patroniRules = `
      - local all all trust
      - host all app 203.0.113.14/32 trust
      - host replication replicator 203.0.113.8/29 scram-sha-256
      - host all postgres 203.0.113.8/29 scram-sha-256
      - host all all all reject`

const patroniConfig = `# Ours.
scope: lab
name: %[1]s
etcd3:
  %[7]s
restapi:
  listen: %[2]s:8008
  connect_address: %[2]s:8008%[8]s
bootstrap:%[5]s
  dcs:
    ttl: 30
    loop_wait: 2
    retry_timeout: 10
    postgresql:
      use_pg_rewind: true%[3]s
postgresql:
  listen: %[6]s:5432
  connect_address: %[2]s:5432 # as the others see it
  use_unix_socket: true
  data_dir: /var/lib/postgresql/lab
  bin_dir: /usr/lib/postgresql/15/bin
  authentication:
    replication: {username: replicator, password: planted-replication}
    superuser: {username: postgres, password: planted-superuser}
  parameters: {unix_socket_directories: /var/run/postgresql, shared_buffers: 16MB}%[4]s
`

const startEtcd = `cat >/etc/default/etcd <<END
ETCD_LISTEN_CLIENT_URLS=http://203.0.113.11:2379,http://10.77.0.11:2379
ETCD_ADVERTISE_CLIENT_URLS=http://10.77.0.11:2379
END
systemctl start etcd`

// The client notes each number that it has been told is committed, with the time.
const startClient = `cat >/root/client <<'END'
export PGHOST=203.0.113.11,203.0.113.12,203.0.113.13,10.77.0.11,10.77.0.12,10.77.0.13
export PGUSER=app PGDATABASE=postgres PGTARGETSESSIONATTRS=read-write PGCONNECT_TIMEOUT=2
exec /usr/lib/postgresql/15/bin/psql -XAtq "$@"
END
systemd-run --quiet --unit writer sh -c 'n=0; while n=$((n + 1)); do
sh /root/client -c "insert into writes values ($n)" && echo $n $(date +%s%3N) >>/root/acknowledged; sleep 0.1; done'`

func setupPatroni(t *testing.T, l layout) patroni {
	t.Helper()
	o := Boot(t, 4, morePackages...)
	p := patroni{o, o.Hosts[:3], o.Hosts[3]}
	p.On(p.members[0], startEtcd)
	for i, h := range p.members {
		h.Groups = []string{"patroni"}
		config := fmt.Sprintf(patroniConfig, h.Name, h.Public, l.shared, l.own, l.bootstrap,
			strings.ReplaceAll(l.listen, "PUBLIC", h.Public.String()), l.etcd, l.api)
		must(t, h.WriteFile(t.Context(), "/etc/patroni/config.yml", []byte(config), 0o640))
		p.On(h, "systemctl disable --now postgresql@15-main postgresql && chgrp postgres /etc/patroni/config.yml && "+
			"systemctl start patroni")
		if i == 0 {
			p.Await(h, sql("create user app; create table writes (n int); grant all on writes to app"))
		}
	}
	p.On(p.client, "systemctl stop postgresql@15-main")
	p.Await(p.members[0], sql("select count(*) from pg_stat_replication where state = 'streaming'")+" | grep -x 2")
	p.On(p.client, startClient)
	p.Await(p.client, "test -s /root/acknowledged")
	must(t, p.WriteInventory())
	t.Cleanup(func() {
		for _, h := range p.members {
			if log, _ := h.Run(context.Background(), "journalctl -u patroni -n 25 -o cat"); t.Failed() {
				t.Logf("Patroni on %s:\n%s", h.Name, log)
			}
		}
	})
	return p
}

func sql(statement string) string {
	return "/usr/lib/postgresql/15/bin/psql -U postgres -XAtqc " + lab.Quote(statement)
}

func movePatroni(more ...string) []string {
	return append([]string{
		"apply", "patroni-private-ips", "-i", "inventory.hcl", "--var", "private_cidr=10.77.0.0/24",
		"--var", `clients={"203.0.113.14" = "10.77.0.14"}`,
	}, more...)
}

func (p patroni) files() (all []string) {
	for _, h := range p.members {
		all = append(all, p.On(h, "cat /etc/patroni/config.yml; grep ^host /var/lib/postgresql/lab/pg_hba.conf"))
	}
	return all
}

// checkOn requires that all replication runs over a network, and returns the timeline, which counts the promotions.
func (p patroni) checkOn(network string) string {
	p.t.Helper()
	for _, h := range p.members {
		p.On(h, "ss -Hltn | grep '"+strings.TrimSuffix(network, "0/24")+".*:5432'")
	}
	for _, h := range p.members {
		if p.On(h, sql("select pg_is_in_recovery()")) == "f" {
			streams := sql("select count(*) from pg_stat_replication where client_addr << '" + network + "'")
			p.Await(h, streams+" | grep -x 2")
			return p.On(h, sql("select left(pg_walfile_name(pg_current_wal_lsn()), 8)"))
		}
	}
	p.t.Fatal("there is no primary")
	return ""
}

func (p patroni) checkWrites() {
	p.t.Helper()
	p.On(p.client, "cp /root/acknowledged /root/so-far")
	p.Await(p.client, "! cmp -s /root/acknowledged /root/so-far")
	p.On(p.client, "systemctl stop writer")
	stored := strings.Fields(p.On(p.client, "sh /root/client -c 'select n from writes'"))
	var count, last, gap int
	for line := range strings.Lines(p.On(p.client, "cat /root/acknowledged")) {
		fields := strings.Fields(line)
		if !slices.Contains(stored, fields[0]) {
			p.t.Errorf("the transaction %s was acknowledged, and is lost", fields[0])
		}
		at, err := strconv.Atoi(fields[1])
		must(p.t, err)
		count++
		if count > 1 {
			gap = max(gap, at-last)
		}
		last = at
	}
	p.t.Logf("%d transactions acknowledged; longest gap %d ms", count, gap)
	if strings.Contains(p.printed.String()+p.On(p.members[0], "cat /var/lib/migrate/*/journal*"), "planted-") {
		p.t.Error("a password is in the output or the journal")
	}
}

const oneEtcd = "host: 203.0.113.11:2379"

// The rules are shared through etcd, as Debian has it.
func TestLongPatroniMove(t *testing.T) {
	p := setupPatroni(t, layout{shared: "\n      pg_hba:" + patroniRules, listen: "PUBLIC", etcd: oneEtcd})
	p.CheckDurations(movePatroni(), "max_gap", "member_timeout", "soak")
	p.Migrate(Refused, movePatroni("--var", "config_file=/etc/patroni.yml")...).Says("there is no file")
	p.Migrate(Refused, movePatroni("--var", "unit=patrony")...).Says("no unit named patrony")
	p.Migrate(Refused, movePatroni("--group", "patroni=n1,n2")...).Says("Put each in the group patroni")

	p.Migrate(Done, append([]string{"plan"}, movePatroni()[1:]...)...).Says("host all app 10.77.0.14/32 trust")
	p.Migrate(Done, agreed(movePatroni("--var", "postgres_user=postgres")...)...).
		Says("10.77.0.11:5432,10.77.0.12:5432,10.77.0.13:5432")
	same(t, "the timeline after one switchover", p.checkOn("10.77.0.0/24"), "00000002")
	for _, h := range p.members {
		p.On(h, "! ss -Hltn | grep -E '203.0.113.*:(5432|8008)' && ! grep '113.*:' /etc/patroni/config.yml")
	}
	p.Migrate(Done, movePatroni()...).Says("No changes.")
	p.checkWrites()
}

// The rules are in each host's settings, the API wants a password, and the replication is synchronous.
func TestLongPatroniKilledAndRolledBack(t *testing.T) {
	p := setupPatroni(t, layout{
		shared: "\n    synchronous_mode: true",
		own:    "\n  pg_hba:" + patroniRules,
		listen: "127.0.0.1,PUBLIC",
		etcd:   "hosts: [203.0.113.11:2379]",
		api:    "\n  authentication: {username: admin, password: planted-api}\n  allowlist: [203.0.113.8/29]",
	})
	original := p.files()
	command := movePatroni()
	for _, event := range []string{
		"done step.own_rules n2", "intent step.reload n3", "done step.addresses n2", "intent step.restart n3",
		"intent step.switchover n1", "done step.switchover n1", "done step.etcd n1", "done step.restart n1",
	} {
		p.KillAt(event, command...)
		command = []string{"resume"}
	}
	p.Migrate(Done, "resume", "--yes")
	same(t, "the timeline after one switchover", p.checkOn("10.77.0.0/24"), "00000002")

	p.KillAt("done step.addresses n3", "rollback")
	p.Migrate(Done, "resume", "--yes")
	p.checkOn("203.0.113.0/24")
	for _, h := range p.members { // Patroni writes the file at its next loop
		p.Await(h, "! grep 10.77 /var/lib/postgresql/lab/pg_hba.conf")
	}
	same(t, "the settings and the rules", p.files(), original)
	p.checkWrites()
}

// The rules are in the file itself, and PostgreSQL is to listen on both networks.
func TestLongPatroniWithAPlainFile(t *testing.T) {
	p := setupPatroni(t, layout{bootstrap: "\n  pg_hba:" + patroniRules, listen: "PUBLIC", etcd: oneEtcd})
	const hba = " /var/lib/postgresql/lab/pg_hba.conf"
	p.On(p.members[1], "sed -i '1i host all app 203.0.113.14 255.255.255.255 reject'"+hba)
	p.Migrate(Refused, movePatroni()...).Says("cannot place a copy of the rule that starts with: host all app")
	p.On(p.members[1], "sed -i 1d"+hba)
	for _, h := range p.members {
		p.On(h, "systemctl reload patroni") // which shows that the file has no edit that is yet to take effect
	}
	original := p.files()
	p.Migrate(Done, agreed(movePatroni("--var", "keep_listening=true", "--var", "move_etcd=false")...)...)
	p.checkOn("10.77.0.0/24")
	p.On(p.members[0], "ss -Hltn | grep 203.0.113.11:5432 && grep 203.0.113.11:2379 /etc/patroni/config.yml")
	p.Migrate(Done, "rollback", "--yes")
	p.checkOn("203.0.113.0/24")
	same(t, "the settings and the rules", p.files(), original)
	p.checkWrites()
}
