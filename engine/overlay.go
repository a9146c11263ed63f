package engine

import (
	"maps"
	"strconv"
	"strings"
)

// overlay is what the changes planned so far would have done. It changes only
// while no kind is being asked.
type overlay struct {
	files   map[hostPath]File
	touched map[string]bool // hosts with a planned change
	opaque  map[string]bool // hosts with one whose effect files does not show
}

type hostPath struct{ host, path string }

func newOverlay() *overlay {
	return &overlay{files: map[hostPath]File{}, touched: map[string]bool{}, opaque: map[string]bool{}}
}

func (o *overlay) clone() *overlay {
	if o == nil {
		return newOverlay()
	}
	return &overlay{maps.Clone(o.files), maps.Clone(o.touched), maps.Clone(o.opaque)}
}

// see returns a real file as the planned changes would leave it.
func (o *overlay) see(host string, actual File) File {
	if o == nil {
		return actual
	}
	for _, path := range []string{actual.Link, actual.Path} {
		if planned, ok := o.files[hostPath{host, path}]; ok {
			if planned.Exists {
				planned.Link = actual.Link
			}
			return planned
		}
	}
	return actual
}

func (o *overlay) write(host string, c FileChange) {
	file := File{Path: c.target(), enclosed: c.Old.enclosed}
	if !c.Remove {
		file = c.Old
		file.Exists, file.Missing, file.Content, file.Mode = true, "", c.Content, c.Mode
		user, group, _ := strings.Cut(c.Owner, ":")
		setOwner(user, &file.User, &file.UID)
		setOwner(group, &file.Group, &file.GID)
	}
	file.Private = file.keptFromOthers()
	o.files[hostPath{host, file.Path}] = file
}

// mayAlter reports whether the planned changes may have altered a file in ways that see does not show.
func (o *overlay) mayAlter(host, path string) bool {
	if o == nil {
		return false
	}
	_, written := o.files[hostPath{host, path}]
	return written || o.opaque[host]
}

func setOwner(given string, name *string, id *int) {
	if number, err := strconv.Atoi(given); err == nil {
		*id = number
	} else if given != "" {
		*name = given
	}
}

// affects reports whether the planned changes may alter what a kind observes on a host.
func (o *overlay) affects(kind Kind, host string) bool {
	switch {
	case o == nil:
		return false
	case kind.Isolated:
		return o.opaque[host]
	case kind.Step != nil:
		return o.touched[host]
	}
	return len(o.touched) > 0
}
