package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/migrate/migrate/lab"
)

// A Downtime runs from when a member was told to stop, or died, until it was next ready to serve.
type Downtime struct {
	Host     string
	From, To time.Time // To is zero if the member is still down
}

// Covers reports whether the member was down at a moment.
func (d Downtime) Covers(moment time.Time) bool {
	return !moment.Before(d.From) && (d.To.IsZero() || moment.Before(d.To))
}

// The IDs of systemd's messages, from sd-messages.h.
const (
	stopping = "de5b426a63be47a7b6ac3eaac82e2f6f"
	exited   = "98e322203f7a4ed290d09fe03c09fe15"
	started  = "39f53479d3a045ac8e11786248231fbf"
)

type message struct {
	ID     string `json:"MESSAGE_ID"`
	Micros int64  `json:"_SOURCE_REALTIME_TIMESTAMP,string"`
}

// messages reads a real host's journal, so it misses nothing, however short. All hosts have one clock.
func messages(ctx context.Context, h *lab.Host) (all []message, err error) {
	output, err := h.Run(ctx, "journalctl --sync && journalctl --output=json UNIT=etcd.service")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(output) {
		var m message
		if err := json.Unmarshal([]byte(line), &m); err != nil {
			return nil, fmt.Errorf("reading the journal of %s: %w", h.Name, err)
		}
		all = append(all, m)
	}
	return all, nil
}

// Downtimes lists those of a real host's member. It does not see one that began with a loss of power.
func Downtimes(ctx context.Context, h *lab.Host) (all []Downtime, err error) {
	log, err := messages(ctx, h)
	for _, m := range log {
		switch down := len(all) > 0 && all[len(all)-1].To.IsZero(); {
		case !down && (m.ID == stopping || m.ID == exited):
			all = append(all, Downtime{Host: h.Name, From: time.UnixMicro(m.Micros)})
		case down && m.ID == started:
			all[len(all)-1].To = time.UnixMicro(m.Micros)
		}
	}
	return all, err
}

// ReadyAfter returns when a real host's member first started to serve after a moment.
func ReadyAfter(ctx context.Context, h *lab.Host, moment time.Time) (time.Time, error) {
	log, err := messages(ctx, h)
	for _, m := range log {
		if at := time.UnixMicro(m.Micros); m.ID == started && at.After(moment) {
			return at, nil
		}
	}
	return time.Time{}, cmp.Or(err, fmt.Errorf("etcd on %s has not started since %v", h.Name, moment))
}
