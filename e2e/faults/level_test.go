//go:build linux

package faults

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"testing"
)

// A level is the median of one metric in each quarter of a soak. The first is left to warming up.
type level struct {
	name     string
	quarters [4]float64
	slack    float64
}

func levels(samples []metrics) []level {
	// In seconds, caches are still filling, and memory is held only to what a gross leak would pass.
	memory := size[float64](48*mebibyte, 4*mebibyte)
	all := []level{{name: resident, slack: memory}, {name: heapGoal, slack: memory}, {name: goroutines, slack: 20}, {name: descriptors, slack: 20}}
	for i := range all {
		for q := range 4 {
			var values []float64
			for _, sample := range samples[q*len(samples)/4 : (q+1)*len(samples)/4] {
				values = append(values, sample[all[i].name])
			}
			slices.Sort(values)
			all[i].quarters[q] = values[len(values)/2]
		}
	}
	return all
}

func (l level) rose() bool { return l.quarters[3] > 1.05*l.quarters[1]+l.slack }

func (l level) String() string { return fmt.Sprintf("%s by quarter: %.0f", l.name, l.quarters) }

// A connection that is opened and forgotten holds a goroutine and a descriptor, just as a leak would.
func TestTheSoakSeesWhatPilesUp(t *testing.T) {
	s := newSite(t, onSQLite)
	s.open(1)
	g := s.gateways[0]
	address, err := url.Parse(g.door.Load().URL)
	check(t, err)
	var samples []metrics
	for i := range 8 {
		for range 30 {
			conn, err := net.Dial("tcp", address.Host)
			check(t, err)
			defer conn.Close()
		}
		samples = append(samples, g.scrape())
		samples[i][resident] += float64(i * 16 * mebibyte)
	}
	for _, l := range levels(samples) {
		if !l.rose() && l.name != heapGoal {
			t.Error("taken for level: ", l)
		}
	}
}
