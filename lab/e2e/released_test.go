//go:build e2e

package e2e

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var record = flag.String("record", "", "have TestReleasedFormats first store what this build writes, under this `name`")

const releasedDir = "testdata/released"

// TestReleasedFormats runs what earlier releases have stored. Each fixture is the operator's folder, and under n1/ the
// host's files. None may ever be edited or recorded again: a new format gets new ones.
func TestReleasedFormats(t *testing.T) {
	o := Boot(t, 1)
	n1 := o.Hosts[0]
	const reset = `systemctl stop app; rm -rf /var/lib/migrate /etc/app /srv/app /root/moved /etc/default/app; ` +
		installApp + `; chown -R root: /etc/app; chmod 644 /etc/app/*`
	const contentsNow = "cat /etc/app/* /etc/systemd/system/app.service /root/moved 2>/dev/null; " +
		"ls -A /var/lib/migrate/lock /srv/app 2>/dev/null; true"
	o.On(n1, reset)
	before := o.On(n1, contentsNow)

	if *record != "" {
		playbook, err := os.ReadFile("testdata/app.hcl")
		must(t, errors.Join(err, os.MkdirAll(releasedDir, 0o755)))
		for stage, reach := range map[string]func(){
			"planned":  func() { o.Migrate(Done, "plan", "app.hcl", "-i", "inventory.hcl", "--out", "app.plan") },
			"stopped":  func() { o.KillAt("done step.port", "apply", "app.hcl", "-i", "inventory.hcl") },
			"finished": func() { o.Migrate(Done, "apply", "app.hcl", "-i", "inventory.hcl", "--yes") },
		} {
			o.clear(reset)
			o.Write("app.hcl", string(playbook))
			reach()
			fixture, err := os.OpenFile(filepath.Join(releasedDir, *record+"-"+stage+".txtar"),
				os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			must(t, err)
			_, err = fixture.Write(txtar.Format(o.pack()))
			must(t, errors.Join(err, fixture.Close()))
		}
	}

	moved := func() {
		o.t.Helper()
		Output{
			o.On(n1, "cat /root/moved /etc/app/motd; busybox wget -qO- http://127.0.0.1:8081/"), o.t,
		}.Says("root Welcome. The app has moved. n1: it's")
		o.Migrate(Done, "plan", "app.hcl", "-i", "inventory.hcl", "--detailed-exitcode")
	}
	undone := func() {
		o.t.Helper()
		o.Migrate(Done, "report", "-i", "inventory.hcl").Says("step.port")
		o.Migrate(Done, "rollback", "--yes", "-i", "inventory.hcl")
		same(o.t, "the host", o.On(n1, contentsNow), before)
		o.Await(n1, "busybox nc 127.0.0.1 8080 </dev/null")
	}
	resumed := func() { o.Migrate(Done, "resume", "--yes", "-i", "inventory.hcl"); moved(); undone() }
	fromHostsAlone := func(way func()) func() {
		return func() {
			must(t, os.RemoveAll(filepath.Join(o.Dir, ".migrate")))
			way()
		}
	}
	for stage, ways := range map[string][]func(){
		"planned": {
			func() { o.Migrate(Done, "apply", "app.plan", "-i", "inventory.hcl", "--yes"); moved(); undone() },
		},
		"stopped":  {undone, resumed, fromHostsAlone(undone), fromHostsAlone(resumed)},
		"finished": {func() { o.On(n1, "systemctl daemon-reload; systemctl restart app"); undone() }},
	} {
		fixtures, _ := filepath.Glob(filepath.Join(releasedDir, "*-"+stage+".txtar"))
		if len(fixtures) == 0 {
			t.Errorf("no fixture is of a run that is %s", stage)
		}
		for _, fixture := range fixtures {
			for _, way := range ways {
				t.Log(fixture)
				o.clear(reset)
				o.unpack(fixture)
				way()
			}
		}
	}
}

func (o Operator) clear(script string) {
	o.On(o.Hosts[0], script)
	for _, name := range []string{".migrate", "app.plan", "app.hcl"} {
		must(o.t, os.RemoveAll(filepath.Join(o.Dir, name)))
	}
}

// pack names a host's file by its path, owner and mode. Every file gets one more newline, because txtar needs a last
// one.
func (o Operator) pack() *txtar.Archive {
	archive := &txtar.Archive{Comment: []byte("Stored by a release. Never edit this.\n")}
	add := func(name, content string) {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(content + "\n")})
	}
	must(o.t, fs.WalkDir(os.DirFS(o.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (strings.HasPrefix(name, ".migrate/") || strings.HasPrefix(name, "app.")) {
			add(name, o.Read(name))
		}
		return err
	}))
	const changed = "/var/lib/migrate /etc/app /srv/app /root/moved /etc/systemd/system/app.service"
	for line := range strings.Lines(o.On(o.Hosts[0],
		"find "+changed+" -type f -printf '%p %u %g %m\\n' 2>/dev/null | sort")) {
		add("n1"+strings.TrimSpace(line), o.On(o.Hosts[0], "cat "+strings.Fields(line)[0]+"; echo"))
	}
	return archive
}

func (o Operator) unpack(fixture string) {
	archive, err := txtar.ParseFile(fixture)
	must(o.t, err)
	for _, file := range archive.Files {
		content := strings.TrimSuffix(string(file.Data), "\n")
		if rest, onHost := strings.CutPrefix(file.Name, "n1/"); onHost {
			must(o.t, o.Hosts[0].Feed(o.t.Context(), "set -- /"+rest+`; install -D -o $2 -g $3 -m $4 /dev/stdin $1`,
				strings.NewReader(content)))
			continue
		}
		must(o.t, os.MkdirAll(filepath.Dir(filepath.Join(o.Dir, file.Name)), 0o700))
		o.Write(file.Name, content)
	}
}
