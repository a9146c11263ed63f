// Package image makes container images of this machine's programs, so that a lab needs no registry.
package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/migrate/migrate/lab"
)

// Repository is the start of every image's name.
const Repository = "lab.test"

// An Image has one program, as /usr/local/bin/ and its own name.
type Image struct {
	Name       string // with a tag
	Program    string
	Alias      string // another name for it, if any
	Entrypoint string // as JSON, if it has one
}

// allowContainers makes a host's cgroups writable, which nspawn does not.
const allowContainers = `for group in /sys/fs/cgroup /sys/fs/cgroup/*; ` +
	`do mount -o remount,rw,bind "$group" 2>/dev/null; done; mount --make-rshared / && `

// IntoContainerd starts containerd on a real host, and gives it images for the kubelet.
func IntoContainerd(ctx context.Context, h *lab.Host, images ...Image) error {
	const config = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + Repository + `/pause:3.10.1"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
`
	images = append(images, Image{Name: "pause:3.10.1", Program: "/bin/sleep", Entrypoint: `["pause", "infinity"]`})
	return load(ctx, h, "containerd", "/etc/containerd/config.toml", config,
		"ctr --namespace k8s.io images import -", images)
}

// IntoDocker starts Docker on a real host, and gives it images. It can run containers on the host's network only.
func IntoDocker(ctx context.Context, h *lab.Host, images ...Image) error {
	const config = `{"bridge": "none", "iptables": false, "ip-forward": false, "exec-opts": ` +
		`["native.cgroupdriver=cgroupfs"], "oom-score-adjust": 0}`
	return load(ctx, h, "docker", "/etc/docker/daemon.json", config, "docker load", images)
}

func load(ctx context.Context, h *lab.Host, unit, configFile, config, loader string, images []Image) error {
	if err := h.WriteFile(ctx, configFile, []byte(config), 0o644); err != nil {
		return err
	}
	if _, err := h.Run(ctx, allowContainers+"systemctl start "+unit+" || { journalctl -n 20 -u "+unit+
		" >&2; exit 1; }"); err != nil {
		return err
	}
	for _, image := range images {
		archive, err := image.archive()
		if err == nil {
			err = h.Feed(ctx, loader, bytes.NewReader(archive))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// archive is in the form of docker save. The loader and libc are for the programs that are not quite static.
func (i Image) archive() ([]byte, error) {
	const loader, libc = "lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6"
	name, _, _ := strings.Cut(i.Name, ":")
	files := map[string][]byte{}
	for path, source := range map[string]string{
		"usr/local/bin/" + name: i.Program,
		loader:                  "/" + loader,
		libc:                    "/" + libc,
	} {
		var err error
		files[path], err = os.ReadFile(source)
		if err != nil {
			return nil, err
		}
	}
	var links []tar.Header
	if i.Alias != "" {
		const folder = "usr/local/bin/"
		links = []tar.Header{{Typeflag: tar.TypeLink, Name: folder + i.Alias, Linkname: folder + name, Mode: 0o755}}
	}
	layer, err := pack(files, links...)
	if err != nil {
		return nil, err
	}
	return pack(map[string][]byte{
		"layer.tar": layer,
		"manifest.json": fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": ["%s/%s"], "Layers": ["layer.tar"]}]`,
			Repository, i.Name),
		"config.json": fmt.Appendf(nil,
			`{"architecture": "amd64", "os": "linux", "config": {"Env": ["PATH=/usr/local/bin"], "Entrypoint": %s},
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, cmp.Or(i.Entrypoint, "null"),
			sha256.Sum256(layer)),
	})
}

func pack(files map[string][]byte, links ...tar.Header) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		errs = append(errs, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := w.Write(files[name])
		errs = append(errs, err)
	}
	for _, link := range links {
		errs = append(errs, w.WriteHeader(&link))
	}
	err := errors.Join(append(errs, w.Close())...)
	return archive.Bytes(), err
}
