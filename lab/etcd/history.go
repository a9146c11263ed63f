package etcd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/migrate/migrate/lab"
)

// A History is what some clients have seen as they read and overwrite the same few keys, each through one member.
type History struct {
	stop    context.CancelFunc
	clients sync.WaitGroup
	began   time.Time

	mu    sync.Mutex
	calls []call
}

// A call is a read, or a write of a value that no other has.
type call struct {
	client     int
	key, value string
	write      bool
	from, to   time.Duration
	unanswered bool
}

// StartHistory starts a client for each member, and one that knows them all. They go on until Check.
func (c *Cluster) StartHistory(ctx context.Context) (*History, error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	h := &History{stop: stop, began: time.Now()}
	prefix := fmt.Sprintf("history/%d/", h.began.UnixNano())
	for i, hosts := range append(slices.Collect(slices.Chunk(c.Hosts, 1)), []*lab.Host(nil)) {
		client, err := c.Client(hosts...)
		if err != nil {
			h.Stop()
			return nil, err
		}
		h.clients.Go(func() {
			h.play(ctx, i, client, prefix)
			_ = client.Close()
		})
	}
	return h, nil
}

func (h *History) play(ctx context.Context, id int, client *clientv3.Client, prefix string) {
	const keys = 2
	chance := rand.New(rand.NewPCG(uint64(id), 0))
	pace := time.NewTicker(150 * time.Millisecond)
	defer pace.Stop()
	for n := 0; ctx.Err() == nil; n++ {
		c := call{client: id, key: fmt.Sprint(prefix, chance.IntN(keys)), from: time.Since(h.began)}
		c.write = chance.IntN(2) == 0
		if c.write {
			c.value = fmt.Sprintf("%d-%d", id, n)
		}
		c.unanswered = c.send(ctx, client) != nil
		c.to = time.Since(h.began)
		h.mu.Lock()
		h.calls = append(h.calls, c)
		h.mu.Unlock()
		<-pace.C
	}
}

func (c *call) send(ctx context.Context, client *clientv3.Client) error {
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()
	if c.write {
		_, err := client.Put(ctx, c.key, c.value)
		return err
	}
	response, err := client.Get(ctx, c.key)
	if err == nil && len(response.Kvs) > 0 {
		c.value = string(response.Kvs[0].Value)
	}
	return err
}

// Stop ends the clients. It may be called again.
func (h *History) Stop() {
	h.stop()
	h.clients.Wait()
}

// Check ends the clients, and fails unless what they have seen is linearizable. It returns how many calls it judged.
func (h *History) Check() (int, error) {
	h.Stop()
	return linearizable(h.calls)
}

// linearizable lets a write with no answer take effect at any later time. It leaves out one that nobody has read.
func linearizable(calls []call) (int, error) {
	read := map[string]bool{}
	var end time.Duration
	for _, c := range calls {
		read[c.value] = read[c.value] || (!c.write && !c.unanswered)
		end = max(end, c.to)
	}
	byKey := map[string][]porcupine.Operation{}
	count := 0
	for _, c := range calls {
		if c.unanswered && (!c.write || !read[c.value]) {
			continue
		}
		if c.unanswered {
			c.to = end
		}
		byKey[c.key] = append(byKey[c.key], porcupine.Operation{Input: c, Call: int64(c.from), Return: int64(c.to)})
		count++
	}
	for key, operations := range byKey {
		if !porcupine.CheckOperations(register(), operations) {
			return count, errors.New("what the clients have seen of " + key + " is not linearizable")
		}
	}
	return count, nil
}

func register() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, input, _ any) (bool, any) {
			c := input.(call)
			return c.write || c.value == state, c.value
		},
	}
}
