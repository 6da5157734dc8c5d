//go:build kafka

package integration

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// cluster is a broker that can be stopped and started again.
type cluster struct {
	folder                       string
	port, controller, advertised int
	process                      *exec.Cmd
	exited                       chan struct{}
}

func newCluster(folder string) *cluster {
	return &cluster{folder: folder, port: freePort(), controller: freePort()}
}

func (c *cluster) start() error {
	if c.advertised != 0 {
		if err := os.WriteFile(c.folder+"/extra.properties", []byte("advertised.listeners=PLAINTEXT://"+loopback(c.advertised)), 0o600); err != nil {
			return err
		}
	}
	var output bytes.Buffer
	c.process, c.exited = exec.Command("../scripts/kafka/run", c.folder, strconv.Itoa(c.port), strconv.Itoa(c.controller)), make(chan struct{})
	c.process.Stdout, c.process.Stderr = &output, &output
	if err := c.process.Start(); err != nil {
		return err
	}
	go func() {
		_ = c.process.Wait()
		close(c.exited)
	}()
	client := must.Have(kgo.NewClient(kgo.SeedBrokers(loopback(c.port))))
	defer client.Close()
	for limit := time.After(5 * time.Minute); ; {
		select {
		case <-c.exited:
			return fmt.Errorf("the Kafka broker did not start:\n%s", &output)
		case <-limit:
			_ = c.process.Process.Kill()
		case <-time.After(200 * time.Millisecond):
			if brokers, err := kadm.NewClient(client).ListBrokers(context.Background()); err == nil && len(brokers) > 0 {
				return nil
			}
		}
	}
}

func (c *cluster) stop() {
	_ = c.process.Process.Signal(syscall.SIGTERM)
	<-c.exited
}

// compact has nothing to do: the log cleaner runs by itself.
func (c *cluster) compact() {}
