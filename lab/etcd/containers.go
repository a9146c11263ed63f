package etcd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/conda"
	"github.com/migrate/migrate/lab/internal/image"
)

// These need Config.Binary. Those of one group can be mixed. The container sees the certificates under another path.
const (
	DockerFlags   Layout = "docker-flags" // under UnitFile, as are the next two
	DockerEnv     Layout = "docker-env"
	DockerEnvFile Layout = "docker-env-file"

	ComposeCommand Layout = "compose-command"
	ComposeMap     Layout = "compose-map"
	ComposeList    Layout = "compose-list"
)

// ComposeFile is that of the project "store".
const ComposeFile = "/etc/etcd/store/compose.yaml"

const (
	compose   = "docker-compose --file " + ComposeFile + " "
	etcdImage = image.Repository + "/etcd:rke"
)

func (l Layout) isCompose() bool { return strings.HasPrefix(string(l), "compose-") }

func (l Layout) inContainer() bool {
	return l == RKE || l.isCompose() || strings.HasPrefix(string(l), "docker-")
}

func (c *Cluster) equipDocker(ctx context.Context, h *lab.Host) error {
	if c.config.Layouts[0].isCompose() {
		program, err := conda.Compose()
		if err == nil {
			err = h.Install(ctx, program, "/usr/local/bin/docker-compose")
		}
		if err != nil {
			return err
		}
	}
	return image.IntoDocker(ctx, h, image.Image{Name: "etcd:rke", Program: c.config.Binary, Alias: "etcdutl"})
}

func (l Layout) containerFiles(outside []setting) []file {
	all := slices.Clone(outside)
	for i := range all {
		all[i].value = strings.NewReplacer(PKIDir, "/certs", DataDir, "/data").Replace(all[i].value)
	}
	lines := strings.ReplaceAll(variables(all), `"`, "")
	assignments := strings.Fields(lines)
	switch l {
	case DockerFlags:
		return []file{dockerUnit("", "\\\n  "+strings.Join(flags(all), " \\\n  "))}
	case DockerEnv:
		return []file{dockerUnit("-e "+strings.Join(assignments, " \\\n  -e "), "")}
	case DockerEnvFile:
		return []file{dockerUnit("--env-file=/etc/etcd/docker.env", ""), {"/etc/etcd/docker.env", []byte(lines), 0o600}}
	case ComposeCommand:
		return composeFile("command: >\n      etcd\n      " + strings.Join(flags(all), "\n      "))
	case ComposeMap:
		pairs := strings.ReplaceAll(strings.TrimSpace(variables(all)), `="`, `: "`)
		return composeFile("command: [etcd]\n    environment:\n      " + strings.ReplaceAll(pairs, "\n", "\n      "))
	}
	return composeFile("command: etcd\n    environment:\n      - " + strings.Join(assignments, "\n      - "))
}

func dockerUnit(options, arguments string) file {
	return file{UnitFile, fmt.Appendf(nil, `[Unit]
After=docker.service

[Service]
ExecStartPre=-/usr/bin/docker rm --force member
ExecStart=/usr/bin/docker run --rm --name member --network host -v %s:/certs:ro \
  --mount type=bind,source=/var/lib/etcd,target=/data %s %s etcd %s
ExecStop=/usr/bin/docker stop member
Restart=always

[Install]
WantedBy=multi-user.target
`, PKIDir, options, etcdImage, arguments), 0o644}
}

func composeFile(settings string) []file {
	return []file{
		{"/etc/etcd/store/.env", []byte("IMAGE=" + etcdImage + "\n"), 0o644},
		{ComposeFile, fmt.Appendf(nil, `# The store.
services:
  db:
    image: ${IMAGE}
    network_mode: host
    restart: always
    volumes: ["../pki:/certs:ro", "data:/data"]
    %s

volumes:
  data:
`, settings), 0o644},
	}
}
