package etcd

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// Release is the arguments that name another etcd.
type Release struct {
	Binary string `arg:"binary" doc:"Path of the new etcd binary on the controller, for a member that runs directly on the host."`
	Image  string `arg:"image" doc:"New image, for a member that runs in a container."`
}

// inFolder returns the full path of a file on the controller.
func inFolder(req kind.Request, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(req.Folder, name)
}

// Upgrade is the data on what it takes for a member to run another etcd.
type Upgrade struct {
	Running
	Release
	Given string `arg:"version" doc:"Version of the new etcd, if the binary's build information or the image tag does not give it."`

	Version  string          `out:"to" doc:"Version of the new etcd."`
	Raises   bool            `out:"raises" doc:"Whether the upgrade is to the next minor version."`
	Edits    map[string]Edit `out:"edits" doc:"Edits for etcd_configure: the settings that the new version has dropped, and their replacements."`
	NewImage *ImageEdit      `out:"image_edit" doc:"Image change for etcd_configure. Null if the member is not in a container."`
	Program  string          `out:"program" doc:"Path of the running binary, on the host or in its image."`
	Diverts  bool            `out:"diverts" doc:"Whether a Debian package owns the binary, so that the file must be diverted."`
}

// UpgradeKind defines the data "etcd_upgrade".
func UpgradeKind() kind.Kind {
	return kind.Kind{
		Name: "etcd_upgrade",
		Data: &Upgrade{},
		Summary: "Works out what a member needs to run another etcd version. Refuses a version that cannot directly " +
			"follow the current one, and names the version to go through first.",
		Example: upgradeExample,
	}
}

const upgradeExample = memberExample + `
data "etcd_upgrade" "upgrade" {
  hosts  = group.etcd
  member = data.member[host.name]
  binary = "dist/etcd"
}
`

// Read implements kind.Data.
func (u *Upgrade) Read(ctx context.Context, req kind.Request) error {
	in, err := u.inspect(ctx, req.Host)
	if err != nil {
		return err
	}
	status, err := new(Routes).status(ctx, req.Host, u.Member)
	if err != nil {
		return err
	}
	u.Version, err = u.versionFor(req, in)
	if err != nil {
		return kind.Permanent(err)
	}
	from, to := releaseOf(status.Version), releaseOf(u.Version)
	if err := from.mayBecome(to); err != nil {
		return kind.Permanent(err)
	}
	u.Raises = from.series() != to.series()
	if u.Raises {
		if err := u.translate(ctx, req.Host, in, to); err != nil {
			return err
		}
	}
	host := req.Host.Other(u.Member.Host)
	u.Program, err = inProcess(ctx, host, u.Member.Unit, `printf %s "$(readlink exe)"`)
	u.Program = strings.TrimSuffix(u.Program, " (deleted)")
	switch {
	case err != nil:
		return err
	case in.view == nil:
		return u.readOwners(ctx, host)
	}
	u.NewImage, err = in.imageEdit(ctx, host, u.Image)
	return err
}

var (
	imageName      = regexp.MustCompile(`^\w[\w./:@-]*$`)
	taggedVersion  = regexp.MustCompile(`:v?(3\.\d+\.\d+)[^/]*$`)
	plainVersion   = regexp.MustCompile(`^v?(3\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?)$`)
	errWhatVersion = errors.New("cannot tell the version of the new etcd. If it is etcd, add --var to_version=X.Y.Z")
)

// versionFor says what the new etcd claims to be. Only running it on the host shows what it is.
func (u *Upgrade) versionFor(req kind.Request, in *installation) (string, error) {
	var version string
	switch {
	case in.view != nil && !imageName.MatchString(u.Image):
		return "", errors.New("the member runs in a container, so name its new image, with --var image=NAME:TAG")
	case in.view != nil:
		if tag := taggedVersion.FindStringSubmatch(u.Image); tag != nil {
			version = tag[1]
		}
	case u.Binary == "":
		return "", errors.New("the member runs on the host itself, so name the new program, with --var binary=FILE")
	default:
		build, err := buildinfo.ReadFile(inFolder(req, u.Binary))
		if err != nil {
			return "", fmt.Errorf("cannot use the binary: %w. Give the unpacked program etcd itself", err)
		}
		for _, module := range build.Deps {
			if module.Path == "go.etcd.io/etcd/api/v3" {
				version = module.Version
			}
		}
	}
	if u.Given != "" {
		version = u.Given
	}
	if found := plainVersion.FindStringSubmatch(version); found != nil {
		return found[1], nil
	}
	return "", errWhatVersion
}

func (u *Upgrade) translate(ctx context.Context, from kind.Reader, in *installation, to release) error {
	values, err := translated(in.value, to)
	if err != nil {
		return kind.Permanent(err)
	}
	u.Edits, err = in.place(values)
	if err != nil || to.series() != "3.5" {
		return err
	}
	return new(Routes).with(ctx, from, u.Member, dial.Timeout, func(ctx context.Context, c client) error {
		on, err := c.Authenticates(ctx)
		if on {
			return kind.Permanent(errors.New("etcd's own authentication is on, and 3.4 and 3.5 cannot share a " +
				"cluster then. Turn it off for the upgrade, with: etcdctl auth disable"))
		}
		return failure("asking whether authentication is on", err)
	})
}

// packageScript prints the manager of the package that has a file, if any.
const packageScript = `
if dpkg-query -S "$FILE" >/dev/null 2>&1 || dpkg-query -S "${FILE#/usr}" >/dev/null 2>&1; then printf dpkg
elif rpm -qf "$FILE" >/dev/null 2>&1; then printf rpm; fi`

// readOwners looks for whoever else counts on the program.
func (u *Upgrade) readOwners(ctx context.Context, host kind.Reader) error {
	sharers, err := u.Member.sharers(ctx, host, []string{u.Program})
	if len(sharers) > 0 {
		return kind.Permanent(fmt.Errorf("%s is also run by %s, which would be upgraded unchecked. "+
			"Give each etcd its own copy of the program first", u.Program, strings.Join(sharers, " and ")))
	}
	if err != nil {
		return err
	}
	manager, err := packageManagerOf(ctx, host, u.Program)
	if manager == "rpm" {
		return kind.Permanent(fmt.Errorf("%s belongs to a package, whose next update would put an older etcd back. "+
			"Copy it to /usr/local/bin, have the unit start that, and restart the member", u.Program))
	}
	u.Diverts = manager == "dpkg"
	return err
}

func packageManagerOf(ctx context.Context, host kind.Reader, name string) (string, error) {
	return host.Query(ctx, kind.Command{Script: packageScript, Env: map[string]string{"FILE": name}})
}

func (in *installation) imageEdit(ctx context.Context, host kind.Reader, image string) (*ImageEdit, error) {
	if in.Container != nil {
		source := Source{File: in.Name, Format: formatContainer, Key: in.Container.ImageKey}
		return &ImageEdit{source, in.Container.Image, image}, nil
	}
	old, err := in.launch.Image(ctx, host)
	return &ImageEdit{in.execStart, old, image}, err
}
