package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/migrate/migrate/lab"
)

// A Mirror follows the names of the default namespace's ConfigMaps as a controller's cache does. After a broken
// connection its watch goes on from the last version that it has seen, and it lists again only if it is told to.
type Mirror struct {
	client *http.Client
	url    string

	mu      sync.Mutex
	names   map[string]bool
	version string // empty if it must list
}

type object struct {
	Metadata struct{ Name, ResourceVersion string }
	Items    []object
	Code     int
}

// MirrorConfigMaps starts one, which ends with ctx.
func (c *Cluster) MirrorConfigMaps(ctx context.Context) (*Mirror, error) {
	client, err := c.administrator(ctx)
	if err != nil {
		return nil, err
	}
	m := &Mirror{client: client, url: fmt.Sprintf("https://%s/api/v1/namespaces/default/configmaps", c.Endpoint)}
	go func() {
		for pace := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-pace {
			_ = m.follow(ctx) // the API is away for a while
		}
	}()
	return m, nil
}

func (m *Mirror) follow(ctx context.Context) error {
	url := m.url
	if m.version != "" {
		url += "?watch=true&resourceVersion=" + m.version
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := m.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	for decoder := json.NewDecoder(response.Body); ; {
		var message struct {
			object
			Type   string
			Object object
		}
		if err := decoder.Decode(&message); err != nil {
			return err
		}
		m.take(message.Type, message.Object, message.object)
	}
}

// take has either an event with its object, or a list or a refusal.
func (m *Mirror) take(event string, subject, answer object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case subject.Code == http.StatusGone || answer.Code == http.StatusGone:
		m.version = ""
	case subject.Code != 0 || answer.Code != 0:
	case event == "":
		m.names = map[string]bool{}
		for _, item := range answer.Items {
			m.names[item.Metadata.Name] = true
		}
		m.version = answer.Metadata.ResourceVersion
	case event == "DELETED":
		delete(m.names, subject.Metadata.Name)
		m.version = subject.Metadata.ResourceVersion
	default:
		m.names[subject.Metadata.Name] = true
		m.version = subject.Metadata.ResourceVersion
	}
}

// Await waits until the mirror has exactly these names, which are sorted.
func (m *Mirror) Await(ctx context.Context, names ...string) error {
	return lab.Wait(ctx, "the mirror", func(context.Context) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if has := slices.Sorted(maps.Keys(m.names)); !slices.Equal(has, names) {
			return fmt.Errorf("it has %v, and not %v", has, names)
		}
		return nil
	})
}
