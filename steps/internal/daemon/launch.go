package daemon

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Launch is the "docker run" or "podman run" with which a unit starts its program.
type Launch []string

// LaunchIn returns nil for any other command.
func LaunchIn(words []string) Launch {
	if len(words) > 0 && slices.Contains([]string{"docker", "podman"}, path.Base(words[0])) &&
		slices.Contains(words, "run") {
		return words
	}
	return nil
}

// Values returns what each use of a flag gives it.
func (l Launch) Values(spellings ...string) (all []string) {
	for i, word := range l {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case !slices.Contains(spellings, name):
		case joined:
			all = append(all, value)
		case i+1 < len(l):
			all = append(all, l[i+1])
		}
	}
	return all
}

// Mounts returns the host's paths, by the container's.
func (l Launch) Mounts(ctx context.Context, host kind.Reader) (map[string]string, error) {
	all := map[string]string{}
	for _, volume := range l.Values("-v", "--volume") {
		if parts := strings.Split(volume, ":"); len(parts) > 1 {
			all[path.Clean(parts[1])] = parts[0]
		}
	}
	for _, mount := range l.Values("--mount") {
		fields := ParseEnvironment(strings.ReplaceAll(mount, ",", "\x00"))
		all[path.Clean(fields["target"]+fields["destination"]+fields["dst"])] = fields["source"] + fields["src"]
	}
	for target, source := range all {
		if source == "" || path.IsAbs(source) {
			continue
		}
		folder, err := host.Query(ctx, kind.Command{
			Script: `"$TOOL" volume inspect --format '{{.Mountpoint}}' "$VOLUME"`,
			Env:    map[string]string{"TOOL": l[0], "VOLUME": source},
		})
		if err != nil {
			return nil, fmt.Errorf("cannot find the volume %s: %w", source, err)
		}
		all[target] = strings.TrimSpace(folder)
	}
	return all, nil
}

// Image returns that of the container which it has started.
func (l Launch) Image(ctx context.Context, host kind.Reader) (string, error) {
	image, err := host.Query(ctx, kind.Command{
		Script: `"$TOOL" container inspect --format '{{.Config.Image}}' "$NAME"`,
		Env:    map[string]string{"TOOL": l[0], "NAME": append(l.Values("--name"), "")[0]},
	})
	return strings.TrimSpace(image), err
}

// Fits refuses a joiner that lacks the image of the container on the model's host, or the program that starts it.
func (l Launch) Fits(ctx context.Context, model, joiner kind.Reader, program string) error {
	image, err := l.Image(ctx, model)
	if err != nil {
		return err
	}
	env := map[string]string{"TOOL": l[0], "IMAGE": image, "PROGRAM": program}
	_, err = joiner.Query(ctx, kind.Command{Env: env, Script: `
command -v "$PROGRAM" >/dev/null || { echo "it lacks $PROGRAM. Install that first" >&2; exit 1; }
"$TOOL" image inspect "$IMAGE" >/dev/null 2>&1 ||
	{ echo "it lacks the image. Get it with: $TOOL pull $IMAGE" >&2; exit 1; }`})
	return err
}

// resetsInLaunch is resets for what runs in the container. outer is the environment of its unit.
func (a *audit) resetsInLaunch(ctx context.Context, l Launch, outer map[string]string) error {
	mounts, err := l.Mounts(ctx, a.actual)
	if err != nil {
		return err
	}
	env := a.variablesIn(ctx, l.Values("--env-file"))
	for _, assignment := range l.Values("-e", "--env") {
		name, value, hasValue := strings.Cut(assignment, "=")
		if !hasValue {
			value = outer[name]
		}
		env[name] = value
	}
	inside := *a
	inside.container = &Container{Mounts: mounts}
	err = inside.resets(ctx, l, env, nil)
	a.found = inside.found
	return err
}

// variablesIn reads the environment files of a container.
func (a *audit) variablesIn(ctx context.Context, names []string) map[string]string {
	asEnviron := strings.NewReplacer("\r", "", `"`, "", "'", "", "\n", "\x00")
	env := map[string]string{}
	for _, name := range names {
		maps.Copy(env, ParseEnvironment(asEnviron.Replace(string(a.planned(ctx, name)))))
	}
	return env
}
