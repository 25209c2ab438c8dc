package main

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// exchange is one request, and text that the right answer has.
type exchange struct {
	body, want string
}

// load is POST requests to one plain HTTP address, on connections that each wait for their reply.
type load struct {
	url    string
	header http.Header
	// exchanges are sent in turn, over and over.
	exchanges []exchange
}

// eachOnce is the length of a load that ends when each exchange has been sent, or at the latest then.
const eachOnce = 5 * time.Minute

type loadResult struct {
	requests int
	rate     float64
	// median and slowest are seconds.
	median, slowest float64
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// rate and latency are the two usual sides for alternate.
func (l load) rate() float64    { return l.run(32, *duration).rate }
func (l load) latency() float64 { return l.run(1, *duration/2).median }

func (l load) run(connections int, length time.Duration) loadResult {
	return l.send(l.encode(), connections, length)
}

// send writes prepared bytes to bare connections, so that the client takes little of the shared CPU.
func (l load) send(requests [][]byte, connections int, length time.Duration) loadResult {
	address := must(url.Parse(l.url))
	var next atomic.Int64
	var group errgroup.Group
	latencies := make([][]float64, connections)
	start := time.Now()
	for i := range connections {
		conn := must(net.Dial("tcp", address.Host))
		group.Go(func() error {
			defer conn.Close()
			if err := conn.SetDeadline(start.Add(length + time.Minute)); err != nil {
				return err
			}
			reader, reply := bufio.NewReader(conn), &bytes.Buffer{}
			for sent := time.Now(); sent.Sub(start) < length; {
				n := int(next.Add(1))
				if length == eachOnce && n > len(requests) {
					break
				}
				n %= len(requests)
				if err := roundTrip(conn, reader, requests[n], reply, l.exchanges[n].want); err != nil {
					return fmt.Errorf("%s: %w", l.url, err)
				}
				now := time.Now()
				latencies[i], sent = append(latencies[i], now.Sub(sent).Seconds()), now
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		panic(failure{err})
	}
	elapsed, all := time.Since(start), slices.Concat(latencies...)
	return loadResult{requests: len(all), rate: float64(len(all)) / elapsed.Seconds(), median: median(all), slowest: slices.Max(all)}
}

func (l load) encode() [][]byte {
	requests := make([][]byte, len(l.exchanges))
	for i, e := range l.exchanges {
		request := must(http.NewRequest(http.MethodPost, l.url, bytes.NewReader([]byte(e.body))))
		request.Header.Set("Content-Type", "application/json")
		maps.Copy(request.Header, l.header)
		var encoded bytes.Buffer
		_ = request.Write(&encoded) // A buffer takes everything.
		requests[i] = encoded.Bytes()
	}
	return requests
}

func roundTrip(conn net.Conn, reader *bufio.Reader, request []byte, reply *bytes.Buffer, want string) error {
	if _, err := conn.Write(request); err != nil {
		return err
	}
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply.Reset()
	if _, err := reply.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || !bytes.Contains(reply.Bytes(), []byte(want)) {
		return fmt.Errorf("wrong answer: %s %.300s, where %s was due", response.Status, reply, want)
	}
	return nil
}
