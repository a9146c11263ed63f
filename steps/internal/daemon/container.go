package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// spec is what we need of a request to create a container, which has Config's fields and HostConfig.
type spec struct {
	Image           string
	Entrypoint, Cmd []string
	Env             []string
	Labels          map[string]string
	Volumes         map[string]struct{}
	HostConfig      struct {
		Binds         []string
		Mounts        []struct{ Target string }
		NetworkMode   string
		AutoRemove    bool
		RestartPolicy struct {
			Name              string
			MaximumRetryCount int
		}
	}
}

func (r spec) words() string { return digest(slices.Concat(r.Entrypoint, r.Cmd)...) }

// policy is as docker update takes it.
func (r spec) policy() string {
	switch p := r.HostConfig.RestartPolicy; {
	case p.Name == "":
		return "no"
	case p.MaximumRetryCount > 0:
		return fmt.Sprintf("%s:%d", p.Name, p.MaximumRetryCount)
	default:
		return p.Name
	}
}

// inspection is a container as Docker describes it. The zero value is its absence.
type inspection struct {
	ID, Name, Image string
	State           struct {
		Status, StartedAt string
		Running           bool
	}
	Mounts             []struct{ Type, Name, Source, Destination string }
	Config, HostConfig map[string]json.RawMessage

	tag  string // of its image, as it was given
	spec spec
	text []byte // the request that would make it again
}

const inspectScript = `
found=$(docker container inspect "$NAME" 2>/dev/null) || { docker version >/dev/null && exec echo "[]"; exit; }
printf '%s\n' "$found"
docker image inspect --format '"{{.Id}}"' \
	"$(printf %s "$found" | sed -n 's/^ *"Image": "\(.*\)",$/\1/p' | tail -n 1)" 2>/dev/null || true`

func (d docker) inspect(ctx context.Context, host kind.Reader) (inspection, error) {
	output, err := host.Query(ctx, kind.Command{Script: inspectScript, Env: map[string]string{"NAME": string(d)}})
	if err != nil {
		return inspection{}, fmt.Errorf("cannot ask Docker about %s: %w", string(d), err)
	}
	found, err := parseInspection(output)
	if err != nil {
		return inspection{}, fmt.Errorf("cannot read what Docker says of %s: %w", string(d), err)
	}
	if found.Name != "/"+string(d) {
		return inspection{}, nil // Docker also takes a name for the start of an ID
	}
	return found, nil
}

func parseInspection(output string) (i inspection, err error) {
	var all []inspection
	decoder := json.NewDecoder(strings.NewReader(output))
	if err := decoder.Decode(&all); err != nil || len(all) == 0 {
		return i, err
	}
	i = all[0]
	_ = json.Unmarshal(i.Config["Image"], &i.tag) // Docker wrote it
	var tagged string
	_ = decoder.Decode(&tagged)
	if tagged != i.Image { // its tag has moved or gone, and this is no upgrade
		i.Config["Image"], _ = json.Marshal(i.Image)
	}
	if string(i.HostConfig["NetworkMode"]) == `"host"` {
		delete(i.Config, "Hostname") // Docker filled in the host's
	}
	if err := i.compose(); err != nil {
		return i, err
	}
	// A new container would get new, empty volumes in place of those that have no name of their own.
	binds := i.spec.HostConfig.Binds
	for _, mount := range i.Mounts {
		_, declared := i.spec.Volumes[mount.Destination]
		bound := slices.ContainsFunc(binds, func(bind string) bool { return strings.HasPrefix(bind, mount.Name+":") })
		if mount.Type == "volume" && declared && !bound &&
			!slices.Contains(i.spec.HostConfig.Mounts, struct{ Target string }{mount.Destination}) {
			binds = append(binds, mount.Name+":"+mount.Destination)
		}
	}
	i.HostConfig["Binds"], _ = json.Marshal(binds)
	return i, i.compose()
}

func (i *inspection) compose() (err error) {
	i.Config["HostConfig"], err = json.Marshal(i.HostConfig)
	if err == nil {
		i.text, err = json.MarshalIndent(i.Config, "", "  ")
	}
	return errors.Join(err, json.Unmarshal(i.text, &i.spec))
}

// draft returns the file in the run's directory that holds the container as it is to be. A container cannot be edited,
// so an edit goes there, and the restart that follows makes a new one from it.
func (d docker) draft(ctx context.Context, host kind.Reader) (file kind.File, r spec, err error) {
	dir, err := host.RunDir(ctx)
	if err == nil {
		file, err = host.ReadFile(ctx, path.Join(dir, "docker-"+path.Base(string(d))+".json"))
	}
	if err == nil && file.Exists {
		if err = json.Unmarshal(file.Content, &r); err != nil {
			err = fmt.Errorf("cannot read %s: %w", file.Path, err)
		}
	}
	return file, r, err
}

func (d docker) missing() error {
	return missing(fmt.Sprintf("Docker has no container named %s. Check the name with: docker ps --all", string(d)))
}

func (d docker) Define(ctx context.Context, host kind.Reader) (Definition, error) {
	now, err := d.inspect(ctx, host)
	file, r, draftErr := d.draft(ctx, host)
	if err := errors.Join(err, draftErr); err != nil {
		return Definition{}, err
	}
	c := &Container{
		File:   file,
		Idle:   file.Path,
		Text:   file.Content,
		Env:    map[string]string{},
		Mounts: now.mounts(),
	}
	if !file.Exists {
		r, c.Text = now.spec, now.text
		if now.ID == "" {
			return Definition{}, d.missing()
		}
	}
	c.prerequisites = kind.Command{
		Script: `docker image inspect "$IMAGE" >/dev/null 2>&1 || echo "Docker lacks the image there. ` +
			`Get it with: docker pull $IMAGE"`,
		Env: map[string]string{"IMAGE": r.Image},
	}
	c.copyOut = kind.Command{Script: copyOutOfDocker, Env: map[string]string{"NAME": string(d)}}
	c.Labels = r.Labels
	c.Image = r.Image
	c.ImageKey = "Image"
	c.Lists = []Words{{"Entrypoint", r.Entrypoint}, {"Cmd", r.Cmd}}
	for _, pair := range r.Env {
		name, value, _ := strings.Cut(pair, "=")
		c.Env[name] = value
	}
	return Definition{Name: d.String(), Container: c}, nil
}

const copyOutOfDocker = `for file in $FILES; do docker cp --follow-link "$NAME:$file" "$INTO/" 2>/dev/null; done; true`

func (i inspection) mounts() map[string]string {
	all := map[string]string{}
	for _, mount := range i.Mounts {
		all[path.Clean(mount.Destination)] = mount.Source
	}
	return all
}
