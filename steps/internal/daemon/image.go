package daemon

import (
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Each script pulls $IMAGE if the host lacks it, and copies its $PROGRAM to $INTO.
const (
	extractWithDocker = `set -e
"$TOOL" image inspect -- "$IMAGE" >/dev/null 2>&1 || "$TOOL" pull --quiet -- "$IMAGE"
id=$("$TOOL" create --network none -- "$IMAGE" never-started)
trap '"$TOOL" rm --volumes "$id"' EXIT
"$TOOL" cp --follow-link "$id:$PROGRAM" "$INTO" 2>/dev/null || "$TOOL" cp "$id:$PROGRAM" "$INTO"`

	extractWithContainerd = `set -e
if ! command -v ctr >/dev/null; then
	TOOL=podman # which shares its images with CRI-O
	command -v podman >/dev/null || { echo "looking into an image takes ctr or podman. Install one" >&2 && exit 1; }
` + extractWithDocker + `
	exit
fi
ctr --namespace k8s.io images ls --quiet | grep -qxF -e "$IMAGE" || crictl pull "$IMAGE"
root=$(mktemp -d)
trap 'ctr --namespace k8s.io images unmount --rm "$root" >/dev/null 2>&1; rmdir "$root"' EXIT
ctr --namespace k8s.io images mount "$IMAGE" "$root"
cp "$root$PROGRAM" "$INTO"`
)

// Extract returns a command that gets an image to where a daemon's next start needs it, and copies a program out of it.
// launch is how a unit starts its container, if it does.
func Extract(name string, launch Launch, image, program, into string) kind.Command {
	command := kind.Command{
		Script: extractWithDocker,
		Env:    map[string]string{"TOOL": "docker", "IMAGE": image, "PROGRAM": program, "INTO": into},
		Tail:   true,
	}
	if strings.HasPrefix(name, PodPrefix) {
		command.Script = extractWithContainerd
	}
	if launch != nil {
		command.Env["TOOL"] = launch[0]
	}
	return command
}
