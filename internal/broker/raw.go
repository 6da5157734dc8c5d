package broker

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const maxResponseBytes = 256 << 20

// exchange is a request and its response in franz-go's types, as a message for kafka-go's Transport.
type exchange struct {
	node     int32      // −1 for any broker
	leaderOf *Partition // in place of node
	request  kmsg.Request
	size     int // about that of a large request
	response kmsg.Response
	body     *Body // if set, it gets the response in memory that can be reused
}

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

func (e *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.request.Key()) } //nolint:revive // kafka-go's name

func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

func (e *exchange) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	if e.leaderOf == nil {
		return protocol.Broker{ID: e.node}, nil
	}
	p, known := cluster.Topics[e.leaderOf.Topic].Partitions[e.leaderOf.ID]
	if !known || p.Leader < 0 {
		return protocol.Broker{}, protocol.NewErrNoLeader(e.leaderOf.Topic, e.leaderOf.ID)
	}
	return protocol.Broker{ID: p.Leader}, nil
}

func (e *exchange) RawExchange(connection io.ReadWriter) (protocol.Message, error) {
	const rest = 512
	request := formatter.AppendRequest(spareRequests.get(e.size + rest)[:0], e.request, 0)
	_, err := connection.Write(request)
	if spareRequests.put(request[:0]); err != nil {
		return nil, err
	}
	var size int32
	if err := binary.Read(connection, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	header := 4 // the correlation id
	if e.request.IsFlexible() {
		header++ // no tagged fields
	}
	if int(size) < header || size > maxResponseBytes {
		return nil, fmt.Errorf("a response of %d bytes", size)
	}
	var body []byte
	if e.body != nil {
		body = spareBytes.get(int(size))
		e.body.bytes = body
	} else {
		body = make([]byte, size)
	}
	if _, err := io.ReadFull(connection, body); err != nil {
		return nil, err
	}
	e.response = e.request.ResponseKind()
	return e, e.response.ReadFrom(body[header:])
}

func (c *Client) request(ctx context.Context, node int32, request kmsg.Request) (kmsg.Response, error) {
	return c.send(ctx, &exchange{node: node, request: request})
}

func (c *Client) send(ctx context.Context, e *exchange) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := c.transport.RoundTrip(ctx, c.kafka.Addr, e); err != nil {
		return nil, err
	}
	return e.response, nil
}
