package nspawn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/migrate/migrate/lab"
)

const cgroupRoot = "/sys/fs/cgroup"

// createCgroups gives a host a child of this process's cgroup in every hierarchy.
// Without that, the systemds of two hosts would take each other's services for their own.
func (s *scratch) createCgroups(host string) ([]string, error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var cgroups []string
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		hierarchy := strings.TrimPrefix(fields[1], "name=")
		if hierarchy == "" && exists(cgroupRoot+"/unified") {
			hierarchy = "unified"
		}
		if parent := filepath.Join(cgroupRoot, hierarchy, fields[2]); exists(parent + "/cgroup.procs") {
			cgroups = append(cgroups, filepath.Join(parent, s.machine(host)))
		}
	}

	// Listed before they are made, so that a kill at any moment leaves none unlisted.
	if err := os.WriteFile(s.path(host, "cgroups"), []byte(strings.Join(cgroups, "\n")), 0o600); err != nil {
		return nil, err
	}
	for _, cgroup := range cgroups {
		if err := createCgroup(cgroup); err != nil {
			return nil, err
		}
	}
	return cgroups, nil
}

func createCgroup(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil || !strings.HasPrefix(dir, cgroupRoot+"/cpuset/") {
		return err
	}
	// A version 1 cpuset takes no process until it has processors and memory.
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(dir, "..", name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), value, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// cgroups lists those of the hosts that match a pattern, with all their descendants, parents first.
func (s *scratch) cgroups(hosts string) []string {
	var dirs []string
	lists, _ := filepath.Glob(s.path(hosts, "cgroups"))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for top := range strings.SplitSeq(string(text), "\n") {
			_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					dirs = append(dirs, path)
				}
				return nil // cgroups come and go during the walk
			})
		}
	}
	return dirs
}

func processes(cgroups []string) []int {
	var pids []int
	for _, cgroup := range cgroups {
		text, _ := os.ReadFile(filepath.Join(cgroup, "cgroup.procs"))
		for field := range strings.FieldsSeq(string(text)) {
			// Processes of other PID namespaces show as 0, which to kill(2) would mean this process's group.
			if pid, _ := strconv.Atoi(field); pid > 0 {
				pids = append(pids, pid)
			}
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// initProcess finds the host's systemd: the one that is process 1 of its namespace.
func (s *scratch) initProcess(host string) (int, error) {
	for _, pid := range processes(s.cgroups(host)) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if strings.HasPrefix(string(status), "Name:\tsystemd\n") &&
			strings.Contains(string(status), fmt.Sprintf("\nNSpid:\t%d\t1\n", pid)) {
			return pid, nil
		}
	}
	return 0, errors.New("systemd has not started")
}

// removeCgroups kills every process of the hosts that match a pattern.
func (s *scratch) removeCgroups(hosts string) error {
	return lab.Wait(context.Background(), "the hosts to end", func(context.Context) error {
		cgroups := s.cgroups(hosts)
		for _, pid := range processes(cgroups) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		for _, cgroup := range slices.Backward(cgroups) {
			if err := syscall.Rmdir(cgroup); err != nil {
				return fmt.Errorf("removing %s: %w", cgroup, err)
			}
		}
		if len(s.cgroups(hosts)) > 0 {
			return errors.New("new cgroups appeared")
		}
		return nil
	})
}
