//go:build !kafka

package integration

import "github.com/twmb/franz-go/pkg/kfake"

// cluster is a broker that can be stopped and started again.
type cluster struct {
	folder string
	port   int
	fake   *kfake.Cluster
}

func newCluster(folder string) *cluster { return &cluster{folder: folder, port: freePort()} }

func (c *cluster) start() (err error) {
	c.fake, err = kfake.NewCluster(kfake.Ports(c.port), kfake.DataDir(c.folder), kfake.DefaultNumPartitions(1), kfake.ClusterID(loopback(c.port)))
	return err
}

func (c *cluster) stop() { c.fake.Close() }

func (c *cluster) compact() { c.fake.Compact() }
