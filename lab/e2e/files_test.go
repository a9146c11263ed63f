//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// TestFiles has what takes root, mounts or a full disk. Each case has a folder of its own on n1.
func TestFiles(t *testing.T) {
	lab := Boot(t, 2)
	for name, test := range map[string]func(fileCase){
		"nearly full disk":    growOnNearlyFullDisk,
		"mounts":              editMountedFiles,
		"removal":             removeAndRestore,
		"removal across disk": removeFromAnotherDisk,
		"attributes":          keepAttributes,
		"full engine folder":  rollBackOnFullDisk,
		"full root":           rollBackOnFullRoot,
		"busybox":             writeWithBusyBox,
		"no sudo":             writeWithoutSudo,
	} {
		t.Run(name, func(t *testing.T) {
			c := fileCase{lab, "/srv/" + strings.ReplaceAll(name, " ", "-")}
			c.t = t
			for _, h := range c.Hosts {
				c.On(h, "rm -rf /var/lib/migrate/* && mkdir -p "+c.folder)
			}
			test(c)
		})
	}
}

type fileCase struct {
	Operator
	folder string
}

// sh runs a script in the case's folder on n1.
func (c fileCase) sh(script string) string {
	c.t.Helper()
	return c.On(c.Hosts[0], "set -e; cd "+c.folder+"; "+script)
}

func (c fileCase) shows(script, want string) {
	c.t.Helper()
	if got := c.sh(script); got != want {
		c.t.Errorf("%s\ngives %q\nwant  %q", script, got, want)
	}
}

// apply runs one step on n1, for each of the named files of the case's folder.
func (c fileCase) apply(exit int, kind, names, arguments string, flags ...string) Output {
	c.t.Helper()
	c.Write("files.hcl", fmt.Sprintf("step %q \"it\" {\nhosts = [\"n1\"]\nfor_each = split(\",\", %q)\n"+
		"path = \"%s/${each.key}\"\n%s\n}\n",
		kind, names, c.folder, arguments))
	return c.Migrate(exit, append([]string{"apply", "files.hcl", "-i", "inventory.hcl", "--yes"}, flags...)...)
}

// The disk has room for a draft, and not for the file to grow as well.
func growOnNearlyFullDisk(c fileCase) {
	c.sh("mkdir disk; mount -t tmpfs -o size=256k tmpfs disk; seq 8000 >old; touch view")
	for _, share := range []string{
		"ln disk/list disk/view; ln -sf disk/view seen", "mount --bind disk/list view; ln -sf view seen",
	} {
		c.sh("rm -f disk/*; cp old disk/list; " + share + "; head -c 136k /dev/zero >disk/filler")
		c.apply(PartWay, "line", "disk/list", `line = format("%030000d", 1)`, "--on-failure", "stop").
			Says("disk is full")
		c.shows("cmp old seen; ls -A disk | grep -c migrate || :", "0")
		c.sh("rm disk/filler")
		c.Migrate(Done, "resume", "--yes")
		c.shows("head -n 8000 seen | cmp old -; wc -l <seen", "8001")
		c.Migrate(Done, "rollback", "--yes")
		c.sh("cmp old seen")
	}
}

func editMountedFiles(c fileCase) {
	c.sh(`for f in source 'odd name' boxed under plain; do echo old >"$f"; done; touch view odd-view inside target
		mount --bind source view; mount --bind 'odd name' odd-view; mount --bind under target
		mkdir elsewhere; echo other >elsewhere/plain; touch elsewhere/view; mount --bind elsewhere/plain elsewhere/view
		systemd-run --quiet --unit=boxed -p Type=exec -p BindPaths=$PWD/boxed:$PWD/inside sleep infinity`)
	const views = "cat view odd-view under /proc/$(systemctl show -P MainPID boxed)/root$PWD/inside | xargs"
	inode := c.sh("stat -c %i plain")
	c.apply(Done, "file", "source,odd name,boxed,target,plain", `content = "newer\n"`)
	c.shows(views, "newer newer newer newer")
	if c.sh("stat -c %i plain") == inode {
		c.t.Error("a file that only shares its name with a mounted one was written in place")
	}
	c.Migrate(Done, "rollback", "--yes")
	c.shows(views, "old old old old")
}

const linkedProgram = "mkdir far; echo text >program; ln program far/other; chown ops program; " +
	"setcap cap_net_raw+ep program; " +
	"echo text >single; setcap cap_net_raw+ep single; echo text >one; ln one two"

func removeAndRestore(c fileCase) {
	c.sh(linkedProgram)
	const state = "getcap program single; stat -c '%n %h %U %a' program single one two; [ program -ef far/other ]; " +
		"[ one -ef two ]"
	before := c.sh(state)
	c.apply(Done, "file", "program,single,one,two", "absent = true")
	c.shows("ls -A", "far")
	c.Migrate(Done, "rollback", "--yes")
	c.shows(state, before)
}

func removeFromAnotherDisk(c fileCase) {
	c.sh("mount -t tmpfs tmpfs .")
	removeAndRestore(c)
}

func keepAttributes(c fileCase) {
	c.sh("for f in single linked; do echo old >$f; setcap cap_net_raw+ep $f; setfacl -m u:ops:r $f; done; " +
		"ln linked other")
	const state = "getcap single linked; getfacl single linked"
	before := c.sh(state)
	for _, change := range []string{
		"setfacl -m u:etcd:r single", "setfacl -b linked", "setcap -r single", "chmod o-r single",
		"setfacl -m u:ops:r new",
	} {
		c.apply(Done, "file", "single,linked,new", `content = "new\n"`)
		c.shows(state, before)
		c.sh(change)
		c.Migrate(Refused, "rollback", "--yes").Says("has been changed by someone else")
		c.Migrate(Done, "rollback", "--yes", "--force")
		c.shows(state, before)
	}

	// A new time is no conflict, and nor is what a later step of the run sets and takes back.
	c.Write("files.hcl", strings.ReplaceAll(`
step "file" "it" {
  hosts   = ["n1"]
  path    = "FILE"
  content = "new\n"
}
step "command" "grant" {
  hosts     = ["n1"]
  run       = "setfacl -m u:etcd:r FILE"
  done_when = "getfacl FILE | grep -q etcd"
  undo      = "setfacl -x u:etcd FILE"
}`, "FILE", c.folder+"/single"))
	c.Migrate(Done, "apply", "files.hcl", "-i", "inventory.hcl", "--yes")
	c.sh("touch single")
	c.Migrate(Done, "rollback", "--yes")
	c.shows(state, before)
}

func rollBackOnFullDisk(c fileCase) {
	c.sh("mkdir -p /var/lib/migrate; mount -t tmpfs -o size=4m,mode=755 tmpfs /var/lib/migrate")
	defer c.sh("umount /var/lib/migrate")
	const fill = "cat /dev/zero >>/var/lib/migrate/filler 2>/dev/null || :"
	for _, h := range c.Hosts {
		c.On(h, "echo old >"+c.folder+"/file")
	}
	c.Write("files.hcl", fmt.Sprintf(`
step "file" "it" {
  hosts   = ["n1", "n2"]
  path    = "%s/file"
  content = "new\n"
}
checkpoint "half" {}
step "file" "more" {
  hosts   = ["n1", "n2"]
  path    = "%[1]s/more"
  content = "new\n"
}`, c.folder))
	apply := []string{"apply", "files.hcl", "-i", "inventory.hcl", "--yes"}
	restored := func() {
		c.t.Helper()
		c.Migrate(Done, "rollback", "--yes")
		for _, h := range c.Hosts {
			same(c.t, h.Name, c.On(h, "cat "+c.folder+"/*"), "old")
		}
		c.sh("rm /var/lib/migrate/filler")
	}

	c.Migrate(Done, apply...)
	c.sh(fill)
	restored()

	// Going forward does not use up the room for going back.
	c.Migrate(Done, append(apply, "--until", "half")...)
	c.sh(fill)
	c.Migrate(PartWay, "resume", "--yes", "--on-failure", "stop").Says("n1", "disk", "is full")
	restored()

	c.Migrate(Done, apply...)
	c.sh("rm /var/lib/migrate/reserve; " + fill)
	c.Migrate(Refused, "rollback", "--yes").Says("n1", "the disk that holds /var/lib/migrate is full")
	c.sh("truncate -s 0 /var/lib/migrate/filler")
	restored()
}

// The files and the engine's folder share the disk.
func rollBackOnFullRoot(c fileCase) {
	c.sh("seq 8000 >single; cp single linked; ln linked other")
	c.apply(Done, "file", "single,linked,new", `content = "new\n"`)
	must(c.t, c.Hosts[0].Machine.FillDisk())
	defer func() { must(c.t, c.Hosts[0].Machine.FreeDisk()) }()
	c.Migrate(Done, "rollback", "--yes")
	c.shows("seq 8000 | cmp - single; cmp single other; ls -A | xargs", "linked other single")
}

func writeWithBusyBox(c fileCase) {
	const applets = "cat cp mv ln rm mkdir rmdir stat sync head tail dd cmp cut grep sed find chmod chown " +
		"sha256sum readlink"
	c.sh("for applet in " + applets + "; do ln -s /bin/busybox /usr/local/sbin/$applet; done")
	defer c.sh("cd /usr/local/sbin; /bin/rm " + applets)
	c.sh(`for f in plain linked mounted listed gone; do echo older >$f; done; chown ops:etcd plain; chmod 640 plain
		ln linked other; touch view; mount --bind mounted view; setfacl -m u:ops:r listed`)
	const state = "getfacl plain listed; stat -c %h linked"
	before := c.sh(state)
	c.apply(Done, "file", "plain,linked,mounted,listed,deep/new", `content = "new\n"`)
	c.shows("cat plain other view listed deep/new | xargs; "+state, "new new new new new\n"+before)
	c.Migrate(Done, "rollback", "--yes")
	c.apply(Done, "file", "linked,listed,gone", "absent = true")
	c.Migrate(Done, "rollback", "--yes")
	c.shows("cat plain other view listed gone | xargs; [ ! -e deep ]; "+state, "older older older older older\n"+before)
}

func writeWithoutSudo(c fileCase) {
	inventory := c.Read("inventory.hcl")
	defer c.Write("inventory.hcl", inventory)
	c.Write("inventory.hcl", strings.Replace(inventory, "= true", "= false", 1))
	c.sh(
		`chown ops .; for f in own fixed shared mounted; do echo old >$f; done; chown ops: own fixed mounted; chmod 444 fixed
		chgrp ops shared; chmod 664 shared; touch view; mount --bind mounted view`)
	const state = "stat -c '%n %U:%G %a' own fixed shared"
	before := c.sh(state)
	c.apply(Done, "file", "own,fixed,shared,mounted", `content = "newer\n"`)
	c.shows("ls ~ops/.local/state/migrate/*/plan >/dev/null; cat own fixed shared view | xargs; "+state,
		"newer newer newer newer\n"+before)
	c.Migrate(Done, "rollback", "--yes")
	c.shows("cat own fixed shared view | xargs; "+state, "old old old old\n"+before)
}
