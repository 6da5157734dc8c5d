package integration

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/sketchd/sketchd/internal/must"
)

// proxy forwards connections on loopback, and can cut them.
type proxy struct {
	port        int
	mutex       sync.Mutex
	down        bool
	connections []net.Conn
}

func newProxy(t *testing.T, target func() int) *proxy {
	listener := must.Have(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{port: listener.Addr().(*net.TCPAddr).Port}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			out, err := net.Dial("tcp", loopback(target()))
			if err != nil {
				in.Close()
				continue
			}
			p.mutex.Lock()
			p.connections = append(p.connections, in, out)
			down := p.down
			p.mutex.Unlock()
			if down {
				p.cut(true)
			}
			for _, pair := range [][2]net.Conn{{in, out}, {out, in}} {
				go func() {
					_, _ = io.Copy(pair[0], pair[1])
					pair[0].Close()
				}()
			}
		}
	}()
	return p
}

// cut closes all connections, and says whether new ones are to be closed too.
func (p *proxy) cut(stayDown bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, c := range p.connections {
		c.Close()
	}
	p.connections, p.down = nil, stayDown
}

// proxiedCluster starts a broker that all clients reach through a proxy.
func proxiedCluster(t *testing.T) (*cluster, *proxy) {
	c := newCluster(t.TempDir())
	p := newProxy(t, func() int { return c.port })
	c.advertised = p.port
	check(t, c.start())
	t.Cleanup(c.stop)
	return c, p
}
