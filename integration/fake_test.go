//go:build !kafka

package integration

import (
	"cmp"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
)

// cluster is a broker that can be stopped and started again.
type cluster struct {
	folder           string
	port, advertised int
	fake             *kfake.Cluster
}

func newCluster(folder string) *cluster { return &cluster{folder: folder, port: freePort()} }

func (c *cluster) start() (err error) {
	c.fake, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.ListenFn(c.listen), kfake.DataDir(c.folder), kfake.DefaultNumPartitions(1), kfake.ClusterID(loopback(c.port)))
	return err
}

func (c *cluster) stop() { c.fake.Close() }

func (c *cluster) compact() { c.fake.Compact() }

func (c *cluster) listen(network, _ string) (net.Listener, error) {
	listener, err := net.Listen(network, loopback(c.port))
	return advertising{listener, cmp.Or(c.advertised, c.port)}, err
}

type advertising struct {
	net.Listener
	port int
}

func (a advertising) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: a.port} }
