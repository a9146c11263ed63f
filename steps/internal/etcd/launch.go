package etcd

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/files"
)

// launch is the "docker run" or "podman run" with which a unit starts etcd.
type launch []string

// launchIn returns nil for any other command.
func launchIn(words []string) launch {
	if len(words) > 0 && slices.Contains([]string{"docker", "podman"}, path.Base(words[0])) &&
		slices.Contains(words, "run") {
		return words
	}
	return nil
}

// values returns what each use of a flag gives it.
func (l launch) values(spellings ...string) (all []string) {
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

// mounts returns the host's paths, by the container's.
func (l launch) mounts(ctx context.Context, host kind.Reader) (map[string]string, error) {
	all := map[string]string{}
	for _, volume := range l.values("-v", "--volume") {
		if parts := strings.Split(volume, ":"); len(parts) > 1 {
			all[path.Clean(parts[1])] = parts[0]
		}
	}
	for _, mount := range l.values("--mount") {
		fields := daemon.ParseEnvironment(strings.ReplaceAll(mount, ",", "\x00"))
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

// learnLaunch takes in the mounts of the container, and the places from which it gets its variables.
func (in *installation) learnLaunch(ctx context.Context, host kind.Reader) error {
	mounts, err := in.launch.mounts(ctx, host)
	if err != nil {
		return err
	}
	in.view = &daemon.Container{Mounts: mounts}
	for _, name := range in.launch.values("--env-file") {
		file, err := files.Read(ctx, host, name)
		if err != nil {
			return err
		}
		in.contents[name] = file.Content
		lines := bytes.ReplaceAll(bytes.ReplaceAll(file.Content, []byte("\r"), nil), []byte("\n"), []byte{0})
		in.learnLiterals(Source{File: name, Format: formatLiteral}, string(lines))
	}
	inUnit := Source{File: in.execStart.File, Format: formatLiteral, Key: "ExecStart"}
	in.learnLiterals(inUnit, strings.Join(launchIn(in.command).values("-e", "--env"), "\x00"))
	return nil
}

func (in *installation) learnLiterals(source Source, assignments string) {
	for name, value := range daemon.ParseEnvironment(assignments) {
		source.Variable = name
		in.variables[name] = definition{source, value}
		if in.stopped != nil {
			in.env[name] = value
		}
	}
}

// fits refuses a joiner that lacks the image of the container on the model's host, or the program that starts it.
func (l launch) fits(ctx context.Context, model, joiner kind.Reader, program string) error {
	env := map[string]string{"TOOL": l[0], "NAME": append(l.values("--name"), "")[0], "PROGRAM": program}
	image, err := model.Query(ctx, kind.Command{
		Script: `"$TOOL" container inspect --format '{{.Config.Image}}' "$NAME"`,
		Env:    env,
	})
	if err != nil {
		return err
	}
	env["IMAGE"] = strings.TrimSpace(image)
	_, err = joiner.Query(ctx, kind.Command{Env: env, Script: `
command -v "$PROGRAM" >/dev/null || { echo "it lacks $PROGRAM. Install that first" >&2; exit 1; }
"$TOOL" image inspect "$IMAGE" >/dev/null 2>&1 ||
	{ echo "it lacks the image. Get it with: $TOOL pull $IMAGE" >&2; exit 1; }`})
	return err
}

// findLiteral returns where the value of the one assignment of a variable starts and ends, or nil.
func findLiteral(content []byte, variable string) ([]int, error) {
	assignment := regexp.MustCompile(`(?m)^(?:[^#\n]*[\s"'=])?` + variable + `=["']?([^\s"'\\]*)`)
	found := assignment.FindAllSubmatchIndex(content, -1)
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0][2:], nil
	}
	return nil, fmt.Errorf("%s is set more than once. Take out those that do not count", variable)
}

func readLiteral(content []byte, variable string) (value string, found bool, err error) {
	at, err := findLiteral(content, variable)
	if at == nil {
		return "", false, err
	}
	return string(content[at[0]:at[1]]), true, nil
}

// writeLiteral gives a variable that is not there a line of its own.
func writeLiteral(content []byte, variable, value string) ([]byte, error) {
	at, err := findLiteral(content, variable)
	switch {
	case err != nil:
		return nil, err
	case at != nil:
		return slices.Concat(content[:at[0]], []byte(value), content[at[1]:]), nil
	case len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")):
		variable = "\n" + variable
	}
	return fmt.Appendf(slices.Clone(content), "%s=%s\n", variable, value), nil
}
