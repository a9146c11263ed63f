package handle

import (
	"maps"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Overlay is what the changes planned so far would have done. A nil one is empty, and can only be read.
// It changes only while no kind is being asked.
type Overlay struct {
	files   map[state.HostPath]kind.File
	edited  map[identity]kind.File // the latest of those that exist already
	touched map[string]bool        // hosts with a planned change
	opaque  map[string]bool        // hosts with one whose effect files does not show
}

// identity is what the hard links of a file share. A stamp has the inode in it.
type identity struct{ host, stamp string }

// Clone returns a copy that can be changed, also of nil.
func (o *Overlay) Clone() *Overlay {
	if o == nil {
		return &Overlay{map[state.HostPath]kind.File{}, map[identity]kind.File{}, map[string]bool{}, map[string]bool{}}
	}
	return &Overlay{maps.Clone(o.files), maps.Clone(o.edited), maps.Clone(o.touched), maps.Clone(o.opaque)}
}

// Touch notes a change of hosts. If it is opaque, it may have done more than the files show.
func (o *Overlay) Touch(hosts []string, opaque bool) {
	for _, name := range hosts {
		o.touched[name] = true
		o.opaque[name] = o.opaque[name] || opaque
	}
}

// Put has a file be seen in place of the one at its path.
func (o *Overlay) Put(name string, file kind.File) {
	o.files[state.HostPath{Host: name, Path: file.Path}] = file
}

// Write is Put for the outcome of a change.
func (o *Overlay) Write(name string, c kind.FileChange) {
	file := kind.File{Path: c.Target(), Enclosed: c.Old.Enclosed}
	if !c.Remove {
		file = c.Old
		file.Exists = true
		file.Missing = ""
		file.Content = c.Content
		file.Mode = c.NewMode()
		user, group, _ := strings.Cut(c.Owner, ":")
		setOwner(user, &file.User, &file.UID)
		setOwner(group, &file.Group, &file.GID)
	}
	file.Private = host.IsPrivate(file)
	o.Put(name, file)
	if file.Stamp != "" && file.Stamp != host.Absent {
		o.edited[identity{name, file.Stamp}] = file
	}
}

func setOwner(given string, name *string, id *int) {
	if number, err := strconv.Atoi(given); err == nil {
		*id = number
	} else if given != "" {
		*name = given
	}
}

// AnyTouched reports whether any host has a planned change.
func (o *Overlay) AnyTouched() bool {
	return o != nil && len(o.touched) > 0
}

// Touched reports whether a host has a planned change.
func (o *Overlay) Touched(name string) bool {
	return o != nil && o.touched[name]
}

// Opaque reports whether a host has a planned change that may do more than the files show.
func (o *Overlay) Opaque(name string) bool {
	return o != nil && o.opaque[name]
}

// see returns a real file as the planned changes would leave it.
func (o *Overlay) see(name string, actual kind.File) kind.File {
	if o == nil {
		return actual
	}
	file := o.byName(name, actual)
	if twin, edited := o.edited[identity{name, file.Stamp}]; edited && twin.Path != file.Path {
		twin.Path = file.Path
		twin.Asked = file.Asked
		twin.Link = file.Link
		twin.Enclosed = file.Enclosed
		twin.Private = host.IsPrivate(twin)
		return twin
	}
	return file
}

func (o *Overlay) byName(name string, actual kind.File) kind.File {
	for _, path := range []string{actual.Link, actual.Path} {
		if planned, ok := o.files[state.HostPath{Host: name, Path: path}]; ok {
			if planned.Exists {
				planned.Link = actual.Link
			}
			return planned
		}
	}
	return actual
}

// mayAlter reports whether the planned changes may have altered a file in ways that see does not show.
func (o *Overlay) mayAlter(name, path string) bool {
	if o == nil {
		return false
	}
	_, written := o.files[state.HostPath{Host: name, Path: path}]
	return written || o.opaque[name]
}
