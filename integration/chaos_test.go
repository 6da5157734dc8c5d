//go:build kafka

package integration

import (
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	chaosFaults  = flag.Int("faults", 8, "faults in TestChaos")
	chaosRecords = flag.Int("records", 40_000, "records in TestChaos")
)

// The in-process broker never expires a member that is killed while it joins, so this needs Apache Kafka.
func TestChaos(t *testing.T) {
	c, link := proxiedCluster(t)
	s, spec, rng := newStream(t, c, 12), pointSpec(t), rand.New(rand.NewPCG(4, 4))
	var replicas []*replica
	for range 3 {
		replicas = append(replicas, s.replica("--spec", spec, "--set", "checkpoint.interval=300ms", "--set", "snapshot.interval=3s").start())
	}
	var all []string
	var paused sync.WaitGroup
	producer, counts := s.newClient(kgo.ProducerLinger(10*time.Millisecond)), map[string]int{}
	for round := range *chaosFaults {
		labeled, queries, _ := points(uint64(round), *chaosRecords / *chaosFaults)
		half := len(labeled) / 2
		all = append(all, labeled[:half]...)
		s.produce(producer, records(slices.Concat(labeled[:half], queries[half:]))...)
		time.Sleep(time.Duration(rng.IntN(150)) * time.Millisecond)
		r, fault := replicas[rng.IntN(3)], []string{"kill", "wipe", "cut", "pause", "kill", "wipe", "cut", "kill"}[rng.IntN(8)]
		if round%20 == 5 {
			fault = "broker restart"
		}
		switch counts[fault]++; fault {
		case "kill", "wipe":
			if r.kill(); fault == "wipe" {
				r.wipe()
			}
			r.start()
		case "cut":
			link.cut(false)
		case "pause": // past the session timeout
			process := r.process.Process
			r.signal(syscall.SIGSTOP)
			paused.Go(func() {
				time.Sleep(7 * time.Second)
				_ = process.Signal(syscall.SIGCONT)
			})
		default:
			c.stop()
			check(t, c.start())
		}
		time.Sleep(time.Duration(rng.IntN(1500)) * time.Millisecond)
	}
	paused.Wait()
	want := undisturbed(t, spec, all)
	for _, r := range replicas {
		sameModel(t, r.settled(len(all)), want)
	}
	s.answers(len(all))
	t.Logf("faults %v; %d labels, %d queries, %d repeated answers", counts, len(all), len(all), len(s.read(s.out))-len(all))
}
