package daemon

import (
	"context"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// composeService is what we need of one in a Compose file. Each node may be spelled in several ways.
type composeService struct {
	Entrypoint, Command, Environment yaml.Node
	EnvFile                          yaml.Node `yaml:"env_file"`
}

// composeNeeds prints what a host lacks to run the service.
const composeNeeds = `
docker compose version >/dev/null 2>&1 || command -v docker-compose >/dev/null || echo "Docker Compose is not there"
docker image inspect "$IMAGE" >/dev/null 2>&1 || echo "Docker lacks the image there. Get it with: docker pull $IMAGE"
[ ! -e "$FILE" ] || echo "$FILE is there already. See that nothing needs it, and move it away"`

func (c compose) Define(ctx context.Context, host kind.Reader) (Definition, error) {
	file, service, err := c.read(ctx, host)
	if err != nil {
		return Definition{}, err
	}
	now, err := c.inspect(ctx, host)
	if err != nil {
		return Definition{}, err
	}
	key, folder := fmt.Sprintf("services[%q].", c.service), path.Dir(c.file)
	container := &Container{
		File: file,
		Idle: c.file,
		Text: file.Content,
		Lists: []Words{
			{key + "entrypoint", wordsOf(service.Entrypoint)},
			{key + "command", wordsOf(service.Command)},
		},
		Env:        variablesOf(service.Environment),
		Image:      now.tag,
		ImageKey:   key + "image",
		EnvKey:     key + "environment",
		Mounts:     now.mounts(),
		Companions: []string{path.Join(folder, ".env")},

		prerequisites: kind.Command{Script: composeNeeds, Env: map[string]string{"IMAGE": now.tag, "FILE": c.file}},
		differs:       c.command(composeDiffers),
		copyOut:       c.command("NAME=$id\n" + copyOutOfDocker),
	}
	defined := Definition{Name: c.String(), Container: container}
	for _, name := range textsOf(service.EnvFile) {
		if !path.IsAbs(name) {
			name = path.Join(folder, name)
		}
		defined.EnvironmentFiles = append(defined.EnvironmentFiles, name)
	}
	return defined, nil
}

func (c compose) read(ctx context.Context, host kind.Reader) (file kind.File, service composeService, err error) {
	if strings.Contains(c.file, ",") {
		return file, service, kind.Permanent(fmt.Errorf("the service %s comes from several files, %s, and only one "+
			"can be edited. Merge them with docker compose config, and bring it up from that", c.service, c.file))
	}
	file, err = host.ReadFile(ctx, c.file)
	if err != nil {
		return file, service, err
	}
	var project struct{ Services map[string]composeService }
	if err := yaml.Unmarshal(file.Content, &project); err != nil {
		return file, service, fmt.Errorf("cannot read %s: %w", c.file, files.Unquoted(err))
	}
	service, found := project.Services[c.service]
	if !found {
		return file, service, missing(fmt.Sprintf("there is no service %s in %s", c.service, c.file))
	}
	return file, service, nil
}

// wordsOf takes a list of words, or a command line.
func wordsOf(node yaml.Node) []string {
	var line string
	if node.Decode(&line) == nil {
		return edit.Words(line)
	}
	return textsOf(node)
}

// textsOf takes one text, or a list of them.
func textsOf(node yaml.Node) []string {
	var one string
	if node.Decode(&one) == nil && one != "" {
		return []string{one}
	}
	var all []string
	_ = node.Decode(&all) // what has another form holds none
	return all
}

// variablesOf takes a map, or a list of NAME=VALUE.
func variablesOf(node yaml.Node) map[string]string {
	env := map[string]string{}
	if node.Decode(&env) == nil && env != nil {
		return env
	}
	return ParseEnvironment(strings.Join(textsOf(node), "\x00"))
}
